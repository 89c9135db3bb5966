"""Rules for tracked records, scans and events."""
