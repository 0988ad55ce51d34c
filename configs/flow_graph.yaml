# Our flow graph parser: an ensemble on a pretrained encoder that tags and links
model:
  class_path: joint_parser
  init_args:
    encoder: FacebookAI/roberta-base
    layers: 8
    frozen_layers: 1
    members: 3
    scorers: 2
    attention: true
    longest_span: 8
    learning_rate: 1.5e-3
    adapter_learning_rate: 5.0e-4
    weight_decay: 0.05
    warmup: 0.07
    schedule: linear
data:
  class_path: flow_graph
  init_args:
    batch_size: 1
    holdout: 0.1
trainer:
  max_epochs: 8
  check_val_every_n_epoch: 4  # 30 recipes are too few to choose among more epochs
  gradient_clip_val: 150
