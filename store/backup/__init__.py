"""Backup and restore: the archive file, copying tables, and what outlasts a restore."""
