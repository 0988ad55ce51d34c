"""The retrievers' networks."""
