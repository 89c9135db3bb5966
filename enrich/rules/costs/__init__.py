"""Hit rates, cost forecasts and source ranking."""
