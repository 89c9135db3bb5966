"""The embedded Postgres and Valkey servers."""
