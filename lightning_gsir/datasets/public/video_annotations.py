"""Annotations of other benchmarks, as they are published. Their videos and features are for the user to get."""

from lightning_gsir.datasets.public.data_set import DataSet
from lightning_gsir.datasets.public.source import Source

_MS_TCN_COPY = "yuzehh/MS-TCN-Baseline", "71d76c08e2669d06d963fdd29816a73e1e0737ac"


class Gtea(DataSet):
    sources = (
        Source(*_MS_TCN_COPY, [f"ms-tcn/data/gtea/{name}" for name in ("groundTruth", "splits", "mapping.txt")]),
    )
    tasks = ("step_finding",)
    megabytes = 1
    authors = "Fathi, Ren and Rehg; laid out by Abu Farha and Gall; from a third party's copy"
    citation = "Fathi, Ren and Rehg, GTEA, CVPR 2011.\nAbu Farha and Gall, MS-TCN, CVPR 2019."
    to_get = (
        "For features, copy the folder ms-tcn/data/gtea/features of github.com/yuzehh/MS-TCN-Baseline into the "
        "data set's folder."
    )


class GteaPredictions(DataSet):
    sources = (Source(*_MS_TCN_COPY, ["ms-tcn/results/gtea/split_1/*"]),)
    megabytes = 1
    authors = "A third party's run of MS-TCN, by Abu Farha and Gall"
    citation = Gtea.citation


class CrossTask(DataSet):
    sources = (
        Source(
            "WenliangGuo/SCHEMA",
            "15e64be0d3fd01ee79d4a9cff976159923364d54",
            [f"dataset/crosstask/crosstask_release/{name}" for name in ("annotations", "*.txt", "*.csv")],
        ),
    )
    tasks = ("step_finding", "generation")
    megabytes = 1
    authors = "Zhukov et al.; from a third party's copy"
    citation = "Zhukov et al., CrossTask, CVPR 2019."
    to_get = (
        "For features, get https://www.di.ens.fr/~dzhukov/crosstask/crosstask_features.zip (30 GB). Unpack it, and "
        "name its folder with --data.features."
    )


class GoalStep(DataSet):
    sources = (
        Source(
            "facebookresearch/ego4d-goalstep",
            "b4fe5768f1595b80a3367186f4c5316b979d04fb",
            ["data/goalstep_valid.json", "LICENSE"],
        ),
    )
    tasks = ("step_finding", "generation")
    megabytes = 1
    authors = "Song et al."
    licence = "MIT"
    citation = (
        'Song et al., "Ego4D Goal-Step: Toward Hierarchical Understanding of Procedural Activities", NeurIPS 2023.'
    )
    to_get = (
        "For the training videos, put data/goalstep_train.json of the same repository in the data set's folder.\n"
        "Get videos or features from ego4d-data.org, and name their folder with --data.videos or --data.features."
    )


class EpicKitchens(DataSet):
    sources = (
        Source(
            "epic-kitchens/epic-kitchens-100-annotations",
            "ea8b40457a400c3fffa1c7f406ef3dc169cc2522",
            ["EPIC_100_validation.csv", "EPIC_100_video_info.csv", "license.txt"],
        ),
    )
    tasks = ("retrieval", "step_finding", "generation")
    megabytes = 1
    authors = "Dima Damen et al."
    licence = "CC BY-NC 4.0"
    citation = 'Damen et al., "Rescaling Egocentric Vision", IJCV 2022.'
    to_get = (
        "For the training videos, put EPIC_100_train.csv of the same repository in the data set's folder.\n"
        "Get the videos from epic-kitchens.github.io, and name their folder with --data.videos."
    )


class HowToChange(DataSet):
    sources = (
        Source(
            "facebookresearch/VidOSC",
            "59575773c97878ea30a0228f28ab00a3ee2f1ea2",
            ["data_files/howtochange_eval.csv", "LICENSE"],
        ),
    )
    tasks = ("retrieval",)
    megabytes = 1
    authors = "Zihui Xue, Kumar Ashutosh and Kristen Grauman"
    licence = "CC BY-NC 4.0"
    citation = (
        'Xue, Ashutosh and Grauman, "Learning Object State Changes in Videos: An Open-World Perspective", CVPR 2024.'
    )
    to_get = (
        "For the clips, run data_scripts/preprocess_clip.py of github.com/facebookresearch/VidOSC, and name their "
        "folder with --data.videos."
    )
