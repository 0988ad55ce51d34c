# Retrieval on photos with open text. Every row has the same encoder, and all but one read its text side.
title: Retrieval with an open vocabulary
scores: [r1, r5, r10, medr, within_r1]
folds: 10
seeds: [0, 1, 2]
options: {data.encoder: siglip2}
against: ours
rows:
  - {name: random, control: random}
  - {name: zero-shot, control: zero_shot}
  - {name: ours, config: gsir}
  - {name: "ours, with no pretrained text", config: gsir, options: {data.text_encoder: null}}
  - name: the paper's, tuned
    config: retriever
    options: &tuned
      data.text_encoder: auto
      model.learning_rate: 1.0e-4
      model.margin: 0.4
      model.warmup: 0.1
      model.schedule: cosine
      data.holdout: 0.1
      trainer.max_epochs: 30
      trainer.check_val_every_n_epoch: 10
  - {name: "the paper's with flow, tuned", config: flow_retriever, options: *tuned}
