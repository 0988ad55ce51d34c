"""From sound to timed lines: find the voice, pack it into windows, recognise the words, and make sentences."""
