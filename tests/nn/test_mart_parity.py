import re
from functools import partial

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from lightning_gsir.modules.generator.embedding import Sizes
from lightning_gsir.modules.generator.papers.mart_layer import MartLayer
from lightning_gsir.modules.generator.papers.recurrent_network import RecurrentTransformer
from lightning_gsir.nn.arrangement import Arrangement
from lightning_gsir.nn.decoding import search
from lightning_gsir.nn.procedures import Procedures

STEP_COUNTS = [3, 1, 5]
STEPS = [f"recipe{i}.step{j}." for i, count in enumerate(STEP_COUNTS) for j in range(count)]
OUR_NAMES = {
    r"^layer(\d)": r"layers.\1",
    r"embed\.(word|clip)_": r"embed.\1_branch.",
    r"\.type\.": ".kind.",
    r"\.self\.": ".attention.",
    r"\.self_out\.": ".attended.linear.",
    r"\.self_norm\.": ".attended.norm.",
    r"\.out\.": ".out.linear.",
    r"\.out_norm\.": ".out.norm.",
}


@pytest.fixture(scope="module")
def case(real_data):
    weights = {}
    for name, tensor in load_file(real_data / "mart_parity/weights.safetensors").items():
        for pattern, replacement in OUR_NAMES.items():
            name = re.sub(pattern, replacement, name)
        if not name.endswith("key.bias"):  # a softmax cancels it
            weights[name] = tensor
    sizes = Sizes(40, 20, width=32, heads=4, word_width=16, clip_positions=12, text_positions=8)
    network = RecurrentTransformer(sizes, partial(MartLayer, cells=1), ingredients=False)
    network.load_state_dict(weights)
    cases = load_file(real_data / "mart_parity/cases.safetensors")
    clips, tokens = ([cases[step + name] for step in STEPS] for name in ("clip", "tokens"))
    batch = Procedures(
        step_counts=np.array(STEP_COUNTS),
        times=torch.zeros(len(STEPS), 2),
        clip_lengths=np.array([len(clip) for clip in clips]),
        pictures=torch.cat(clips),
        ingredient_counts=np.zeros(3, int),
        name_lengths=np.zeros(0, int),
        names=torch.zeros(0, dtype=torch.long),
        text_lengths=np.array([len(text) for text in tokens]),
        tokens=torch.cat(tokens),
    )
    return network.eval(), batch, cases


def test_logits_are_the_public_codes(case):
    network, batch, cases = case
    expected = torch.cat([cases[step + "logits"] for step in STEPS])
    torch.testing.assert_close(network(Arrangement.of(batch)), expected, atol=1e-4, rtol=0)


@torch.no_grad()
def test_greedy_tokens_are_the_public_codes(case):
    network, batch, cases = case
    assert network.generate(batch, partial(search, network.advance)) == [
        cases[step + "greedy"].tolist() for step in STEPS
    ]
