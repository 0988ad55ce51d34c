# Alignment: the trained aligner, beside equal cuts. Where it can work untrained, its runs also have that control.
title: Given steps, placed in time
scores: [step_recall, mean_iou]
seeds: [0, 1, 2]
rows:
  - name: equal cuts
    control: equal_cuts
  - name: aligner
    config: aligner
