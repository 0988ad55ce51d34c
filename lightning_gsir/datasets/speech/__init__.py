"""Transcripts, and joining them to recipes."""
