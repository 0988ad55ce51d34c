# A control for generators: no video and no training, only the ingredient list in a fixed sentence
model:
  class_path: template
  init_args:
    sentence: "add NAMES to the pan"
    most_names: 3
data:
  class_path: procedure
  init_args:
    blind: true
    speech_encoder: null
