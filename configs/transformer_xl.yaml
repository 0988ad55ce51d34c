# Transformer-XL at the settings of Lei et al. 2020. --data.ingredients none gives the model without a list.
model:
  class_path: transformer_xl
  init_args:
    width: 768
    heads: 12
    layers: 2
    word_width: 300
    dropout: 0.1
    label_smoothing: 0.1
    learning_rate: 1.0e-4
    warmup: 0.1
    schedule: linear
    average_decay: 0.9999
    patience: 10
data:
  class_path: procedure
  init_args:
    encoder: resnet50.a1_in1k
    batch_size: 16
    eval_batch_size: null  # by the device
    clip_positions: 100
    text_positions: 22
trainer:
  max_epochs: 50
  gradient_clip_val: 1.0
