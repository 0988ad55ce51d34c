"""A small corpus of random features, and the options that make the paper's retriever tiny."""

import json

import numpy as np

TINY_RETRIEVER = ["--model.word_width=8", "--model.text_width=8", "--model.joint_width=8", "--model.learning_rate=0.01"]


def toy_records(recipes=10, splits=True, foods=("tomato", "leek", "egg")):
    records = []
    for number in range(recipes):
        first, second = foods[number % len(foods)], foods[(number + 1) % len(foods)]
        record = {
            "id": f"{first}-{number}",
            "features": {"path": f"features/{number}.npy", "fps": 1, "encoder": "toy/one"},
            "changes": [
                {"action": "cut", "object": first, "before": 0, "after": 2},
                {"action": "peel", "object": second, "before": 3, "after": 5},
                {"action": "put", "object": "cut", "destination": "peel", "before": 6, "after": 8}
                | {"object_from": 0, "destination_from": 1},
                {"action": "mix well", "object": "put", "object_from": 2, "after": 11},
            ][: 3 + number % 2],
        }
        split = "test" if number % 5 == 0 else "val" if number % 5 == 1 else "train"
        records.append(record | ({"split": split} if splits else {}))
    return records


def write_toy(folder, records=None, width=6):
    records = records or toy_records()
    (folder / "features").mkdir(parents=True, exist_ok=True)
    for number, record in enumerate(records):  # other foods, other pictures
        seed = [number, *record["id"].encode()]
        np.save(folder / f"features/{number}.npy", np.random.default_rng(seed).normal(size=(12, width)))
    (folder / "recipes.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder


def tiny_fit(data, run, *options, config="flow_retriever", epochs=2):
    """The arguments of a `fit` that takes a moment."""
    settings = [f"--data.path={data}", f"--run_dir={run}", f"--trainer.max_epochs={epochs}", *TINY_RETRIEVER]
    return ["fit", "--config", config, *settings, *map(str, options)]
