"""Our generator on a pretrained language model."""
