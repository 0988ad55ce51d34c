"""The structure-aware generator, and its baselines MART and Transformer-XL."""
