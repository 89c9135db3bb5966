"""The report's rules: its period, the attribution of costs to fields, and retry advice."""
