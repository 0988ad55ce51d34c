"""Joining annotations to the user's videos and features by video id."""
