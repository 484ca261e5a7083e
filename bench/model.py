"""Time prmscope, PyTorch and llama.cpp in turns, on the same checkpoint and the same tokens.

    PYTHONPATH=scripts python bench/model.py target/release/prmscope --model 1.7b
    PYTHONPATH=scripts python bench/model.py target/release/prmscope --model random-7b --sides int8

It also gives prmscope's peak memory, and the time of a first and a second start.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import checkpoints
import gguf_file
import torch
import transformers

TOKENS, EDITED = 400, 48
AVX2_ALONE = {"PRMSCOPE_NO_AVX512": "1", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
# The milliseconds to read some tokens from nothing, and then to read the last of them again.
Timer = Callable[[list[int]], tuple[float, float]]


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


class Prmscope:
    def __init__(self, binary: str, folder: Path, precision: str, cache: str) -> None:
        command = [binary, "models", "bench", "--edited", str(EDITED), "--model", str(folder), "--precision", precision]
        if not folder.name.startswith("random"):
            command += ["--family", "starter"]
        environment = os.environ | {"XDG_CACHE_HOME": cache}
        starts = []
        for _ in range(4):
            starts.append(milliseconds(lambda: subprocess.run(command, input="", env=environment, check=True)))
            os.sync()
        print(f"{precision}: first start {starts[0]:.0f} ms, later ones {statistics.median(starts[1:]):.0f} ms")
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)

    def __call__(self, tokens: list[int]) -> tuple[float, float]:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(f"{tokens}\n".encode())
        self.process.stdin.flush()
        times = json.loads(self.process.stdout.readline())
        return times["cold_ms"], times["edit_ms"]

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def pytorch(folder: Path) -> Timer:
    """The decoder alone, without the output layer that no side needs."""
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32).eval().requires_grad_(False)

    def timer(tokens: list[int]) -> tuple[float, float]:
        ids, cache = torch.tensor([tokens]), transformers.DynamicCache(config=model.config)
        with torch.inference_mode():
            cold = milliseconds(lambda: model(ids, cache=cache))
            cache.crop(-EDITED)
            return cold, milliseconds(lambda: model(ids[:, -EDITED:], cache=cache))

    return timer


def llama_cpp(folder: Path, file: Path, kind: str) -> Timer:
    """It computes logits for the last token alone, and may skip the rest of the last layer for the others."""
    from llama_cpp import Llama  # Built from source for this processor, which takes minutes.

    if not file.exists():
        gguf_file.write(gguf_file.load(str(folder)), file, kind)
    threads = os.cpu_count()
    model: Any = Llama(str(file), n_ctx=512, n_threads=threads, n_threads_batch=threads, verbose=False)

    def timer(tokens: list[int]) -> tuple[float, float]:
        model.reset()
        cold = milliseconds(lambda: model.eval(tokens))
        model.n_tokens -= EDITED
        return cold, milliseconds(lambda: model.eval(tokens[-EDITED:]))

    return timer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--model", choices=[*checkpoints.REAL, *checkpoints.RANDOM], default="135m")
    parser.add_argument("--sides", default="fast,int8,PyTorch,F16,Q8_0", help="the last two are llama.cpp")
    parser.add_argument("--avx2", action="store_true", help="ask prmscope and PyTorch to use nothing newer")
    parser.add_argument("--work", type=Path, default=Path("target/bench"), help="where converted weights are kept")
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    if arguments.avx2:
        os.environ.update(AVX2_ALONE)
    arguments.work.mkdir(parents=True, exist_ok=True)
    folder = checkpoints.folder_of(arguments.model, arguments.work)

    with tempfile.TemporaryDirectory(dir=arguments.work.resolve()) as cache:
        timers: dict[str, Timer] = {}
        for side in arguments.sides.split(","):
            if side in ("fast", "int8"):
                timers[side] = Prmscope(arguments.binary, folder, side, cache)
            elif side == "PyTorch":
                timers[side] = pytorch(folder)
            else:
                timers[side] = llama_cpp(folder, arguments.work / f"{arguments.model}-{side}.gguf", side)
        print(f"PyTorch {torch.__version__} with {torch.backends.cpu.get_cpu_capability()}")
        random.seed(0)
        times: dict[str, list[tuple[float, float]]] = {side: [] for side in timers}
        for _ in range(arguments.rounds + 1):
            tokens = [random.randrange(100, 40_000) for _ in range(TOKENS)]
            for side, timer in timers.items():
                time.sleep(0.2)  # Threads spin for a while after a pass.
                times[side].append(timer(tokens))

        first = next(iter(times))
        for side, timer in timers.items():
            line = f"{side:8}"
            for index, name in enumerate(("cold", "edit")):
                own, base = ([pair[index] for pair in times[key][1:]] for key in (side, first))
                ratio = statistics.median(left / right for left, right in zip(own, base, strict=True))
                line += f"  {name} {statistics.median(own):7.0f} ms, {ratio:.2f} of {first}"
            if isinstance(timer, Prmscope):
                line += f"  peak {timer.peak_megabytes():.0f} MB"
                timer.process.communicate()
            print(line)


if __name__ == "__main__":
    main()
