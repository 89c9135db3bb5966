"""How values change over time: history entries, job changes, corrections and reviews."""
