"""Normalization of text, hosts, emails, names and locations."""
