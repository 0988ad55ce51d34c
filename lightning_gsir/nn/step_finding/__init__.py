"""Scoring and choosing spans of a video."""
