"""The same work as teams would build it themselves, one module for each engine."""
