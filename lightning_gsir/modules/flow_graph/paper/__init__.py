"""The first paper's tagger and parser."""
