# Step finding: our trained segmenter, which scores every span of a video, and names the steps if they have classes
model:
  class_path: segmenter
  init_args:
    learning_rate: 0.003
    weight_decay: 0.05
    warmup: 0.1
    schedule: cosine
data:
  class_path: segments
  init_args:
    encoder: resnet50.a1_in1k
    batch_size: 2
trainer:
  max_epochs: 20
  check_val_every_n_epoch: 5
