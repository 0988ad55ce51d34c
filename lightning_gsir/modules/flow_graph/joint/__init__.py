"""Our parser, on a pretrained encoder."""
