# The settings tried for MART with ingredients on photos of steps. Run it with --split val.
title: Settings of MART with ingredients
scores: [bleu4, cider]
options:
  data.holdout: 0.25
  data.protocol: mart
  data.encoder: siglip
  data.min_count: 2
  model.heads: 4
  model.width: 128
  model.word_width: 128
  model.layers: 1
  model.dropout: 0.25
  model.learning_rate: 3.0e-3
  trainer.max_epochs: 30
  trainer.check_val_every_n_epoch: 10
rows:
  - {name: two layers, config: mart, options: {model.layers: 2, model.learning_rate: 1.0e-3, model.dropout: 0.1}}
  - {name: one layer, config: mart}
  - {name: dropout 0.1, config: mart, options: {model.dropout: 0.1}}
  - {name: dropout 0.4, config: mart, options: {model.dropout: 0.4}}
  - {name: rate 0.001, config: mart, options: {model.learning_rate: 1.0e-3}}
  - {name: rate 0.006, config: mart, options: {model.learning_rate: 6.0e-3}}
  - {name: width 64, config: mart, options: {model.width: 64, model.word_width: 64}}
  - {name: width 256, config: mart, options: {model.width: 256, model.learning_rate: 1.5e-3}}
  - {name: 60 epochs, config: mart, options: {trainer.max_epochs: 60}}
  - {name: batch 8, config: mart, options: {data.batch_size: 8}}
  - {name: weight decay 0.2, config: mart, options: {model.weight_decay: 0.2}}
  - {name: no label smoothing, config: mart, options: {model.label_smoothing: 0}}
  - {name: three beams, config: mart, options: {model.beams: 3}}
  - name: width 256, 60 epochs
    config: mart
    options: {model.width: 256, model.learning_rate: 1.5e-3, trainer.max_epochs: 60}
