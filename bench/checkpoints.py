"""Checkpoints for the benchmarks: real backbones, and random weights in the shapes of published PRMs."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

import huggingface_hub
import torch
from safetensors.torch import save_file

REAL = {
    "135m": ("HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac"),
    "1.7b": ("HuggingFaceTB/SmolLM2-1.7B-Instruct", "31b70e2e869a7173562077fd711b654946d38674"),
}
# Of Qwen2.5: the hidden and the intermediate size, and the heads of queries and of keys.
RANDOM = {"random-1.5b": (1536, 8960, 12, 2), "random-7b": (3584, 18944, 28, 4)}
LAYERS, VOCABULARY, HEAD_SIZE = 28, 152_064, 128


def real(name: str) -> Path:
    repo, revision = REAL[name]
    return Path(huggingface_hub.snapshot_download(repo, revision=revision, allow_patterns=["*.json", "*.safetensors"]))


def write_random(name: str, folder: Path) -> None:
    """A token classifier, one shard to a layer, so that writing it takes little memory."""
    hidden, intermediate, queries, keys = RANDOM[name]
    shapes = {
        "self_attn.q_proj": (hidden, hidden),
        "self_attn.k_proj": (keys * HEAD_SIZE, hidden),
        "self_attn.v_proj": (keys * HEAD_SIZE, hidden),
        "self_attn.o_proj": (hidden, hidden),
        "mlp.gate_proj": (intermediate, hidden),
        "mlp.up_proj": (intermediate, hidden),
        "mlp.down_proj": (hidden, intermediate),
    }
    files: dict[str, str] = {}

    def write_shard(file: str, matrices: dict[str, tuple[int, int]], norms: list[str]) -> None:
        tensors = {part: torch.empty(shape).uniform_(-0.03, 0.03) for part, shape in matrices.items()}
        tensors |= {part: torch.ones(hidden) for part in norms}
        save_file({f"{part}.weight": tensor.bfloat16() for part, tensor in tensors.items()}, folder / file)
        files.update({f"{part}.weight": file for part in tensors})

    folder.mkdir(parents=True, exist_ok=True)
    write_shard("ends.safetensors", {"model.embed_tokens": (VOCABULARY, hidden), "score": (2, hidden)}, ["model.norm"])
    for layer in range(LAYERS):
        prefix = f"model.layers.{layer}."
        norms = [prefix + "input_layernorm", prefix + "post_attention_layernorm"]
        write_shard(f"layer-{layer}.safetensors", {prefix + part: shape for part, shape in shapes.items()}, norms)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": files}))
    shutil.copy(Path(__file__).parent.parent / "tests/fixtures/models/trl/tokenizer.json", folder)
    config = {
        "model_type": "qwen2",
        "vocab_size": VOCABULARY,
        "hidden_size": hidden,
        "intermediate_size": intermediate,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": queries,
        "num_key_value_heads": keys,
        "max_position_embeddings": 4096,
        "rms_norm_eps": 1e-6,
        "rope_theta": 10_000,
    }
    (folder / "config.json").write_text(json.dumps(config))


def folder_of(name: str, work: Path) -> Path:
    if name in REAL:
        return real(name)
    if not (work / name / "config.json").exists():
        write_random(name, work / name)
    return work / name
