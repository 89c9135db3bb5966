"""Signal handling constants that the CLI and the fleet share."""

DUPLICATE_SIGNAL_WINDOW_S = 0.5
"""Launchers such as `uv run` forward a SIGINT that the terminal has already delivered."""
