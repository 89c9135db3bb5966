"""An entity's stored facts: target fields, freshness and merging."""
