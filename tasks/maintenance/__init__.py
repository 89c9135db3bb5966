"""Periodic tasks that recover lost work and delete expired data."""
