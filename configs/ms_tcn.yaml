# Step finding with classes: MS-TCN (Abu Farha and Gall, 2019), the usual baseline, with its paper's settings
model:
  class_path: ms_tcn
  init_args:
    learning_rate: 0.0005
data:
  class_path: segments
  init_args:
    encoder: resnet50.a1_in1k
    batch_size: 1
trainer:
  max_epochs: 50
  check_val_every_n_epoch: 10
