"""The names of the public data sets, and their use in place of a path."""

from difflib import SequenceMatcher
from pathlib import Path

from lightning_gsir.console import note
from lightning_gsir.datasets.public.download import default_folder, download
from lightning_gsir.errors import UserError, did_you_mean
from lightning_gsir.registry import Registry

DATA_SETS = Registry(
    "data set",
    "datasets.public",
    **{
        f"salads50_split{split}": (f"salads50:Split{split}", f"50 Salads, split {split}: features of 50 videos")
        for split in range(1, 6)
    },
    captaincook_steps=("captaincook:CaptainCookSteps", "CaptainCook4D: 383 recordings, one feature row a step"),
    captaincook_frames=("captaincook:CaptainCookFrames", "CaptainCook4D: 113 recordings, a feature row every 4 s"),
    chop_and_learn=("chop_and_learn:ChopAndLearn", "Chop & Learn: 448 photos of whole and cut foods"),
    youcook2_photos=("youcook2_photos:Photos", "YouCook2: 555 recipes, three steps of each with a photo"),
    youcook2_photos_ja=("youcook2_photos:JapanesePhotos", "412 of those recipes, in Japanese"),
    youcook2_changes=("youcook2_photos:PhotoChanges", "The 555 recipes, with each step as a change"),
    youcook2_changes_ja=("youcook2_photos:JapaneseChanges", "The 412 Japanese recipes, with each step as a change"),
    youcook2_speech=("youcook2_speech:SpeechByStep", "YouCook2: 1,790 videos, with the speech within each step"),
    youcook2_timed=("youcook2_speech:TimedSpeech", "YouCook2: 654 videos, with all their speech, timed"),
    youcook2=("youcook2:YouCook2", "YouCook2: steps of 1,790 videos; no features"),
    youcook2_ingredients=("youcook2:Ingredients", "1,662 of those videos with ingredient lists; no features"),
    youcook2_predictions=("youcook2:Predictions", "Four published systems' captions, to score"),
    visual_recipe_flow=("flow_graphs:VisualRecipeFlow", "Annotations of 200 Japanese recipes; no text or frames"),
    english_flow_graphs=("flow_graphs:EnglishRecipes", "Flow graphs of 300 English recipes"),
    english_flow_graphs_conllu=("flow_graphs:EnglishRecipesConllu", "The same as CoNLL-U, split 240 / 30 / 30"),
    wikihow_flow_graphs=("flow_graphs:WikiHow", "Flow graphs of 60 how-to articles"),
    gtea=("video_annotations:Gtea", "GTEA: labels of 28 videos; no features"),
    gtea_predictions=("video_annotations:GteaPredictions", "MS-TCN's labels for the test videos of GTEA's split 1"),
    crosstask=("video_annotations:CrossTask", "CrossTask: steps of 2,750 videos; no features"),
    goalstep=("video_annotations:GoalStep", "Ego4D Goal-Step: the 134 validation videos; no features"),
    epic_kitchens=("video_annotations:EpicKitchens", "EPIC-KITCHENS-100: the 138 validation videos; no features"),
    howtochange=("video_annotations:HowToChange", "HowToChange: the 5,391 evaluation clips; no videos"),
)


def is_data_set_name(path: str | Path) -> bool:
    """Whether this is `NAME` or `NAME/FILE`. A file or folder of that name wins, and `./NAME` is always a path."""
    name, *within = Path(path).parts or [""]
    return str(path).startswith(name) and ".." not in within and not Path(name).exists() and name in list(DATA_SETS)


def name_hint(path: str | Path) -> str:
    """For a path that does not exist: the data set whose name may have been meant, or nothing."""
    typed = Path(path).as_posix().lower().split("/")[0]
    likeness = {name: SequenceMatcher(None, typed, name).ratio() for name in DATA_SETS}
    nearest = max(likeness, key=likeness.__getitem__)  # of equals the first, such as split 1
    return f" Did you mean the data set '{nearest}'?" if likeness[nearest] > 0.65 else ""


def data_set_folder(path: str) -> Path:
    """Where `NAME` or `NAME/FILE` lies. The first use fetches the data set, and says whom to credit."""
    name, *within = Path(path).parts
    data_set, found = DATA_SETS[name](), default_folder(name)
    if download(name, data_set, found):
        note(data_set.credit())
    for part in within:
        if not (found / part).exists():
            choices = [file.name for file in found.glob("*")]
            raise UserError(f"{path}: {found} holds no '{part}'. {did_you_mean(part, choices or [found.name])}")
        found /= part
    return found.resolve()
