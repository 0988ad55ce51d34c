"""Finding the times of steps whose text is given."""
