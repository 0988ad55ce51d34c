# Our retriever: the best that we have for finding the picture after a change
model:
  class_path: change_retriever
  init_args:
    learning_rate: 3.0e-3
    weight_decay: 0.05
    warmup: 0.1
    schedule: cosine
data:
  class_path: gsir
  init_args:
    encoder: siglip2
    text_encoder: auto
    batch_size: 8
    batch_queries: 96
    holdout: 0.1
    shift: 0.1
trainer:
  max_epochs: 60
  check_val_every_n_epoch: 20  # a few hundred queries are too few to choose among more epochs
