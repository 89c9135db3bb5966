"""Supervision of the Procfile's processes."""
