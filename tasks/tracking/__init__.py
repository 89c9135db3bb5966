"""Tracked records, scans, subscriptions and events."""
