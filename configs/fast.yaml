# Overlay: run mart, transformer_xl and structure_aware under torch.compile. It changes nothing for other models.
model:
  init_args:
    compiled: true
