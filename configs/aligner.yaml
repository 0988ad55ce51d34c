# Alignment: finds the times of steps whose text is given, from pictures, speech or both
model:
  class_path: aligner
data:
  class_path: alignment
  init_args:
    encoder: siglip
    batch_size: 2
    holdout: 0.1
trainer:
  max_epochs: 10
  check_val_every_n_epoch: 5
  gradient_clip_val: 1.0
