"""The taggers' and parsers' networks."""
