# Our best generator for videos with speech: a pretrained language model that reads speech, lists and pictures
model:
  class_path: narrated_generator
  init_args:
    language_model: google-t5/t5-small
    samples: 32
    learning_rate: 7.0e-4
    warmup: 0.05
    schedule: linear
data:
  class_path: procedure
  init_args:
    encoder: siglip
    name_prompt: "a photo of cooking with NAME."
    speech_encoder: null  # the model reads the words themselves
    hidden_lists: 0.05
    min_count: 2
    clip_positions: 6
    text_positions: null
    batch_size: 4
    eval_batch_size: 16
    holdout: 0.05
trainer:
  max_epochs: 3
  check_val_every_n_epoch: 3
  gradient_clip_val: 1.0
