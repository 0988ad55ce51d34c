"""Plain torch networks: a folder for each task, and beside them what several tasks or plugins use."""
