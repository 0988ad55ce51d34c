"""Steps or changes in a CSV, TSV or xlsx file."""
