# Shirai et al.'s table 3: which inputs a retriever needs
title: Retrieval of the state after a change, by the inputs that the model is given
published: Shirai et al., on Recipe-GSIR
scores: [r1, r5, r10, medr]
folds: 10
seeds: [0]
gpu_gigabytes: 8
against: triple + before picture
rows:
  - name: random
    control: random
    published: {r1: 0.76, r5: 2.37, r10: 3.73, medr: 149.0}
  - name: cosine to the before picture
    control: cosine
  - name: before picture
    config: retriever
    options: {model.triple: false}
    published: {r1: 5.78, r5: 15.09, r10: 23.73, medr: 28.8}
  - name: triple
    config: retriever
    options: {model.before: false}
    published: {r1: 10.08, r5: 21.98, r10: 31.79, medr: 23.6}
  - name: triple + flow
    config: flow_retriever
    options: {model.before: false}
    published: {r1: 10.73, r5: 24.52, r10: 36.01, medr: 18.9}
  - name: triple + before picture
    config: retriever
    published: {r1: 11.74, r5: 26.45, r10: 38.85, medr: 16.4}
  - name: all three
    config: flow_retriever
    published: {r1: 12.26, r5: 28.32, r10: 41.66, medr: 15.1}
