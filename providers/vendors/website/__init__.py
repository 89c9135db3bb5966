"""The free source: what a company says about itself on its own home page."""
