"""The generators' networks."""
