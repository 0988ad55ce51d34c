"""Our generator, which copies the names of ingredients."""
