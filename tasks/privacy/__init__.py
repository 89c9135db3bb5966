"""Answering people's requests about their data."""
