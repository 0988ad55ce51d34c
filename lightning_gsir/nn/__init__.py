"""Plain torch parts that several tasks, or plugins, use."""
