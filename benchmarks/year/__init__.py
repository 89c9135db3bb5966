"""A simulated year of tracked records, and the scan query at scale."""
