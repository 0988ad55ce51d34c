"""The corpora of flow graphs, as their authors keep them."""

from pathlib import Path
from zipfile import ZipFile

from lightning_gsir.datasets.public.data_set import DataSet
from lightning_gsir.datasets.public.source import Source


class VisualRecipeFlow(DataSet):
    sources = (
        Source(
            "kskshr/Visual-Recipe-Flow",
            "ac254a6514d8299b0b9d403709a5c993a8108be7",
            ["data/annotations.json", "LICENSE"],
        ),
    )
    tasks = ("retrieval", "flow_graph")
    megabytes = 1
    authors = (
        "Keisuke Shirai, Atsushi Hashimoto, Taichi Nishimura, Hirotaka Kameko, Shuhei Kurita, Yoshitaka Ushiku and "
        "Shinsuke Mori"
    )
    licence = "MIT"
    citation = (
        'Shirai et al., "Visual Recipe Flow: A Dataset for Learning Visual State Changes of Objects with Recipe '
        'Flows", COLING 2022.'
    )
    to_get = (
        "Training needs the text and the frames. Clone github.com/kskshr/Visual-Recipe-Flow, run its "
        "scripts/download_recipes.zsh, and move the folder data/recipes that it makes into the data set's folder."
    )


class EnglishRecipes(DataSet):
    sources = (
        Source("yamakata/recipe_dataset", "6ce54d6cde1d272eb33f218491ab7296c9e776a0", ["r-100.zip", "r-200.zip"]),
    )
    tasks = ("flow_graph",)
    megabytes = 1
    authors = "Yoko Yamakata, Shinsuke Mori and John Carroll"
    licence = "None stated: do not redistribute it."
    citation = 'Yamakata, Mori and Carroll, "English Recipe Flow Graph Corpus", LREC 2020.'

    def build(self, files: Path, folder: Path) -> None:
        for file in files.iterdir():
            with ZipFile(file) as archive:
                archive.extractall(folder, [name for name in archive.namelist() if name.startswith(f"{file.stem}/")])


class EnglishRecipesConllu(DataSet):
    sources = (
        Source(
            "interactive-cookbook/tagger-parser",
            "7ae16e82f6dcffd0bac23733da4555c9649cbf26",
            [f"data/English/Parser/{split}.conllu" for split in ("train", "dev", "test")],
        ),
    )
    tasks = ("flow_graph",)
    megabytes = 1
    authors = f"{EnglishRecipes.authors}; converted and split by Donatelli et al."
    licence = EnglishRecipes.licence
    citation = f'{EnglishRecipes.citation}\nDonatelli et al., "Aligning Actions Across Recipe Graphs", EMNLP 2021.'


class WikiHow(DataSet):
    sources = (
        Source(
            "kskshr/wikiHow-FG-Corpus",
            "4716cea9795d3945e8fed29eb92c66f2f2db16d0",
            ["data/Food-and-Entertaining", "data/Home-and-Garden", "LICENSE"],
        ),
    )
    tasks = ("flow_graph",)
    megabytes = 1
    authors = "Keisuke Shirai, Hirotaka Kameko and Shinsuke Mori"
    licence = "CC BY-NC-SA 3.0"
    citation = (
        'Shirai, Kameko and Mori, "Towards Flow Graph Prediction of Open-Domain Procedural Texts", RepL4NLP 2023.'
    )
    notes = "These are two of the repository's four domains."
