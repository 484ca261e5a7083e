"""Check that the words which `explain` ranks highest move a score more than random words of their length.

    python bench/explanations.py target/release/prmscope
    python bench/explanations.py target/release/prmscope --run RUN --steps 30 --model MODEL

The top words are taken out together, which no pass of `explain` has tried. It also times `explain`.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import statistics
import subprocess
import time
from typing import Any

TOP, DRAWS = 3, 5
WORD = re.compile(rb"\\[A-Za-z]+|\d+(?:,\d{3})*(?:\.\d+)?|[A-Za-z]+")

# A part of the chain, 0 for the problem, and a range of its bytes.
Span = tuple[int, int, int]


def records(output: str) -> list[dict[str, Any]]:
    return [record for record in map(json.loads, output.splitlines()) if "prmscope" not in record]


def without(parts: list[bytes], spans: list[Span]) -> dict[str, Any]:
    left = list(parts)
    for part, start, end in sorted(spans, reverse=True):
        left[part] = left[part][:start] + left[part][end:].removeprefix(b" ")
    return {"problem": left[0].decode(), "steps": [step.decode() for step in left[1:]]}


def as_long(top: list[Span], pool: list[Span], generator: random.Random) -> list[Span]:
    """For each of the top spans one of the pool that is nearest to it in length. It may be that span itself."""
    pool, drawn = generator.sample(pool, len(pool)), []
    for _, start, end in top:
        gaps = [abs(high - low - (end - start)) for _, low, high in pool]
        drawn.append(pool.pop(gaps.index(min(gaps))))
    return drawn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--run", default="sample:word-problems")
    parser.add_argument("--model", default="starter")
    parser.add_argument("--steps", type=int, default=30)
    arguments = parser.parse_args()

    def prmscope(*words: str, given: str | None = None) -> str:
        command = [arguments.binary, *words]
        return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout

    model = ["--model", arguments.model]
    generator = random.Random(0)
    chains = [chain for chain in records(prmscope("convert", arguments.run)) if False in chain.get("labels", [])]
    one_per_problem = list({chain["problem"]: chain for chain in chains}.values())
    moves: dict[str, list[float]] = {"the top words": [], "random words": [], "random words of the step": []}
    seconds = []
    for chain in generator.sample(one_per_problem, min(arguments.steps, len(one_per_problem))):
        number = chain["labels"].index(False) + 1
        began = time.perf_counter()
        step = ["--chain", chain["id"], "--step", str(number)]
        found = json.loads(prmscope("explain", arguments.run, *step, *model, "--json"))
        seconds.append(time.perf_counter() - began)

        words = [span for span in found["spans"] if span["grain"] == "word" and span["effect"]]
        # Words that pull in opposite directions would cancel out.
        top = [(span["part"], *span["bytes"]) for span in words if span["effect"] * words[0]["effect"] > 0][:TOP]
        parts = [text.encode() for text in [chain["problem"], *chain["steps"][:number]]]
        anywhere = [(part, *word.span()) for part, text in enumerate(parts) for word in WORD.finditer(text)]
        own = [span for span in anywhere if span[0] == number]
        if not top or len(own) < len(top):
            continue
        cuts = [top] + [as_long(top, pool, generator) for pool in (anywhere, own) for _ in range(DRAWS)]
        variants = "".join(json.dumps(without(parts, spans)) + "\n" for spans in cuts)
        scored = records(prmscope("score", "-", "--name", "live", *model, given=variants))
        moved = [abs(found["score"] - record["scores"]["live"][-1]) for record in scored]
        for values, some in zip(moves.values(), (moved[:1], moved[1 : 1 + DRAWS], moved[1 + DRAWS :]), strict=True):
            values.append(statistics.mean(some))

    best = moves["the top words"]
    print(f"{len(best)} wrong steps, each of another problem; explain took a median {statistics.median(seconds):.1f} s")
    for name, values in moves.items():
        wins = sum(top > other for top, other in zip(best, values, strict=True))
        against = "" if values is best else f"; less than the top words on {wins} of {len(best)}"
        print(f"removing {name} moved the score by a mean {statistics.mean(values):.3f}{against}")


if __name__ == "__main__":
    main()
