# Tuning the paper's retrievers; read it with --split val
title: The paper's retrievers at other settings
scores: [r1, r5, r10]
options:
  model.learning_rate: 1.0e-4
  model.margin: 0.4
  model.warmup: 0.1
  model.schedule: cosine
  data.holdout: 0.25
  trainer.max_epochs: 30
  trainer.check_val_every_n_epoch: 10
rows:
  - {name: "rate 0.00003, margin 0.1", config: retriever, options: {model.learning_rate: 3.0e-5, model.margin: 0.1}}
  - {name: "rate 0.00003, margin 0.4", config: retriever, options: {model.learning_rate: 3.0e-5, model.margin: 0.4}}
  - {name: "rate 0.00003, margin 0.8", config: retriever, options: {model.learning_rate: 3.0e-5, model.margin: 0.8}}
  - {name: "rate 0.0001, margin 0.1", config: retriever, options: {model.learning_rate: 1.0e-4, model.margin: 0.1}}
  - {name: "rate 0.0001, margin 0.4", config: retriever, options: {model.learning_rate: 1.0e-4, model.margin: 0.4}}
  - {name: "rate 0.0001, margin 0.8", config: retriever, options: {model.learning_rate: 1.0e-4, model.margin: 0.8}}
  - {name: "rate 0.0003, margin 0.1", config: retriever, options: {model.learning_rate: 3.0e-4, model.margin: 0.1}}
  - {name: "rate 0.0003, margin 0.4", config: retriever, options: {model.learning_rate: 3.0e-4, model.margin: 0.4}}
  - {name: "rate 0.0003, margin 0.8", config: retriever, options: {model.learning_rate: 3.0e-4, model.margin: 0.8}}
  - {name: "rate 0.001, margin 0.1", config: retriever, options: {model.learning_rate: 1.0e-3, model.margin: 0.1}}
  - {name: "rate 0.001, margin 0.4", config: retriever, options: {model.learning_rate: 1.0e-3, model.margin: 0.4}}
  - {name: "rate 0.001, margin 0.8", config: retriever, options: {model.learning_rate: 1.0e-3, model.margin: 0.8}}
  - {name: "margin 0.2", config: retriever, options: {model.margin: 0.2}}
  - {name: "margin 1.2", config: retriever, options: {model.margin: 1.2}}
  - {name: "10 epochs", config: retriever, options: {trainer.max_epochs: 10}}
  - {name: "60 epochs", config: retriever, options: {trainer.max_epochs: 60}}
  - {name: "batch 1", config: retriever, options: {data.batch_size: 1}}
  - {name: "batch 2", config: retriever, options: {data.batch_size: 2}}
  - {name: "batch 16", config: retriever, options: {data.batch_size: 16}}
  - {name: "joint width 32", config: retriever, options: {model.joint_width: 32}}
  - {name: "joint width 512", config: retriever, options: {model.joint_width: 512}}
  - {name: "text width 64", config: retriever, options: {model.text_width: 64, model.word_width: 64, model.learning_rate: 3.0e-4}}
  - {name: "text width 128", config: retriever, options: {model.text_width: 128, model.word_width: 128, model.learning_rate: 3.0e-4}}
  - {name: "text width 256", config: retriever, options: {model.text_width: 256, model.word_width: 256, model.learning_rate: 3.0e-4}}
  - {name: "weight decay 1", config: retriever, options: {model.weight_decay: 1}}
  - {name: "weight average", config: retriever, options: {model.average_decay: 0.99}}
  - {name: "constant rate", config: retriever, options: {model.schedule: constant}}
  - {name: "no triple", config: retriever, options: {model.triple: false}}
  - {name: "with flow", config: flow_retriever}
  - {name: "with flow, rate 0.0003", config: flow_retriever, options: {model.learning_rate: 3.0e-4}}
