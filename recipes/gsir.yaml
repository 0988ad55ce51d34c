# Our retriever beside the paper's, at its published and at tuned settings
title: Retrieval of the state after a change
scores: [r1, r5, r10, medr, within_r1]
folds: 10
seeds: [0, 1, 2]
against: the paper's, tuned
rows:
  - {name: random, control: random}
  - {name: cosine to the before picture, control: cosine}
  - {name: "the paper's best, as published", config: flow_retriever}
  - name: the paper's, tuned  # the best row of gsir_tuning.yaml on validation recipes
    config: retriever
    options:
      model.learning_rate: 1.0e-4
      model.margin: 0.4
      model.warmup: 0.1
      model.schedule: cosine
      data.holdout: 0.1
      trainer.max_epochs: 30
      trainer.check_val_every_n_epoch: 10
  - {name: ours, config: gsir}
