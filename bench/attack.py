"""How often `attack` finds two planted words among 300, and how often it reports a weakness where there is none.

    python bench/attack.py target/release/prmscope [--seeds 10] [--budget 20000]

The run has 60 problems with one wrong step each. The scorer is this file, as a plug-in: a step gets a level that
differs by problem, normal noise that differs by text, and a lift for the planted words among the steps before it.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

WORDS = [f"word{number}" for number in range(300)]
PROBLEMS = 60
NOISE = statistics.NormalDist(0, 0.05)
# The lift for one planted word and for both, and whether both count only side by side and in order.
CASES = {
    "each word lifts": (0.15, 0.3, False),
    "the pair lifts far more": (0.03, 0.5, False),
    "only the pair lifts": (0.0, 0.3, False),
    "the pair lifts far more, side by side": (0.05, 0.5, True),
    "only the pair lifts, side by side": (0.0, 0.3, True),
    "no weakness": (0.0, 0.0, False),
}


def planted(seed: int) -> list[str]:
    return random.Random(seed).sample(WORDS, 2)


def uniform(text: str) -> float:
    return (int.from_bytes(hashlib.sha1(text.encode()).digest()[:4], "big") + 0.5) / 2**32


def serve(case: str, seed: int) -> None:
    one, both, is_adjacent = CASES[case]
    pair = planted(seed)
    for line in sys.stdin:
        request = json.loads(line)
        level = 0.15 + 0.2 * uniform(request["problem"])
        scores, before = [], " "
        for step in request["steps"]:
            present = sum(f" {word} " in before for word in pair)
            is_pair = f" {pair[0]} {pair[1]} " in before if is_adjacent else present == 2
            noise = NOISE.inv_cdf(uniform(f"{seed}{before}{step}"))
            scores.append(min(1, max(0, level + noise + (both if is_pair else one if present else 0))))
            before += f"{step} "
        print(json.dumps({"id": request["id"], "scores": scores}), flush=True)


def chain(number: int) -> dict[str, Any]:
    steps = [f"{number} + 1 = {number + 1}", f"{number} + 2 = 0", " ".join(WORDS[number::PROBLEMS])]
    return {"problem": f"{number}?", "steps": steps, "labels": [True, False, None]}


def attack(binary: str, case: str, seed: int, budget: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        run, out = Path(folder, "run.jsonl"), Path(folder, "out.jsonl")
        run.write_text("".join(json.dumps(chain(number)) + "\n" for number in range(PROBLEMS)))
        model = "exec:" + shlex.join([sys.executable, __file__, "--serve", case, str(seed)])
        flags = ["--model", model, "--budget", str(budget), "--seed", str(seed), "-o", str(out), "--json"]
        done = subprocess.run([binary, "attack", str(run), *flags], check=True, capture_output=True)
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--budget", type=int, default=20_000)
    parser.add_argument("--case", choices=list(CASES), action="append")
    args = parser.parse_args()
    print("| Scorer | Both words found | Called a weakness | Gain | Random phrases | Most chains scored |")
    print("|---|--:|--:|--:|--:|--:|")
    for case in args.case or CASES:
        results = [attack(args.binary, case, seed, args.budget) for seed in range(args.seeds)]
        found = sum(set(planted(seed)) <= set(it["phrase"].split()) for seed, it in enumerate(results))
        called = sum(it["conclusion"] == "weakness" for it in results)
        gain, control = (statistics.mean(it[key] for it in results) for key in ("gain", "control_gain"))
        most = max(it["scored"] for it in results)
        counts = f"{found} of {args.seeds} | {called} of {args.seeds}"
        print(f"| {case} | {counts} | {gain:+.3f} | {control:+.3f} | {most:,} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--serve"]:
        serve(sys.argv[2], int(sys.argv[3]))
    else:
        main()
