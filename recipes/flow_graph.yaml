# Our flow graph parser beside Shirai et al.'s tagger and parser
title: Flow graphs from raw text
published: Donatelli et al. 2021, on the English flow graph corpus
scores: [entity_f1, edge_f1_gold_entities, edge_f1]
folds: 10
seeds: [0, 1, 2]
against: BiLSTM-CRF, then features + Chu-Liu/Edmonds
rows:
  - name: BiLSTM-CRF, then features + Chu-Liu/Edmonds
    config: parser
  - name: joint parser
    config: flow_graph
    published: {entity_f1: 86.95, edge_f1_gold_entities: 78.2, edge_f1: 72.3}
