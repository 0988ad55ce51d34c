"""A scorer for each task, checkpoints, and what our models need of a trainer."""
