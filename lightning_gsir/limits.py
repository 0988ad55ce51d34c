"""Sizes past which input is refused. All are far above real use."""

STEPS = 1_000  # of a recipe
CHANGES = 2_000
INGREDIENTS = 500
RECIPE_WORDS = 5_000  # in a flow graph or a scored paragraph, where every pair is compared
TEXT_CHARACTERS = 5_000  # of a step, a title, an ingredient or a word
SPEECH_LINES = 100_000  # of a recipe
SPEECH_CHARACTERS = 2_000_000  # of a line, which may be a whole transcript
LINE_CHARACTERS = 5_000_000  # of a line of recipes.jsonl
TEXT_FILE_BYTES = 1_000_000_000
WORKBOOK_BYTES = 200_000_000  # of an xlsx file, unpacked
UNPACKED_MATRIX_BYTES = 4_000_000_000  # of one video's features, in a file that cannot be mapped
METEOR_MATCHES = 1_000_000  # between two texts; reached only by thousands of repeats of a word
PICTURE_PIXELS = 120_000_000
SECONDS = 24 * 3_600  # of a video
