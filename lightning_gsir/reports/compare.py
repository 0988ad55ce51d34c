"""`compare`: finished runs side by side, as a table, figures and a page."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from lightning_gsir.console import note
from lightning_gsir.errors import UserError, did_you_mean, some
from lightning_gsir.reports.contrasts import Contrast, add_examples, most_different
from lightning_gsir.reports.figures import write_figures
from lightning_gsir.reports.page import write_page
from lightning_gsir.reports.tables.formats import write_table
from lightning_gsir.reports.tables.table import Table, tabulate
from lightning_gsir.runs.data import corpus_of, data_name
from lightning_gsir.runs.finished import Finished
from lightning_gsir.runs.folder import Run, runs_under
from lightning_gsir.runs.groups import Group, differing_settings, group_runs
from lightning_gsir.runs.naming import names_of, shown_value
from lightning_gsir.runs.score_names import is_detail
from lightning_gsir.schema import Corpus


def compare(
    runs: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    against: str | Path | None = None,
    names: Sequence[str] = (),
    scores: Sequence[str] = (),
    title: str | None = None,
    split: Literal["val", "test"] = "test",
    examples: int = 10,
    data_path: str | Path | None = None,
) -> Table:
    """Write `table.md`, `table.csv`, `table.tex`, `index.html` and the figures to `out`.

    Args:
        runs: Run folders, or folders that hold runs. Runs that differ only in seed and fold make one row.
        against: The row that differences are taken from, by its name or one of its runs. By default the first.
        names: For the rows, in order. By default each is named by what sets it apart.
        scores: The table's columns, such as `["r1", "medr"]`. By default those that a paper would show.
        split: With `val`, nothing of the test recipes is shown.
        examples: How many of the test examples on which the rows differ most are shown.
        data_path: Where the runs' data is now, if it has moved. Only the examples need it.
    """
    finished, unfinished = _read([runs] if isinstance(runs, str | Path) else runs)
    groups = _named(group_runs(finished), names)
    baseline, folder = _baseline(groups, against), Path(out).expanduser()
    data = dict.fromkeys(data_name(group.runs[0].run) for group in groups)
    title = title or f"{finished[0].task.replace('_', ' ').capitalize()} on {some(data)}"
    columns = _columns(groups, scores, split)
    table = tabulate(title, groups + _controls(groups, baseline, columns, split), columns, baseline, split)
    if unfinished:
        table.remarks += f" Left out, since not finished: {some(map(str, unfinished))}."
    alike = [g for g in groups if g.runs[0].main == baseline.runs[0].main and not g.tested_unlike(baseline)]
    contrasts = most_different(alike, examples) if split == "test" and examples > 0 and len(alike) > 1 else None
    trouble = _show(contrasts or [], data_path)

    write_table(table, folder)
    firsts = [group.runs[0] for group in groups]
    write_page(
        folder / "index.html",
        "comparison.html",
        title=title,
        table=table,
        figures=write_figures(table, groups, split, folder),
        groups=groups,
        settings={name: [shown_value(name, run, firsts) for run in firsts] for name in differing_settings(firsts)},
        contrasts=contrasts,
        trouble=trouble,
    )
    return table


def _read(paths: Sequence[str | Path]) -> tuple[list[Finished], list[Path]]:
    """A run that is named must be finished. One that is only found in a folder is left out if it is not."""
    finished, unfinished = dict[Path, Finished](), []
    for path in paths:
        found = runs_under(Path(path).expanduser())
        for run in found or [Run.existing(path)]:
            if found and not run.finished:
                unfinished.append(run.path)
            else:
                finished.setdefault(run.path.resolve(), Finished(run))
    if not finished:
        raise UserError(f"No finished run is in {some(map(str, paths)) or 'the list'}. Name runs of `lightning fit`.")
    first, *others = finished.values()
    for other in (other for other in others if other.task != first.task):
        raise UserError(
            f"{first.run.path} is a run of {first.task} and {other.run.path} of {other.task}, so they share no score. "
            "Compare runs of one task."
        )
    return [first, *others], unfinished


def _named(grouped: list[list[Finished]], names: Sequence[str]) -> list[Group]:
    own = names_of([runs[0] for runs in grouped])
    if names and not len(names) == len(set(names)) == len(own):
        raise UserError(f"Give {len(own)} different names, one for each row in this order: {some(map(repr, own), 20)}.")
    return [Group(name, runs) for name, runs in zip(names or own, grouped, strict=True)]


def _baseline(groups: list[Group], against: str | Path | None) -> Group:
    if against is None:
        return groups[0]
    folder = Path(against).expanduser().resolve()
    found = [group for group in groups if group.name == str(against)]
    found = found or [g for g in groups if any(run.run.path.resolve().is_relative_to(folder) for run in g.runs)]
    if len(found) != 1:
        hint = did_you_mean(str(against), (group.name for group in groups))
        raise UserError(f"--against takes one row's name, or one of its runs, and '{against}' is neither. {hint}")
    return found[0]


def _columns(groups: list[Group], chosen: Sequence[str], split: str) -> list[str]:
    known = list(dict.fromkeys(score for group in groups for score in group.scores(split)))
    if not known:
        raise UserError(f"These runs have no {split} scores. Check --split, or train with --data.holdout 0.1.")
    for score in (score for score in chosen if score not in known):
        raise UserError(f"No run has the {split} score '{score}'. {did_you_mean(score, known)}")
    return list(dict.fromkeys(chosen)) or [score for score in known if not is_detail(score)] or known


def _controls(groups: list[Group], baseline: Group, columns: list[str], split: str) -> list[Group]:
    """Each from the first row that reports it, of those that were tested as the baseline was."""
    alike, found = [group for group in groups if not group.tested_unlike(baseline)], {}
    whose = "" if len(alike) == len(groups) else f" for {baseline.name}"
    for group in (baseline, *alike):
        for key in (key.split("/") for key in group.runs[0].metrics):
            if len(key) == 3 and key[0] == split and key[2] in columns and key[1] not in found:
                found[key[1]] = Group(f"{key[1].replace('_', ' ')} (control{whose})", group.runs, key[1])
    return list(found.values())


def _show(contrasts: list[Contrast], data_path: str | Path | None) -> str | None:
    """The scores need no data, so where it is gone the comparison goes on without it. Returns what went wrong."""
    opened: dict[str, Corpus] = {}
    try:
        add_examples(contrasts, cache(lambda run: corpus_of(run.run, data_path, opened)))
    except UserError as error:
        if data_path:
            raise
        note(trouble := f"The examples are listed without their predictions. {error}")
        return trouble
    return None
