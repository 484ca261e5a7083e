"""How far `fast` and `int8` are from `exact` on real weights, as they are and with outlying channels.

    python bench/precision.py target/release/prmscope --model 1.7b

The backbone gets a random head whose logits have a spread of 3 over the sample steps, which puts many scores
where they are most sensitive. The outliers are four channels into every product, 256 times as large and with
weights 256 times as small, so the function is the same.
"""

from __future__ import annotations

import argparse
import json
import math
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import checkpoints
import torch
from safetensors.torch import load_file, save_file

CHANNELS, FACTOR = [3, 17, 40, 62], 256
READERS = {
    "input_layernorm": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "self_attn.v_proj": ["self_attn.o_proj"],
    "post_attention_layernorm": ["mlp.gate_proj", "mlp.up_proj"],
    "mlp.up_proj": ["mlp.down_proj"],
}


def add_outliers(tensors: dict[str, torch.Tensor], layers: int) -> None:
    for layer in range(layers):
        for source, readers in READERS.items():
            # Query heads may share a head of values, so those channels are scaled in every head.
            period = 64 if source == "self_attn.v_proj" else None
            for channel in CHANNELS:
                chosen = slice(channel, None, period) if period else channel
                tensors[f"model.layers.{layer}.{source}.weight"][chosen] *= FACTOR
                for reader in readers:
                    tensors[f"model.layers.{layer}.{reader}.weight"][:, chosen] /= FACTOR


def logits(binary: str, folder: Path, precision: str, chains: int) -> list[float]:
    output = folder / "scored.jsonl"
    command = [binary, "score", "sample:word-problems", "--limit", str(chains), "--model", str(folder)]
    command += ["--precision", precision, "--weight-cache", "0", "--name", "own", "--restart", "-o", str(output)]
    subprocess.run(command, check=True, capture_output=True)
    records = [json.loads(line) for line in output.read_text().splitlines()[1:]]
    return [math.log(score / (1 - score)) for record in records for score in record["scores"]["own"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--model", choices=checkpoints.REAL, default="135m")
    parser.add_argument("--chains", type=int, default=40)
    arguments = parser.parse_args()
    source = checkpoints.real(arguments.model)
    config = json.loads((source / "config.json").read_text())
    tensors = load_file(source / "model.safetensors")
    torch.manual_seed(0)
    tensors["score.weight"] = torch.randn(2, config["hidden_size"]) * 0.01

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file in ("config.json", "tokenizer.json"):
            shutil.copy(source / file, folder)
        save_file(tensors, folder / "model.safetensors")
        exact = logits(arguments.binary, folder, "exact", arguments.chains)
        centre, spread = statistics.mean(exact), statistics.stdev(exact)

        def score(logit: float) -> float:
            return 1 / (1 + math.exp(3 * (centre - logit) / spread))

        for variant in ("as it is", "with outliers"):
            if variant == "with outliers":
                add_outliers(tensors, config["num_hidden_layers"])
                save_file(tensors, folder / "model.safetensors")
            for precision in ("fast", "int8"):
                reduced = logits(arguments.binary, folder, precision, arguments.chains)
                gaps = [abs(score(left) - score(right)) for left, right in zip(exact, reduced, strict=True)]
                mean = statistics.mean(gaps)
                print(f"{variant}, {precision}: mean {mean:.4f}, largest {max(gaps):.4f}, over {len(gaps)} steps")


if __name__ == "__main__":
    main()
