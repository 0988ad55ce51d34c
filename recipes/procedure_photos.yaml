# Our generator on photos of steps with ingredient lists, beside MART and two blind controls
title: Generation from three photos and a shuffled ingredient list
scores: [bleu4, meteor, cider, ingredient_f1]
seeds: [0, 1, 2]
options: {data.protocol: mart}
against: ours
rows:
  - name: template, blind
    config: template
  - name: ours
    config: procedure
  - name: ours, blind  # the best row of procedure_blind_tuning.yaml
    config: procedure
    options: {data.blind: true}
  - name: MART + ingredients, tuned  # the best row of procedure_tuning.yaml
    config: mart
    options:
      data.encoder: siglip
      data.min_count: 2
      data.holdout: 0.05
      model.width: 256
      model.word_width: 128
      model.heads: 4
      model.layers: 1
      model.dropout: 0.25
      model.learning_rate: 1.5e-3
      trainer.max_epochs: 60
      trainer.check_val_every_n_epoch: 10
