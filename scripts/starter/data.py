"""Choose the starter's training chains. Usage: data.py DATA_FOLDER OUT_FOLDER

DATA_FOLDER holds gsm8k/train.jsonl and the two files of training/. A pass of the backbone is dear, so every faulty
chain of a problem is kept, but only one other.
"""

from __future__ import annotations

import argparse
import hashlib
import json
from pathlib import Path
from typing import Any

Record = dict[str, Any]


def read(path: Path) -> list[Record]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def write(path: Path, records: list[Record]) -> None:
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")


def chosen(chains: list[Record], problems: int) -> list[Record]:
    by_problem: dict[str, list[Record]] = {}
    for chain in chains:
        by_problem.setdefault(chain["problem"], []).append(chain)
    kept = []
    for number, own in enumerate(list(by_problem.values())[:problems]):
        others = [chain for chain in own if False not in chain["labels"]]
        kept += [chain for chain in own if False in chain["labels"]]
        if others:
            # In turn, so that every generator has its share.
            kept.append(others[number % len(others)])
    labelled = [chain for chain in kept if any(label is not None for label in chain["labels"])]
    return [{key: chain[key] for key in ("id", "problem", "steps", "labels")} for chain in labelled]


def fingerprint(problem: str) -> str:
    """Of its ASCII letters and digits alone, so that another spacing or quote mark is the same problem."""
    plain = "".join(character for character in problem if character.isascii() and character.isalnum()).lower()
    return hashlib.sha256(plain.encode()).hexdigest()[:12]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--long", type=int, default=328, help="problems with long solutions")
    parser.add_argument("--short", type=int, default=450, help="problems with short solutions by models")
    parser.add_argument("--human", type=int, default=400, help="problems of GSM8K's training set")
    arguments = parser.parse_args()
    runs = {
        "long": chosen(read(arguments.data / "training/qwen-scored-chains.jsonl"), arguments.long),
        "short": chosen(read(arguments.data / "training/gsm8k-model-solutions.jsonl"), arguments.short),
        "human": read(arguments.data / "gsm8k/train.jsonl")[: arguments.human],
    }
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name, records in runs.items():
        write(arguments.out / f"{name}.jsonl", records)
    problems = {record.get("problem") or record["question"] for records in runs.values() for record in records}
    (arguments.out / "problems.txt").write_text("".join(sorted(fingerprint(problem) + "\n" for problem in problems)))


if __name__ == "__main__":
    main()
