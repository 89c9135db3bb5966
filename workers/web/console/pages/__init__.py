"""One module for each section of the console. Each has a `pages` router."""
