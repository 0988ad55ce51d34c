"""Training into a run folder, testing, configs, and whole tables."""
