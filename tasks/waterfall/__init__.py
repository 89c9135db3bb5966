"""Executes the waterfalls of one batch: reserve, send, settle."""
