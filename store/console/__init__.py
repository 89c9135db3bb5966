"""The SQL behind the console: sessions, uploads, searches and spend over time."""
