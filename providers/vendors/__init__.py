"""The built-in adapters, one wire format each."""
