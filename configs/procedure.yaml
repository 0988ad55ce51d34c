# Our best generator: it selects ingredients, copies their names and recalls recurring steps
model:
  class_path: copy_generator
  init_args:
    width: 128
    dropout: 0.25
    picture_dropout: 0.5
    samples: 96
    learning_rate: 3.0e-3
    weight_decay: 0.1
    warmup: 0.05
    schedule: linear
    average_decay: 0.99
data:
  class_path: procedure
  init_args:
    encoder: siglip
    name_prompt: "a photo of cooking with NAME."
    recurring: 3
    hidden_lists: 0.05
    min_count: 2
    clip_positions: 10
    text_positions: null
    batch_size: 16
    min_batches: 16
    holdout: 0.05
trainer:
  max_epochs: 20
  check_val_every_n_epoch: 10
  gradient_clip_val: 1.0
