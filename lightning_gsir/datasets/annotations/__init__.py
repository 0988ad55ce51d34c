"""The published annotations of data sets of procedures, a reader each."""
