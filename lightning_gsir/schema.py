"""`Recipe`: the one record that every reader makes and every model consumes."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from lightning_gsir import limits
from lightning_gsir.errors import UserError, did_you_mean

M = TypeVar("M", bound=BaseModel)
_SPLIT_SPELLINGS = {"training": "train", "validation": "val", "valid": "val", "dev": "val", "testing": "test"}


def _split_name(name: Any) -> Any:
    return _SPLIT_SPELLINGS.get(lower := name.strip().lower(), lower) if isinstance(name, str) else name


def _local(path: str) -> str:
    if re.match(r"[a-zA-Z][\w+.-]+://", path) or "\0" in path:
        raise ValueError(f"{path!r} is not a local path; download the file and give its path")
    return path


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _trimmed(name: str) -> str:
    """Names are compared whole, so spaces that nobody sees must not count."""
    return " ".join(name.split())


Split = Annotated[Literal["train", "val", "test"], BeforeValidator(_split_name)]
Text = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS), AfterValidator(_composed)]
Name = Annotated[Text, AfterValidator(_trimmed)]
FilePath = Annotated[str, Field(min_length=1, max_length=4096), AfterValidator(_local)]
Seconds = Annotated[float, Field(ge=0, le=limits.SECONDS, allow_inf_nan=False)]
Index = Annotated[int, Field(ge=0)]
Picture = float | str
"""Seconds into the recipe's video, or the path of a photo."""


class Record(BaseModel):
    """Takes field names in any letter case, reads `null` as absent, and answers a misspelling with the right name."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        known = cls.__pydantic_fields__
        if not values.keys() <= known.keys():
            given, values = values, {str(name).strip().lower(): value for name, value in values.items()}
            if len(values) < len(given):
                raise ValueError("a field is given twice, in different letter cases; keep one")
            for name in values.keys() - known.keys():
                raise ValueError(f"unknown field '{name}'. {did_you_mean(name, known)}")
        return {name: value for name, value in values.items() if value is not None}


class Features(Record):
    """A matrix of picture features, with `fps` rows a second or one row a step."""

    path: FilePath  # of a file, or of a matrix within one, as in `features.h5/salad`
    fps: float | None = Field(None, gt=0, le=1000)
    per_step: bool = False
    encoder: str | None = None
    transposed: bool = False  # stored as (width, rows)
    more_columns: list[FilePath] = []  # matrices with as many rows, joined to the right
    clip_rule: Literal["densecap"] | None = None  # how a step's times become rows, where a benchmark has its own way

    @model_validator(mode="after")
    def _one_kind_of_row(self) -> Self:
        if self.per_step == (self.fps is not None):
            raise ValueError('give either "fps" or "per_step": true')
        return self


class Step(Record):
    text: Text | None = None
    label: Name | None = None  # its class, where a data set has a closed set of them
    start: Seconds | None = None
    end: Seconds | None = None
    image: FilePath | None = None
    ingredients: list[Index] | None = None  # None where the structure is not annotated
    needs: list[Index] | None = None
    source: Literal["heard", "seen", "named"] | None = None  # by `describe`, from speech or pictures; by a step finder
    confidence: float | None = Field(None, ge=0, le=1)  # an aligner's, in these times or in there being none
    extra: dict[str, Any] = {}  # as a recipe's

    @model_validator(mode="after")
    def _ends_after_start(self) -> Self:
        if self.start is not None and self.end is not None and self.end < self.start:
            raise ValueError(f"the step ends at {self.end:g} s, before its start at {self.start:g} s")
        return self


class Utterance(Record):
    """One line of what is said: with its times, or with the step that it falls in, or with neither."""

    text: Annotated[str, Field(max_length=limits.SPEECH_CHARACTERS), AfterValidator(_composed)]
    start: Seconds | None = None
    end: Seconds | None = None
    step: Index | None = None

    @model_validator(mode="after")
    def _placed_one_way(self) -> Self:
        if (self.start is None) != (self.end is None) or (self.start is not None and self.step is not None):
            raise ValueError("give both start and end, or the step that the line falls in, or neither")
        if self.start is not None and self.end is not None and self.end < self.start:
            raise ValueError(f"the line ends at {self.end:g} s, before its start at {self.start:g} s")
        return self


def _picture(value: Any) -> Picture:
    if isinstance(value, str) and not re.fullmatch(r"\s*-?\d+(\.\d*)?\s*", value):
        return _local(value)
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise ValueError("give seconds or the path of a photo")
    if not 0 <= (seconds := float(value) if isinstance(value, str) else value) <= limits.SECONDS:
        raise ValueError(f"{value} s is outside the video; leave the field out where there is no picture")
    return float(seconds)


class Change(Record):
    """One action on one object: a sample of the GSIR task."""

    step: Index | None = None
    action: Text
    object: Text = ""
    destination: Text | None = None
    before: Annotated[Picture, BeforeValidator(_picture)] | None = None
    after: Annotated[Picture, BeforeValidator(_picture)] | None = None
    object_from: Index | None = None
    destination_from: Index | None = None
    entity: Index | None = None  # the action's entity in the flow graph

    @property
    def sources(self) -> list[int]:
        """The changes whose results this one uses."""
        return [index for index in (self.object_from, self.destination_from) if index is not None]


class Line(Record):
    """The words of one step, or of one line of the ingredient list."""

    words: list[Text]
    section: Literal["ingredients", "steps"] = "steps"
    parts_of_speech: list[str] = []
    positions: list[tuple[Index, Index]] = []  # each word's sentence and character, as the .list format counts them

    @model_validator(mode="after")
    def _one_a_word(self) -> Self:
        if any(values and len(values) != len(self.words) for values in (self.parts_of_speech, self.positions)):
            raise ValueError("parts_of_speech and positions must have one entry a word, or none")
        return self


class Entity(Record):
    """Words `start` to `end`, exclusive, counted over all the lines of the graph."""

    start: Index
    end: Index
    type: str


class Edge(Record):
    """From the entity `source` to its head `target`, as from a food to the action on it."""

    source: Index
    target: Index
    label: str


class FlowGraph(Record):
    lines: list[Line]
    entities: list[Entity] = []
    edges: list[Edge] = []

    @property
    def words(self) -> list[str]:
        return [word for line in self.lines for word in line.words]

    def edges_among(self, kept: Iterable[int]) -> list[Edge]:
        """The edges between these entities, numbered for a graph that has no others."""
        place = {index: new for new, index in enumerate(kept)}
        return [
            Edge(source=place[edge.source], target=place[edge.target], label=edge.label)
            for edge in self.edges
            if edge.source in place and edge.target in place
        ]

    @model_validator(mode="after")
    def _indexes_exist(self) -> Self:
        if (words := len(self.words)) > limits.RECIPE_WORDS:
            raise ValueError(f"{words:,} words, past the limit of {limits.RECIPE_WORDS:,}; split the recipe")
        for index, entity in enumerate(self.entities):
            if not entity.start < entity.end <= words:
                raise ValueError(f"entities[{index}] is empty or lies outside the {words} words")
        for index, edge in enumerate(self.edges):
            if max(edge.source, edge.target) >= len(self.entities):
                raise ValueError(f"edges[{index}] names an entity past the {len(self.entities)} that there are")
        return self


class Recipe(Record):
    """One procedure. In memory its paths are absolute; in `recipes.jsonl` they are relative to the folder."""

    id: str = Field(min_length=1, max_length=1000)
    split: Split | None = None
    folds: list[Split | None] = Field([], max_length=1000)  # its split in each official fold; None leaves it out
    group: str | None = None
    title: Text | None = None
    language: str = "en"
    synthetic: bool = False
    protocol: str | None = None  # keeps a benchmark's way of scoring captions through `convert`
    ingredients: list[Name] = Field([], max_length=limits.INGREDIENTS)
    video: FilePath | None = None
    duration: Seconds | None = None
    features: Features | None = None
    steps: list[Step] = Field([], max_length=limits.STEPS)
    speech: list[Utterance] = Field([], max_length=limits.SPEECH_LINES)
    references: list[list[Step]] = []  # other people's descriptions of the same video, for scoring only
    changes: list[Change] = Field([], max_length=limits.CHANGES)
    graph: FlowGraph | None = None
    extra: dict[str, Any] = {}  # for plugins: it is carried into batches and predictions, and never read

    @classmethod
    def parse(cls, values: Any, where: str) -> Self:
        """Validate a record, or raise a `UserError` that starts with `where`, such as 'recipes.jsonl, line 3'."""
        return validated(cls, values, where)

    def record(self) -> dict[str, Any]:
        """As plain JSON values, without the fields that are at their defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def is_lone_sentence(self) -> bool:
        """Whether it is one step with neither times nor a photo, which is then about the whole video."""
        return len(self.steps) == 1 and (self.steps[0].start, self.steps[0].end, self.steps[0].image) == (None,) * 3

    def paths(self) -> list[str]:
        """Of every video, photo and feature file that the recipe names."""
        features = [self.features.path, *self.features.more_columns] if self.features else []
        photos = [step.image for step in self.steps] + [p for c in self.changes for p in (c.before, c.after)]
        return [path for path in (self.video, *features, *photos) if isinstance(path, str)]

    def with_paths(self, convert: Callable[[str], str]) -> Self:
        """A copy in which `convert` has been applied to the path of every video, photo and feature file."""

        def converted(record: Any, *names: str) -> Any:
            paths = {name: convert(value) for name in names if isinstance(value := getattr(record, name), str)}
            return record.model_copy(update=paths) if paths else record

        recipe = self.model_copy(update={"video": self.video and convert(self.video)})
        recipe.steps = [converted(step, "image") for step in self.steps]
        recipe.changes = [converted(change, "before", "after") for change in self.changes]
        if self.features:
            recipe.features = converted(self.features, "path")
            recipe.features.more_columns = [convert(path) for path in self.features.more_columns]
        return recipe

    def flow_order(self) -> list[int]:
        """The indexes of the changes, each after those whose results it uses."""
        return list(TopologicalSorter({i: change.sources for i, change in enumerate(self.changes)}).static_order())

    @model_validator(mode="after")
    def _split_is_the_first_folds(self) -> Self:
        if self.folds and self.split not in (None, self.folds[0]):
            raise ValueError("`split` must be the first of `folds`; mend it, or leave one of the two out")
        return self

    @model_validator(mode="after")
    def _indexes_exist(self) -> Self:
        for i, step in enumerate(self.steps):
            if any(index >= len(self.ingredients) for index in step.ingredients or []):
                raise ValueError(f"steps[{i}].ingredients goes past the {len(self.ingredients)} listed; count from 0")
            if any(index >= i for index in step.needs or []):
                raise ValueError(f"steps[{i}].needs may name only earlier steps; count from 0")
        for i, line in enumerate(self.speech):
            if line.step is not None and line.step >= len(self.steps):
                raise ValueError(f"speech[{i}].step goes past the {len(self.steps)} steps; count from 0")
        for i, change in enumerate(self.changes):
            if self.steps and change.step is not None and change.step >= len(self.steps):
                raise ValueError(f"changes[{i}].step goes past the {len(self.steps)} steps; count from 0")
            if any(index >= len(self.changes) for index in change.sources):
                raise ValueError(f"changes[{i}] comes from a change past the {len(self.changes)} that there are")
        try:
            if any(source >= i for i, change in enumerate(self.changes) for source in change.sources):
                self.flow_order()  # only a flow that points forward in the list can have a cycle
        except CycleError as error:
            cycle = " -> ".join(map(str, error.args[1]))
            raise ValueError(f"changes {cycle} form a cycle; mend their object_from or destination_from") from None
        return self


def validated(model: type[M], values: Any, where: str) -> M:
    """The record, or else a `UserError` that starts with `where`."""
    try:
        return model.model_validate(values)
    except ValidationError as errors:
        raise UserError(f"{where}: {_explain(errors)}") from None


def _explain(errors: ValidationError) -> str:
    """The first of pydantic's errors as one sentence, such as `steps[2].start: input should be a valid number.`"""
    error = errors.errors()[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).lstrip(".")
    message = error["msg"].removeprefix("Value error, ")
    message = message[0].lower() + message[1:] + ("" if message.endswith((".", "?")) else ".")
    return f"{place}: {message}" if place else message


@dataclass
class Corpus:
    """The recipes of one data set, and what its reader has to say about them."""

    path: Path
    recipes: list[Recipe]
    format: str = "corpus"  # the reader's registered name
    protocol: str | None = None  # the caption protocol that the benchmark prescribes, if any
    skipped: dict[str, str] = field(default_factory=dict)  # id: why, under `skip_missing`
    counts: dict[str, int] = field(default_factory=dict)  # of what the format has and a recipe has not, for `inspect`

    @property
    def synthetic(self) -> bool:
        return any(recipe.synthetic for recipe in self.recipes)
