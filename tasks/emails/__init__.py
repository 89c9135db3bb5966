"""Bounced addresses: recording them, and applying them to cached results."""
