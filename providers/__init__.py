"""Vendor adapters, and the sandbox with its fake vendors."""

PLUGIN_GROUP = "enrich.sources"
"""The entry point group in which other packages offer sources."""
