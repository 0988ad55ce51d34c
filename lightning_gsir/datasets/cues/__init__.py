"""The formats that give timed lines of text for one video."""
