"""The formats of the video captioning benchmarks."""
