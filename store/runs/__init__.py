"""SQL for runs, batches, items and callback deliveries."""
