"""Segments, tier windows and the yearly plan."""
