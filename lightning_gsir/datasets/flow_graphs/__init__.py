"""The formats of the flow graph corpora."""
