"""The report as CSV and as a page, for both the command and the route."""
