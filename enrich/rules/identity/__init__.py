"""Rules that identify the entity of an item and accept or reject a candidate."""
