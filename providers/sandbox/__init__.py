"""A local server with fake vendors over an invented population, which keeps its own bill."""
