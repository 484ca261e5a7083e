"""Time prmscope and PyTorch alternately on the same checkpoint and the same tokens.

    python bench/model.py target/release/prmscope
    python bench/model.py target/release/prmscope --random-1.5b FOLDER

The second form writes random weights in the shape of a 1.5B PRM into FOLDER, and times those.
"""

from __future__ import annotations

import argparse
import json
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

import torch
import transformers

BACKBONE = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
TOKENS, EDITED = 400, 48


def write_random_checkpoint(folder: Path) -> None:
    config = transformers.AutoConfig.for_model(
        "qwen2",
        vocab_size=151936,
        hidden_size=1536,
        intermediate_size=8960,
        num_hidden_layers=28,
        num_attention_heads=12,
        num_key_value_heads=2,
        max_position_embeddings=4096,
    )
    models: Any = transformers.AutoModelForTokenClassification
    models.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    shutil.copy(Path(__file__).parent.parent / "tests/fixtures/models/trl/tokenizer.json", folder)


@torch.inference_mode()
def time_pytorch(model: Any, tokens: list[int]) -> dict[str, float]:
    """The decoder alone, without the output layer that neither side needs."""
    ids = torch.tensor([tokens])
    start = time.perf_counter()
    cache = model(ids, use_cache=True).past_key_values
    cold = time.perf_counter() - start
    cache.crop(-EDITED)
    start = time.perf_counter()
    model(ids[:, -EDITED:], cache=cache)
    return {"cold_ms": cold * 1e3, "edit_ms": (time.perf_counter() - start) * 1e3}


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--random-1.5b", dest="folder", type=Path)
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    folder: Path | None = arguments.folder
    if folder and not (folder / "config.json").exists():
        write_random_checkpoint(folder)

    command = [arguments.binary, "models", "bench", "--edited", str(EDITED), "--model", str(folder or "starter")]
    ours = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert ours.stdin and ours.stdout
    source = folder or BACKBONE
    model = transformers.AutoModel.from_pretrained(source, revision=REVISION, dtype=torch.float32).eval()
    torch.manual_seed(0)
    times: dict[str, list[dict[str, float]]] = {"prmscope": [], "PyTorch": []}
    for _ in range(arguments.rounds + 1):
        tokens = torch.randint(100, 40_000, (TOKENS,)).tolist()
        time.sleep(0.3)  # PyTorch's threads spin for a while after a pass.
        print(json.dumps(tokens), file=ours.stdin, flush=True)
        times["prmscope"].append(json.loads(ours.stdout.readline()))
        times["PyTorch"].append(time_pytorch(model, tokens))

    for key in ("cold_ms", "edit_ms"):
        mine, theirs = (statistics.median(run[key] for run in runs[1:]) for runs in times.values())
        print(f"{key}: prmscope {mine:.0f}, PyTorch {theirs:.0f}, ratio {theirs / mine:.2f}")
    print(f"prmscope's peak memory: {peak_megabytes(ours.pid):.0f} MB")
    ours.communicate()


if __name__ == "__main__":
    main()
