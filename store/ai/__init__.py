"""AI field definitions, their values, and the search for similar entities."""
