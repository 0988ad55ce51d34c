"""Generated annotations and transcripts in the field's formats, for any number of videos."""

import csv
import json
from random import Random

from benchmarks._corpus import WORDS

RANDOM = Random(0)
CLASSES = [" ".join(RANDOM.sample(WORDS, 3)) for _ in range(48)]


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text))


def _write_table(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])


def _steps(count, seconds=10):
    """The start, end and class of each."""
    return [(i * seconds + RANDOM.randrange(99) / 99, (i + 1) * seconds, RANDOM.choice(CLASSES)) for i in range(count)]


def _clock(seconds, point="."):
    return f"{seconds // 3600:02.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:06.3f}".replace(".", point)


def ms_tcn(folder, videos):
    names = [name.replace(" ", "_") for name in CLASSES]
    _write(folder / "mapping.txt", "".join(f"{number} {name}\n" for number, name in enumerate(names)))
    files = [f"{video}.txt" for video in range(videos)]
    for file in files:
        _write(folder / "groundTruth" / file, "".join(f"{name}\n" * 300 for name in RANDOM.sample(names, 7)))
    for fold in range(4):
        _write(folder / f"splits/test.split{fold + 1}.bundle", "\n".join(files[fold::4]))
        _write(folder / f"splits/train.split{fold + 1}.bundle", "\n".join(sorted(set(files) - set(files[fold::4]))))


def coin(folder, videos):
    def entry(video):
        steps = [{"segment": [start, end], "label": name} for start, end, name in _steps(4)]
        return {"class": "MakeTea", "subset": "training" if video % 4 else "testing", "annotation": steps}

    _write(folder / "COIN.json", {"database": {f"v{video}": entry(video) for video in range(videos)}})


def crosstask(folder, videos):
    _write(folder / "tasks_primary.txt", f"1\nMake tea\nnone\n8\n{','.join(CLASSES[:8])}\n")
    for video in range(videos):
        rows = (f"{number},{start:.2f},{end}\n" for number, (start, end, _) in enumerate(_steps(8), 1))
        _write(folder / f"annotations/1_v{video}.csv", "".join(rows))


def goalstep(folder, videos):
    def segment(start, end, name, substeps=2):
        parts = [segment(start, end, name, 0) for _ in range(substeps)]
        return {
            "step_category": name,
            "step_description": name,
            "start_time": start,
            "end_time": end,
            "segments": parts,
        }

    entries = [{"video_uid": f"v{video}", "segments": [segment(*s) for s in _steps(23)]} for video in range(videos)]
    _write(folder / "goalstep_train.json", {"videos": entries})


def epic_kitchens(folder, videos):
    header = "narration_id video_id start_timestamp stop_timestamp narration verb verb_class noun noun_class"
    rows = (
        [f"v{video}_{end}", f"v{video}", _clock(start), _clock(end), name, name.split()[0], 1, name.split()[1], 2]
        for video in range(videos)
        for start, end, name in _steps(120)
    )
    _write_table(folder / "EPIC_100_train.csv", header, rows)


def howtochange(folder, clips):
    header = "video_name video_id start_time duration osc initial_state transitioning_state end_state"
    rows = ([f"c{i}", f"v{i}", 10, 40, "slicing_apple", [[0, 5.5]], [[6, 20]], [[21, 30]]] for i in range(clips))
    _write_table(folder / "howtochange_eval.csv", header, rows)


def transcripts(folder, videos, suffix):
    """A corpus in `data`, and its speech in `speech`: subtitles, or Whisper's JSON."""
    steps = [{"text": name, "start": start, "end": end} for start, end, name in _steps(8, 37)]
    records = (json.dumps({"id": f"v{video}", "language": "en", "steps": steps}) for video in range(videos))
    _write(folder / "data/recipes.jsonl", "\n".join(records))
    for video in range(videos):
        lines = [(start, end, " ".join(RANDOM.sample(WORDS, 8))) for start, end, _ in _steps(100, 3)]
        if suffix == ".srt":
            cues = (f"{n}\n{_clock(a, ',')} --> {_clock(b, ',')}\n{text}\n" for n, (a, b, text) in enumerate(lines, 1))
            _write(folder / f"speech/v{video}.srt", "\n".join(cues))
        else:
            segments = [{"start": start, "end": end, "text": text} for start, end, text in lines]
            _write(folder / f"speech/v{video}.json", {"language": "en", "segments": segments})
