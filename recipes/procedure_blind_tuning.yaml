# The settings tried for our generator without pictures, its strongest blind control. Run it with --split val.
title: Settings of the blind generator
scores: [bleu4, cider]
seeds: [0, 1]
options: {data.blind: true, data.holdout: 0.25, data.protocol: mart, model.samples: 32}
rows:
  - {name: as with pictures, config: procedure}
  - {name: 10 epochs, config: procedure, options: {trainer.max_epochs: 10}}
  - {name: 40 epochs, config: procedure, options: {trainer.max_epochs: 40, trainer.check_val_every_n_epoch: 20}}
  - {name: width 64, config: procedure, options: {model.width: 64}}
  - {name: width 256, config: procedure, options: {model.width: 256}}
  - {name: dropout 0.1, config: procedure, options: {model.dropout: 0.1}}
  - {name: dropout 0.4, config: procedure, options: {model.dropout: 0.4}}
  - {name: rate 0.001, config: procedure, options: {model.learning_rate: 1.0e-3}}
  - {name: name dropout 0.1, config: procedure, options: {model.name_dropout: 0.1}}
  - {name: without coverage, config: procedure, options: {model.coverage: false}}
  - {name: 96 samples, config: procedure, options: {model.samples: 96}}
  - name: 96 samples, 40 epochs
    config: procedure
    options: {model.samples: 96, trainer.max_epochs: 40, trainer.check_val_every_n_epoch: 20}
  - {name: "96 samples, name dropout 0.1", config: procedure, options: {model.samples: 96, model.name_dropout: 0.1}}
