"""The fleet on one machine: embedded Postgres and Valkey, and the Procfile's processes."""
