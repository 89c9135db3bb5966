"""The checks of `enrich doctor`."""
