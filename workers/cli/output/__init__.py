"""Rendering of results to the terminal and to files."""
