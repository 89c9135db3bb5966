"""The seeded companies and people that the fake vendors serve."""
