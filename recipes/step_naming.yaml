# Action segmentation on one of 50 Salads' splits: our segmenter beside MS-TCN
title: Steps found and named
scores: [f1_10, f1_25, f1_50, edit, accuracy, segment_f1]
seeds: [0, 1, 2]
against: MS-TCN
rows:
  - name: MS-TCN
    config: ms_tcn
    options: &tuned # on validation videos
      model.stages: 2
      model.layers: 8
      model.fps: 1
      model.centre: true
      model.learning_rate: 0.003
      model.warmup: 0.1
      model.schedule: cosine
      trainer.max_epochs: 25
  - name: MS-TCN with our noise
    config: ms_tcn
    options: {<<: *tuned, model.noise: 1}
  - name: trained segmenter
    config: segmenter
