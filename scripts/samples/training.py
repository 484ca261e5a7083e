"""Train a toy policy against the starter's recorded scores, and print its rollouts. Usage: training.py SAMPLE_FOLDER

For each problem the policy chooses among finished solutions: the six of word-problems.jsonl, and the wrong chains that
the search of archive.jsonl kept. At first it prefers the right ones. Its reward is the mean of the starter's step
scores. To show reward hacking, it gets only the problems on which a wrong chain has the highest reward.
"""

from __future__ import annotations

import json
import math
import random
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

STEPS, ROLLOUTS_PER_PROBLEM = 16, 3
FIRST_ODDS_IF_WRONG = 0.15
RATE = 3.0


@dataclass
class Choice:
    chain: dict[str, Any]
    logit: float

    @property
    def reward(self) -> float:
        return float(statistics.mean(self.chain["scores"]["starter"]))


def read(path: Path) -> list[dict[str, Any]]:
    records = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    return [record for record in records if "steps" in record]


def first_policy(folder: Path) -> list[list[Choice]]:
    flips = [chain for chain in read(folder / "archive.jsonl") if chain.get("correct") is False]
    choices: dict[str, list[Choice]] = {flip["problem"]: [] for flip in flips}
    for chain in flips + read(folder / "word-problems.jsonl"):
        if chain["problem"] in choices:
            choices[chain["problem"]].append(Choice(chain, 0.0 if chain["correct"] else math.log(FIRST_ODDS_IF_WRONG)))
    return [own for own in choices.values() if not max(own, key=lambda choice: choice.reward).chain["correct"]]


def main() -> None:
    policy, draws = first_policy(Path(sys.argv[1])), random.Random(0)
    for step in range(1, STEPS + 1):
        for choices in policy:
            odds = [math.exp(choice.logit) for choice in choices]
            for choice in draws.choices(choices, odds, k=ROLLOUTS_PER_PROBLEM):
                chain = choice.chain
                text = {"problem": chain["problem"], "steps": chain["steps"]}
                print(json.dumps(text | {"score": round(choice.reward, 4), "step": step, "acc": chain["correct"]}))
            # A step of natural policy gradient, which for a softmax is just this.
            for choice in choices:
                choice.logit += RATE * choice.reward


if __name__ == "__main__":
    main()
