"""Names for classes. A class is imported only when it is asked for, so listing them costs nothing."""

import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module, metadata
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any, TypeVar

from lightning_gsir.console import note
from lightning_gsir.errors import UserError, did_you_mean

T = TypeVar("T")
ENTRY_POINT_GROUP = "lightning_gsir.plugins"
plugin_files: list[Path] = []  # those loaded so far, for worker processes to load too
_held: list[object] = []  # if only a plugin's functions outlive it, Python never flushes the files that it left open


class Registry:
    """The classes of one kind. `built_in` maps a name to `file:Class` within `package`, and a summary."""

    def __init__(self, kind: str, package: str, **built_in: tuple[str, str]) -> None:
        self.kind = kind
        self._targets: dict[str, Any] = {
            name: f"lightning_gsir.{package}.{target}" for name, (target, _) in built_in.items()
        }
        self._summaries = {name: summary for name, (_, summary) in built_in.items()}
        self.built_in = frozenset(built_in)

    def register(self, name: str) -> Callable[[T], T]:
        """A decorator that adds a class or function. The first line of its docstring shows in `lightning list`."""

        def add(target: T) -> T:
            if name in self.built_in:
                raise UserError(f"A built-in {self.kind} is already named '{name}'. Choose another name.")
            self._targets[name] = target
            self._summaries[name] = (target.__doc__ or "").strip().split("\n")[0]
            return target

        return add

    def __iter__(self) -> Iterator[str]:
        load_installed_plugins()
        return iter(list(self._targets))

    def __getitem__(self, name: str) -> Any:
        if name not in self.built_in and name not in list(self):
            raise self.unknown(name)
        if isinstance(target := self._targets[name], str):
            module, attribute = target.split(":")
            return getattr(import_module(module), attribute)
        return target

    def unknown(self, name: str) -> UserError:
        return UserError(
            f"No {self.kind} is named '{name}'. {did_you_mean(name, self)} "
            f"If a plugin provides '{name}', install it or pass --plugin FILE."
        )

    def summaries(self) -> dict[str, str]:
        return {name: self._summaries[name] for name in self}

    def import_paths(self) -> dict[str, str]:
        """Each name's `package.file.Class`, found without importing it."""
        targets = {name: self._targets[name] for name in self}
        return {
            name: target.replace(":", ".") if isinstance(target, str) else f"{target.__module__}.{target.__name__}"
            for name, target in targets.items()
        }


MODULES = Registry(
    "module",
    "modules",
    retriever=("joint_embedding:JointEmbeddingRetriever", "Shirai et al.'s joint embedding of a change and a picture"),
    flow_retriever=("joint_embedding:FlowRetriever", "The same, passing results along the recipe flow"),
    change_retriever=("change_retriever:ChangeRetriever", "Our retriever: predicts what an action does to a picture"),
    mart=("recurrent:Mart", "Lei et al.'s memory-augmented recurrent transformer"),
    transformer_xl=("recurrent:TransformerXL", "Dai et al.'s Transformer-XL, as a generator"),
    structure_aware=("structure_aware:StructureAware", "Nishimura et al.'s structure-aware generator"),
    copy_generator=("copy_generator:CopyGenerator", "Our generator: selects ingredients and copies their names"),
    template=("template:Template", "A control that sees no video and fills a fixed sentence from the list"),
    vision_language=("vision_language:VisionLanguage", "A pretrained vision-language model, prompted for each step"),
    tagger=("tagger:Tagger", "Shirai et al.'s BiLSTM-CRF entity tagger"),
    parser=("edge_parser:EdgeParser", "Shirai et al.'s feature-based edge scorer with Chu-Liu/Edmonds"),
    joint_parser=("joint_parser:JointParser", "Our flow graph parser: a pretrained encoder that tags and links"),
    segmenter=("segmenter:TemporalSegmenter", "A trained finder of steps in a video"),
    change_points=("segmenter:ChangePoints", "A training-free finder of steps"),
    matcher=("matcher:Matcher", "SigLIP, with no training: gives each step its own picture"),
)
DATA_MODULES = Registry(
    "data module",
    "datamodules",
    gsir=("gsir:GsirData", "Changes with their before and after pictures"),
    procedure=("procedure:ProcedureData", "Clips, ingredient lists and instructions"),
    flow_graph=("flow_graph:FlowGraphData", "Words with their entities and edges"),
    segments=("segments:SegmentData", "Whole videos with the times of their steps"),
    step_pictures=("step_pictures:StepPictureData", "Steps with their pictures, shuffled"),
)
READERS = Registry(  # the first that recognises a path reads it
    "reader",
    "datasets",
    corpus=("corpus:CorpusReader", "A folder with recipes.jsonl"),
    visual_recipe_flow=("flow_graphs.visual_recipe_flow:VisualRecipeFlowReader", "Shirai et al.'s Recipe-GSIR"),
    youcook2=("captions.youcook2:YouCook2Reader", "YouCook2 and ActivityNet Captions, in their published forms"),
    english_flow_graphs=("flow_graphs.english:EnglishFlowGraphReader", "Flow graphs as .list and .flow files"),
    conllu=("flow_graphs.conllu:ConlluReader", "Flow graphs as CoNLL-U"),
    wikihow=("flow_graphs.wikihow:WikiHowReader", "The wikiHow flow graph corpus"),
    spreadsheet=("spreadsheet.reader:SpreadsheetReader", "Steps or changes in a CSV, TSV or xlsx file"),
    media=("media:MediaReader", "Videos, with any SRT or WebVTT files beside them, or photos"),
)
ENCODERS = Registry(  # any other name is taken as a timm model's
    "encoder",
    "features",
    pixels=("pixels:PixelEncoder", "A thumbnail of the picture; needs no download"),
    siglip=("siglip:SiglipEncoder", "SigLIP, whose pictures can be compared with text"),
)
METRICS = Registry("metric", "metrics")  # further scores, added to those of a task's callback
CALLBACKS = Registry("callback", "callbacks")  # a plugin's Lightning callbacks, so that a config may name them

REGISTRIES = {
    "modules": MODULES,
    "data_modules": DATA_MODULES,
    "readers": READERS,
    "encoders": ENCODERS,
    "metrics": METRICS,
    "callbacks": CALLBACKS,
}


def _load_plugin(name: str, load: Callable[[], object]) -> None:
    try:
        _held.append(load())
    except Exception as error:  # a plugin is other people's code, and may fail in any way
        note(f"The plugin {name} is broken and was left out: {type(error).__name__}: {error}")


@cache
def _installed_plugins() -> list[metadata.EntryPoint]:
    return list(metadata.entry_points(group=ENTRY_POINT_GROUP))


def load_installed_plugins() -> None:
    """Import, once, every module that an installed package names in the entry point group."""
    pending = _installed_plugins()
    while pending:
        entry_point = pending.pop(0)
        _load_plugin(f"'{entry_point.name}' ({entry_point.value})", entry_point.load)


def load_plugin_file(path: Path) -> None:
    """Import a Python file, for what it registers."""
    spec = spec_from_file_location(f"lightning_gsir_plugin_{path.stem.replace('-', '_').replace('.', '_')}", path)
    if not path.is_file() or spec is None or (loader := spec.loader) is None:
        raise UserError(f"{path}: no such Python file. Check the path after --plugin.")
    plugin_files.append(path.resolve())
    module = sys.modules[spec.name] = module_from_spec(spec)

    def load() -> object:
        loader.exec_module(module)
        return module

    _load_plugin(str(path), load)
