"""Postgres, the shared limiter and media files. Every SQL statement lives here."""
