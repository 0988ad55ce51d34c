# Our generator on the true steps, and on those that each step finder gives
title: Generation without ingredient lists, by where the steps come from
scores: [bleu4, meteor, cider, soda_c, dense_cider, dense_meteor, segment_f1]
seeds: [0, 1, 2]
against: given steps
rows:
  - {name: given steps, config: procedure, options: {data.ingredients: none}}
  - {name: trained segmenter, config: segmenter, described_by: given steps}
  - {name: change points, config: change_points, described_by: given steps}
