# Whether bfloat16, the default where the hardware has it, changes a generator's scores
title: A small MART in both precisions
scores: [bleu4, meteor, cider]
seeds: [0, 1, 2]
against: fp32
options:
  data.protocol: mart
  data.encoder: siglip
  data.min_count: 2
  model.width: 128
  model.word_width: 128
  model.heads: 4
  model.layers: 1
  model.learning_rate: 3.0e-3
  trainer.max_epochs: 15
rows:
  - {name: fp32, config: mart, options: {trainer.precision: 32-true}}
  - {name: bf16, config: mart, options: {trainer.precision: bf16-mixed}}
