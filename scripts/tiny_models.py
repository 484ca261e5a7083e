"""The tiny checkpoints of tests/fixtures/models as PyTorch models, in the shape of each family's own class."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file

FIXTURES = Path(__file__).resolve().parent.parent / "tests/fixtures"
MODELS = FIXTURES / "models"
# The chains, and each family's tokens and read positions for them, as transformers gave them.
EXPECTED = json.loads((MODELS / "expected.json").read_text(encoding="utf-8"))


def stored_weights(name: str) -> dict[str, torch.Tensor]:
    weights: dict[str, torch.Tensor] = {}
    for file in sorted((MODELS / name).iterdir()):
        if file.suffix in {".safetensors", ".bin"}:
            weights |= load_file(file) if file.suffix == ".safetensors" else torch.load(file, weights_only=True)
    return weights


def with_own_head(name: str) -> Any:
    """Qwen's and Skywork's classes come with their checkpoints, so these stand in for them."""
    weights = stored_weights(name)
    model: Any = torch.nn.Module()
    model.model = transformers.AutoModel.from_config(
        transformers.AutoConfig.from_pretrained(MODELS / name), dtype=torch.float32
    )
    width = model.model.config.hidden_size
    if "v_head.summary.weight" in weights:
        model.v_head = head = torch.nn.Sequential()
        head.add_module("summary", torch.nn.Linear(width, 1))
    else:
        model.score = torch.nn.Sequential(torch.nn.Linear(width, width), torch.nn.ReLU(), torch.nn.Linear(width, 2))
    model.forward = lambda ids: (getattr(model, "score", None) or model.v_head)(model.model(ids).last_hidden_state)
    model.load_state_dict({key: value for key, value in weights.items() if key != "lm_head.weight"})
    return model.eval()


def logits(model: Any, name: str, classes: list[int] | None = None) -> list[torch.Tensor]:
    """For each chain, each step's log-odds of being correct. `classes` are the outputs for wrong and for correct."""
    found = []
    for chain in EXPECTED["models"][name]:
        output = model(torch.tensor([chain["tokens"]]))
        rows = getattr(output, "logits", output)[0, chain["positions"]]
        wrong, correct = classes or [0, 1]
        found.append(rows[:, 0] if rows.shape[1] == 1 else rows[:, correct] - rows[:, wrong])
    return found
