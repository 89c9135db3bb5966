"""SQL for tracked records, scans, subscriptions and events."""
