"""Groups of runs as one table of scores, before it is written in any format."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from lightning_gsir.errors import some
from lightning_gsir.metrics.bootstrap import paired_interval
from lightning_gsir.runs.groups import Group
from lightning_gsir.runs.score_names import header, higher_is_better, is_built_in
from lightning_gsir.runs.scores import caption

ABSENT = "–"


@dataclass
class Summary:
    """One row, over its folds and seeds."""

    name: str
    runs: int
    mean: dict[str, float]
    deviation: dict[str, float]  # the sample standard deviation; absent for a single run
    published: dict[str, float]
    difference: tuple[float, float, float] | None  # from the chosen row: the estimate, and its 95% interval
    seconds: float | None  # of training, for one run
    best: list[str]  # the scores in which it leads the rows that were tested alike
    control: bool
    values: dict[str, list[float]]  # each run's
    folders: list[str]


@dataclass
class Entry:
    """One cell. Only `text` is set in bold; `spread` is a deviation or an interval."""

    text: str
    spread: str = ""
    is_best: bool = False

    def __str__(self) -> str:
        return f"{self.text} {self.spread}".strip()


@dataclass
class Column:
    header: str
    entries: list[Entry]
    is_published: bool = False

    @property
    def title(self) -> str:
        return "Published " * self.is_published + self.header


@dataclass
class Table:
    title: str
    remarks: str
    scores: list[str]  # the columns; a row may have more
    rows: list[Summary]
    main: str | None = None  # the score that the differences are in
    against: str | None = None  # the row that they are from

    def columns(self) -> list[Column]:
        """Those after the rows' names, without any that would be empty."""
        rows, decimals = self.rows, _decimals(self.main or "", self.rows)
        difference = f"{{:+.{decimals}f}}", f"({{:+.{decimals}f}} to {{:+.{decimals}f}})"
        further = [
            Column(
                f"Δ {header(self.main or '')} (95% interval)",
                [
                    Entry(difference[0].format(d[0]), difference[1].format(*d[1:])) if d else Entry(ABSENT)
                    for d in (row.difference for row in rows)
                ],
            ),
            Column("Runs", [Entry(ABSENT if row.control or _runs_in_each(rows) else str(row.runs)) for row in rows]),
            Column("Training (s)", [Entry(f"{s:.{int(s < 10)}f}" if (s := row.seconds) else ABSENT) for row in rows]),
            *(
                Column(header(s), [Entry(f"{r.published[s]:g}" if s in r.published else ABSENT) for r in rows], True)
                for s in self.scores
            ),
        ]
        filled = [column for column in further if any(entry.text != ABSENT for entry in column.entries)]
        return [*map(self._scores, self.scores), *filled]

    def _scores(self, score: str) -> Column:
        entries, decimals = [], _decimals(score, self.rows)
        for row in self.rows:
            text = f"{row.mean[score]:.{decimals}f}" if score in row.mean else ABSENT
            deviation = row.deviation.get(score)
            shown = deviation is not None and (deviation or not row.control)  # a control is the same for every seed
            entries.append(Entry(text, f"± {deviation:.{decimals}f}" if shown else "", score in row.best))
        return Column(header(score) + " ↓" * (higher_is_better(score) is False), entries)

    def lines(self) -> list[tuple[str, list[Entry]]]:
        """Each row's name and cells."""
        columns = self.columns()
        return [(row.name, [column.entries[line] for column in columns]) for line, row in enumerate(self.rows)]


def tabulate(
    title: str, groups: Sequence[Group], scores: Sequence[str], against: Group | None, split: str, published: str = ""
) -> Table:
    """`published` says whose the groups' published figures are. Only test recipes can be paired."""
    against = against if split == "test" else None
    rows = {group: _summary(group, against, split) for group in groups}
    alike = _tested_alike([against, *groups] if against else groups)
    for members in alike:
        _mark_the_best([rows[group] for group in members], [*rows.values()], members[0].runs[0].main)

    runs = [run for group in groups for run in group.runs]
    shared = runs[0].metrics | {"synthetic": any(run.metrics.get("synthetic") for run in runs)}
    if len({run.metrics.get("protocol") for run in runs} - {None}) > 1:
        shared.pop("protocol", None)
    count = _runs_in_each([*rows.values()])
    spread = "one run" if count == 1 else f"mean ± deviation of {count or 'each row’s'} runs"
    remarks = [f"{caption(shared)}: {split} recipes, {spread}."]
    for members in alike[1:]:
        how = members[0].tested_unlike(alike[0][0])
        remarks.append(f"Not comparable with “{alike[0][0].name}”, since tested {how}: {_listed(members)}.")
    if against:
        remarks += _about_differences(against, alike[0], rows)
    if any(group.published for group in groups):
        remarks.append(f"Published figures: {published}.")
    main, baseline = (against.runs[0].main, against.name) if against else (None, None)
    return Table(title, " ".join(remarks), list(scores), list(rows.values()), main, baseline)


def _summary(group: Group, against: Group | None, split: str) -> Summary:
    values, difference = group.scores(split), None
    is_other = against and group is not against and not group.control
    if against and is_other and not group.tested_unlike(against):
        difference = paired_interval(group.parts(against.runs[0].main), against.by_recipe)
    return Summary(
        name=group.name,
        runs=len(group.runs),
        mean={score: fmean(own) for score, own in values.items()},
        deviation={score: stdev(own) for score, own in values.items() if len(own) > 1},
        published=group.published,
        difference=difference,
        seconds=None if group.control else fmean(sum(e["seconds"] for e in run.curves) for run in group.runs),
        best=[],
        control=bool(group.control),
        values=values,
        folders=[str(run.run.path) for run in group.runs],
    )


def _tested_alike(groups: Sequence[Group]) -> list[list[Group]]:
    sets: list[list[Group]] = []
    for group in dict.fromkeys(groups):
        if found := next((members for members in sets if not group.tested_unlike(members[0])), None):
            found.append(group)
        else:
            sets.append([group])
    return sets


def _mark_the_best(rivals: list[Summary], table: list[Summary], main: str) -> None:
    """Means that print the same are tied. Where all are tied, none is marked."""
    for score in dict.fromkeys(score for row in rivals for score in row.mean):
        decimals, higher = _decimals(score, table), score == main or higher_is_better(score)
        printed = [(row, round(row.mean[score], decimals)) for row in rivals if score in row.mean]
        if higher is not None and len(values := {value for _, value in printed}) > 1:
            for row in (row for row, value in printed if value == (max if higher else min)(values)):
                row.best.append(score)


def _about_differences(against: Group, alike: list[Group], rows: dict[Group, Summary]) -> list[str]:
    remarks, main = [], header(against.runs[0].main)
    others = [group for group in alike if group is not against and not group.control]
    if any(rows[group].difference for group in others):
        remarks.append(
            f"Δ is the difference in {main} from “{against.name}”, "
            f"with its 95% paired bootstrap interval over {len(against.by_recipe):,} recipes."
        )
    if unpaired := [group for group in others if not rows[group].difference]:
        remarks.append(
            f"No interval for {_listed(unpaired)}: it takes both rows’ {main} on each of two or more recipes."
        )
    first = against.runs[0]
    if unsure := [
        group
        for group in others
        if any(run.places != first.places and not (run.knows_its_data and first.knows_its_data) for run in group.runs)
    ]:
        remarks.append(
            f"Only the recipes’ ids show that {_listed(unsure)} had the same test data, which lay elsewhere."
        )
    return remarks


def _listed(groups: list[Group]) -> str:
    return some(f"“{group.name}”" for group in groups)


def _runs_in_each(rows: list[Summary]) -> int | None:
    counts = {row.runs for row in rows if not row.control}
    return counts.pop() if len(counts) == 1 else None


def _decimals(score: str, rows: list[Summary]) -> int:
    """Ours are percentages. A loss, or a plugin's score, may be on a smaller scale."""
    return 1 if is_built_in(score) or any(abs(row.mean.get(score, 0)) >= 10 for row in rows) else 3
