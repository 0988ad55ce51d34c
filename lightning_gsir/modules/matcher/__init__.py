"""Giving each step its own picture."""
