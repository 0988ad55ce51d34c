"""YouCook2's annotations, ingredient lists and published predictions, as their authors keep them."""

from lightning_gsir.datasets.public.data_set import DataSet
from lightning_gsir.datasets.public.source import Source

AUTHORS = "Luowei Zhou, Chenliang Xu and Jason Corso"
CITATION = 'Zhou, Xu and Corso, "Towards Automatic Learning of Procedures from Web Instructional Videos", AAAI 2018.'
INGREDIENTS_CITATION = (
    'Nishimura, Hashimoto, Ushiku, Kameko and Mori, "State-aware Video Procedural Captioning", ACM Multimedia 2021.'
)
ANNOTATIONS = "densevid_eval/yc2_data/yc2_annotations_trainval.json"
INGREDIENT_LISTS = "densevid_eval/yc2_data/bosselut_*_anet_format.json"
MART = "jayleicn/recurrent-transformer", "3c31d2444c178ccbc78998d2ae1d4910b02b95ae"
SVPC = "misogil0116/svpc", "fae138f6e23e1666adc0b3a6f7c41c145bcb6737"

_FEATURES = (
    "For features, get rt_yc2_feat.tar.gz (12 GB), which the README of github.com/jayleicn/recurrent-transformer "
    "links, and unpack it in the data set's folder. Without them, train with --data.blind true."
)


class YouCook2(DataSet):
    sources = (
        Source(
            *MART,
            [ANNOTATIONS, "densevid_eval/yc2_data/yc2_*_anet_format*.json", "densevid_eval/yc2_data/*.csv", "LICENSE"],
            renamed={ANNOTATIONS: "youcookii_annotations_trainval.json"},  # its name in YouCook2's own release
        ),
    )
    tasks = ("generation", "step_finding")
    megabytes = 1
    authors = f"{AUTHORS}; in the form of MART, by Jie Lei et al."
    licence = "MIT for MART's repository, which states none for the annotations"
    citation = CITATION
    to_get = _FEATURES


class Ingredients(DataSet):
    sources = (
        Source(*SVPC, [INGREDIENT_LISTS, "densevid_eval/yc2_data/yc2_split_*_anet_format_para.json", "LICENSE"]),
        Source(*MART, ["densevid_eval/yc2_data/yc2_duration_frame.csv"]),  # the features cannot be timed without it
    )
    tasks = ("generation",)
    megabytes = 1
    authors = f"Taichi Nishimura et al.; steps and sentences by {AUTHORS}"
    licence = "MIT"
    citation = f"{INGREDIENTS_CITATION}\n{CITATION}"
    notes = "The lists were copied from the reference sentences. Compare any score with a blind model's."
    to_get = _FEATURES


class Predictions(DataSet):
    _DENSE = "densevid_eval3/json_data/our_yc2_data_25/results_val.json"
    sources = (
        Source(
            *SVPC,
            [
                *(f"ingredient_f1/eval_json/{name}.json" for name in ("full", "full._metric")),
                *(f"sentence_level_eval/outputs/{name}.json" for name in ("mart", "vivt")),
                "LICENSE",
            ],
        ),
        Source("awkrail/jesg", "f97dc6b36e3bc2b7945c23315f8e10921b524d29", [_DENSE], renamed={_DENSE: "pdvc.json"}),
    )
    megabytes = 1
    authors = "Taichi Nishimura et al."
    licence = "MIT"
    citation = f'{INGREDIENTS_CITATION}\nNishimura et al., "Recipe Generation from Unsegmented Cooking Videos", 2022.'
    notes = (
        "full.json, mart.json and vivt.json are for the 329 test videos of youcook2_ingredients.\n"
        "pdvc.json has 25 candidates for each validation video of youcook2. It is not the PDVC paper's own output."
    )
