"""Estimates, dry runs and pilots."""
