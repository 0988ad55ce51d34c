"""The table of scores that `compare` and `reproduce` share."""
