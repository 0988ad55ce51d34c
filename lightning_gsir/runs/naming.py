"""Naming groups of runs by what differs between them."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lightning_gsir.runs.finished import PLACES, Finished
from lightning_gsir.runs.groups import differing_settings

MODEL = "model.class_path"
_PATHS = (*PLACES, "data.speech", "init_from", "model.word_vectors")
_SETTINGS_IN_A_NAME = 3


def names_of(runs: Sequence[Finished]) -> list[str]:
    """One run stands for each group. Its model, if there are several, then what sets it apart among that model's."""
    of_model = {run.settings.get(MODEL): [r for r in runs if _model(r) == _model(run)] for run in runs}
    telling = {model: _telling_settings(own) for model, own in of_model.items()}
    has_moved_only = all(run.has_the_data_of(runs[0]) for run in runs)
    data = set() if has_moved_only else {"data.path"} & set(differing_settings(runs))
    names = []
    for run in runs:
        settings, is_whole = telling[run.settings.get(MODEL)]
        parts = [_labelled(name, run, runs) for name in dict.fromkeys([*data, *settings])] + ["…"] * (not is_whole)
        names.append(", ".join([_model(run)] * (len(of_model) > 1 or not parts) + parts))
    folders, times = _endings([run.run.path.resolve() for run in runs]), Counter(names)
    return [f"{name} ({folder})" if times[name] > 1 else name for name, folder in zip(names, folders, strict=True)]


def shown_value(name: str, run: Finished, among: Sequence[Finished]) -> str:
    """A setting's value as a user would type it. Of a path, only as much as tells it from the others."""
    value = run.settings.get(name)
    if name in _PATHS and value:
        paths = list({Path(other.settings[name]) for other in among if other.settings.get(name)})
        return _endings(paths)[paths.index(Path(value))]
    return _as_text(value) if name in run.settings else "–"


def _as_text(value: Any) -> str:
    if isinstance(value, float):
        return str(float(f"{value:.10g}"))  # a sweep's 3 * 1e-4 is not quite 0.0003
    if isinstance(value, list):
        return f"[{', '.join(map(_as_text, value))}]"
    if isinstance(value, dict) and "class_path" in value:
        return str(value["class_path"]).rpartition(".")[2]
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _model(run: Finished) -> str:
    return str(run.settings.get(MODEL))


def _telling_settings(runs: list[Finished]) -> tuple[list[str], bool]:
    """Those that differ, or if they are many, enough of them to tell the runs apart. Also whether that is all."""

    def kinds(names: list[str]) -> int:
        return len({repr([run.settings.get(name) for name in ("data.path", *names)]) for run in runs})

    follows_the_data = ("data.path", "data.encoder", "data.fps")  # stored features decide the last two
    differing = [n for n in differing_settings(runs) if n not in follows_the_data or kinds([n]) > kinds([])]
    if len(differing) <= _SETTINGS_IN_A_NAME:
        return differing, True
    chosen: list[str] = []
    while not chosen or kinds(chosen) < kinds(differing):
        chosen.append(max(differing, key=lambda name: kinds([*chosen, name])))
    return chosen, len(chosen) == len(differing)


def _labelled(name: str, run: Finished, among: Sequence[Finished]) -> str:
    value, (section, _, option) = shown_value(name, run, among), name.rpartition(".")
    if name == "data.path":
        return value
    is_ambiguous = sum(other.endswith(f".{option}") for other in run.settings) > 1
    return f"{section if option == 'class_path' else name if is_ambiguous else option}={value}"


def _endings(paths: list[Path]) -> list[str]:
    """The shortest that differ."""
    for length in range(1, max(len(path.parts) for path in paths) + 1):
        if len({path.parts[-length:] for path in paths}) == len(set(paths)):
            break
    return [Path(*path.parts[-length:]).as_posix() for path in paths]
