"""History entries and reviews."""
