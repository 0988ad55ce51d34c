# Nishimura et al.'s table 2: the structure-aware generator and its baselines, with a blind control
title: Procedure generation, by model and by the matrices that it uses
published: Nishimura et al., on YouCook2 with ingredients
scores: [bleu1, bleu4, meteor, cider]
seeds: [0]
options: {data.pool_val: true, data.holdout: 0.1, data.protocol: mart}
against: MART + ingredients
rows:
  - name: Transformer-XL
    config: transformer_xl
    options: {data.ingredients: none}
    published: {bleu1: 31.3, bleu4: 5.8, meteor: 13.1, cider: 20.8}
  - name: MART
    config: mart
    options: {data.ingredients: none}
    published: {bleu1: 36.9, bleu4: 7.0, meteor: 14.8, cider: 31.7}
  - name: Transformer-XL + ingredients
    config: transformer_xl
    published: {bleu1: 34.1, bleu4: 6.6, meteor: 14.9}
  - name: MART + ingredients
    config: mart
    published: {bleu1: 37.9, bleu4: 8.8, meteor: 15.9}
  - name: video only
    config: structure_aware
    options: {data.ingredients: none, model.step_step: false}
    published: {bleu1: 39.0, bleu4: 7.2, meteor: 15.4, cider: 31.1}
  - name: ingredient→step only
    config: structure_aware
    options: {model.step_step: false}
    published: {bleu1: 40.4, bleu4: 8.9, meteor: 16.6}
  - name: step→step only
    config: structure_aware
    options: {data.ingredients: none}
    published: {bleu1: 38.9, bleu4: 7.7, meteor: 15.5}
  - name: both
    config: structure_aware
    published: {bleu1: 40.2, bleu4: 8.3, meteor: 16.3, cider: 44.3}
  - name: both, blind
    config: structure_aware
    options: {data.blind: true, data.speech: none}
