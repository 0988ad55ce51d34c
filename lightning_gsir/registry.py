"""Names for classes. A class is imported only when it is asked for, so listing them costs nothing."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeVar

from lightning_gsir.errors import UserError, did_you_mean
from lightning_gsir.plugins import load_installed_plugins

T = TypeVar("T")


class Registry:
    """The classes of one kind. `built_in` maps a name to `file:Class` within `package`, and a summary."""

    def __init__(self, kind: str, package: str, **built_in: tuple[str, str]) -> None:
        self.kind = kind
        self._targets: dict[str, Any] = {
            name: f"lightning_gsir.{package}.{target}" for name, (target, _) in built_in.items()
        }
        self._summaries = {name: summary for name, (_, summary) in built_in.items()}
        self.built_in = frozenset(built_in)
        self._defined: dict[str, type] = {}

    def register(self, name: str) -> Callable[[T], T]:
        """A decorator that adds a class or function. The first line of its docstring shows in `lightning list`."""

        def add(target: T) -> T:
            if name in self.built_in:
                raise UserError(f"A built-in {self.kind} is already named '{name}'. Choose another name.")
            self._targets[name] = target
            self._summaries[name] = (target.__doc__ or "").strip().split("\n")[0]
            return target

        return add

    def remember(self, cls: type) -> None:
        """Let a class that is not registered be found by its import path, now that the user has imported it."""
        module = sys.modules.get(cls.__module__)
        script = Path(getattr(module, "__file__", "notebook")).stem  # a script is `__main__` only while it runs
        self._defined[f"{script if cls.__module__.startswith('__') else cls.__module__}.{cls.__name__}"] = cls

    def __iter__(self) -> Iterator[str]:
        load_installed_plugins()
        return iter(list(self._targets))

    def __getitem__(self, name: str) -> Any:
        """By a registered name or an import path. It imports only our own code, so a stranger's name is safe."""
        if name in self.built_in or name in list(self):
            return resolve_name(target) if isinstance(target := self._targets[name], str) else target
        file_and_class = name.split(".")[-2:]  # as a file, `package/mine.py` is imported without its package
        found = [cls for path, cls in self._defined.items() if path.split(".")[-2:] == file_and_class]
        if not found:
            raise UserError(
                f"No {self.kind} is named '{name}'. {did_you_mean(name, self)} "
                f"If a plugin provides '{name}', install it or name its file or module with --plugin."
            )
        return self._defined.get(name, found[-1])

    def name_of(self, cls: type) -> str:
        """What a config calls this class: its registered name, or else its import path."""
        path = f"{cls.__module__}.{cls.__name__}"
        names = {known: name for name, known in self.import_paths().items()}
        return names.get(path) or next((name for name, known in self._defined.items() if known is cls), path)

    def summaries(self) -> dict[str, str]:
        return {name: self._summaries[name] for name in self}

    def import_paths(self) -> dict[str, str]:
        """Each name's `package.file.Class`, found without importing it."""
        targets = {name: self._targets[name] for name in self}
        return {
            name: target.replace(":", ".") if isinstance(target, str) else f"{target.__module__}.{target.__name__}"
            for name, target in targets.items()
        }


TASKS = Registry(
    "task",
    "modules",
    retrieval=("retriever.task:Retrieval", "Find the picture of the state after a change"),
    generation=("generator.task:Generation", "Write an instruction for each step"),
    step_finding=("segmenter.task:StepFinding", "Find the times of a video's steps"),
    flow_graph=("flow_graph.task:Parsing", "Find a recipe's entities and the edges between them"),
    alignment=("aligner.task:Alignment", "Find the times of steps whose text is given"),
    matching=("matcher.task:Matching", "Give each step its own picture"),
)
MODULES = Registry(
    "module",
    "modules",
    retriever=(
        "retriever.joint_embedding:JointEmbeddingRetriever",
        "Shirai et al.'s embedding of changes and pictures",
    ),
    flow_retriever=("retriever.joint_embedding:FlowRetriever", "The same, passing results along the recipe flow"),
    change_retriever=("retriever.change_retriever:ChangeRetriever", "Ours: predicts what an action does to a picture"),
    mart=("generator.papers.recurrent:Mart", "Lei et al.'s memory-augmented recurrent transformer"),
    transformer_xl=("generator.papers.recurrent:TransformerXL", "Dai et al.'s Transformer-XL, as a generator"),
    structure_aware=("generator.papers.structure_aware:StructureAware", "Nishimura et al.'s structure-aware generator"),
    copy_generator=("generator.copying.model:CopyGenerator", "Ours: selects ingredients and copies their names"),
    narrated_generator=(
        "generator.narrated.model:NarratedGenerator",
        "Ours: a pretrained language model that reads speech, lists and pictures",
    ),
    template=("generator.template:Template", "A control that sees no video and fills a fixed sentence from the list"),
    vision_language=(
        "generator.vision_language:VisionLanguage",
        "A pretrained model, prompted with each step's frames",
    ),
    tagger=("flow_graph.paper.tagger:Tagger", "Shirai et al.'s BiLSTM-CRF entity tagger"),
    parser=("flow_graph.paper.edge_parser:EdgeParser", "Shirai et al.'s edge scorer with Chu-Liu/Edmonds"),
    joint_parser=("flow_graph.joint.model:JointParser", "Ours: a pretrained encoder that tags and links entities"),
    segmenter=("segmenter.temporal:TemporalSegmenter", "Ours: finds the steps of a video, and names any classes"),
    ms_tcn=("segmenter.ms_tcn:MsTcn", "Abu Farha and Gall's multi-stage network, which gives each row a class"),
    change_points=("segmenter.change_points:ChangePoints", "A training-free finder of steps"),
    aligner=("aligner.model:Aligner", "Ours: places given steps in a video, by pictures, speech or both"),
    matcher=("matcher.model:Matcher", "SigLIP, with no training: gives each step its own picture"),
)
DATA_MODULES = Registry(
    "data module",
    "datamodules",
    gsir=("gsir:GsirData", "Changes with their before and after pictures"),
    procedure=("procedure:ProcedureData", "Clips, ingredient lists and instructions"),
    flow_graph=("flow_graph:FlowGraphData", "Words with their entities and edges"),
    segments=("segments:SegmentData", "Whole videos with the times of their steps"),
    alignment=("alignment:AlignmentData", "Whole videos with the text of their steps"),
    step_pictures=("step_pictures:StepPictureData", "Steps with their pictures, shuffled"),
)
READERS = Registry(  # the first that recognises a path reads it
    "reader",
    "datasets",
    corpus=("corpus:CorpusReader", "A folder with recipes.jsonl"),
    visual_recipe_flow=("flow_graphs.visual_recipe_flow:VisualRecipeFlowReader", "Shirai et al.'s Recipe-GSIR"),
    ms_tcn=("annotations.ms_tcn:MsTcnReader", "A label a frame, as 50 Salads, GTEA and Breakfast come for MS-TCN"),
    coin=("annotations.coin:CoinReader", "COIN's steps of 180 tasks"),
    crosstask=("annotations.crosstask:CrossTaskReader", "CrossTask's steps of 18 tasks"),
    goalstep=("annotations.goalstep:GoalStepReader", "Ego4D Goal-Step's steps and substeps"),
    epic_kitchens=("annotations.epic_kitchens:EpicKitchensReader", "EPIC-KITCHENS-100's actions, also as changes"),
    howtochange=("annotations.howtochange:HowToChangeReader", "HowToChange's changes of state"),
    youcook2=("captions.youcook2:YouCook2Reader", "YouCook2 and ActivityNet Captions, in their published forms"),
    english_flow_graphs=("flow_graphs.english:EnglishFlowGraphReader", "Flow graphs as .list and .flow files"),
    conllu=("flow_graphs.conllu:ConlluReader", "Flow graphs as CoNLL-U"),
    wikihow=("flow_graphs.wikihow:WikiHowReader", "The wikiHow flow graph corpus"),
    spreadsheet=("spreadsheet.reader:SpreadsheetReader", "Steps or changes in a CSV, TSV or xlsx file"),
    media=("media:MediaReader", "Videos, with any subtitles, chapters or ELAN files beside them, or photos"),
    recipe_text=("one_recipe:OneRecipeReader", "One recipe as plain text, Markdown or schema.org's JSON"),
)
ENCODERS = Registry(  # any other name is taken as a timm model's
    "encoder",
    "features",
    pixels=("pixels:PixelEncoder", "A thumbnail of the picture; needs no download"),
    siglip=("siglip:SiglipEncoder", "SigLIP, whose pictures can be compared with text"),
    siglip2=("siglip:Siglip2Encoder", "SigLIP 2, which reads many languages"),
)
METRICS = Registry("metric", "metrics")  # further scores, added to those of a task's callback
CALLBACKS = Registry("callback", "callbacks")  # a plugin's Lightning callbacks, so that a config may name them

REGISTRIES = {
    "tasks": TASKS,
    "modules": MODULES,
    "data_modules": DATA_MODULES,
    "readers": READERS,
    "encoders": ENCODERS,
    "metrics": METRICS,
    "callbacks": CALLBACKS,
}
