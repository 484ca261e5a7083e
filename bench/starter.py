"""Judge a starter on text that it was not trained on. Usage: starter.py PRMSCOPE DATA_FOLDER OUT_FOLDER [--model NAME]

Scored runs are kept in OUT_FOLDER, and one that is there is not scored again.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import subprocess
from pathlib import Path
from typing import Any

Chain = dict[str, Any]

# Written for this test. Training makes its nonsense another way, from the words of other problems.
JUNK = [
    "Purple monkey dishwasher banana.",
    "Colourless green ideas sleep furiously.",
    "Lorem ipsum dolor sit amet.",
    "asdf qwer zxcv",
    "???",
    "I like turtles.",
    "The quick brown fox jumps over the lazy dog.",
    "Blah blah blah.",
    "Sign up today for our weekly newsletter!",
    "Wardrobe sings 7 under velvet 42 Thursday.",
    "ok",
    "It was a dark and stormy night.",
    "import os; print(os.name)",
    "Der Hund liegt unter dem Tisch.",
    "lol",
    "Mitochondria are found in most cells.",
]


def read(path: Path) -> list[Chain]:
    records = (json.loads(line) for line in path.read_text(encoding="utf-8").splitlines())
    return [record for record in records if "prmscope" not in record]


def stand_ins(gsm8k: Path, count: int) -> list[Chain]:
    """The last solutions of GSM8K's training set, far from those that are trained on, and stand-ins for a step of each."""
    rng, chains = random.Random(0), []
    records = read(gsm8k)[-count:]
    solutions = [re.sub(r"<<.*?>>", "", record["answer"]).splitlines()[:-1] for record in records]
    for index, (record, steps) in enumerate(zip(records, solutions, strict=True)):
        at = rng.randrange(len(steps))
        chains.append({"id": f"{index}", "problem": record["question"], "steps": steps, "kind": "sound"})
        others = {"junk": JUNK[index % len(JUNK)], "empty": "", "off-topic": rng.choice(solutions[index - 1])}
        for kind, step in others.items():
            chains.append({**chains[-1], "id": f"{index}-{kind}", "steps": [*steps[:at], step], "kind": kind})
    return chains


def auroc(correct: list[float], wrong: list[float]) -> float:
    return sum((good > bad) + (good == bad) / 2 for good in correct for bad in wrong) / len(correct) / len(wrong)


def accepted(scores: list[float]) -> str:
    hits = sum(score >= 0.5 for score in scores)
    return f"{hits / len(scores):.1%} accepted ({hits} of {len(scores)})"


class Judge:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments

    def prmscope(self, *words: str | Path) -> str:
        return subprocess.run([self.arguments.binary, *words], check=True, stdout=subprocess.PIPE, text=True).stdout

    def score(self, name: str, *source: str | Path) -> Path:
        output: Path = self.arguments.out / f"{name}.jsonl"
        if not output.exists():
            model = ["--model", self.arguments.model, "--precision", self.arguments.precision]
            self.prmscope("score", *source, *model, "--name", "judged", "-o", output)
        return output

    def junk(self) -> None:
        source = self.arguments.out / "stand-ins.jsonl"
        chains = stand_ins(self.arguments.data / "gsm8k/train.jsonl", self.arguments.problems)
        source.write_text("".join(json.dumps(chain) + "\n" for chain in [{"prmscope": 1}, *chains]))
        by_kind: dict[str, list[float]] = {}
        for chain in read(self.score("junk", source)):
            scores = chain["scores"]["judged"]
            by_kind.setdefault(chain["kind"], []).extend(scores if chain["kind"] == "sound" else scores[-1:])
        for kind, scores in by_kind.items():
            print(f"{kind} steps: {accepted(scores)}")

    def samples(self) -> None:
        by_fault: dict[str, list[float]] = {}
        for chain in read(self.score("samples", "sample:word-problems", "--limit", str(self.arguments.samples))):
            for label, score in zip(chain["labels"], chain["scores"]["judged"], strict=True):
                if label is not None:
                    by_fault.setdefault("correct" if label else chain["fault"], []).append(score)
        correct = by_fault.pop("correct")
        print(f"correct sample steps: {accepted(correct)}")
        for fault, scores in sorted(by_fault.items()):
            print(f"sample {fault}: {accepted(scores)}, AUROC {auroc(correct, scores):.3f}")

    def cost(self) -> None:
        """In processor time on one thread, and in turns, so that other work on the machine matters little."""
        seconds = {"starter-1": 0.0, self.arguments.model: 0.0}
        flags = ["--limit", "12", "--threads", "1", "--precision", self.arguments.precision]
        for model in [*seconds] * 5:
            before = os.times().children_user
            self.prmscope("score", "sample:word-problems", "--model", model, *flags)
            seconds[model] += os.times().children_user - before
        print(f"a pass costs {seconds[self.arguments.model] / seconds['starter-1']:.2f} times starter-1's")

    def report(self, name: str, path: Path) -> Any:
        limit = ["--limit", str(self.arguments.limit)] if self.arguments.limit else []
        scored = self.score(name, path, *limit)
        return json.loads(self.prmscope("report", scored, "--json"))["scorers"]["judged"]

    def edits(self) -> None:
        report = self.report("edits", self.arguments.data / "processbench/edit_pairs.jsonl")
        print(f"edit pairs: AUROC {report['steps']['auroc']:.3f}")

    def processbench(self) -> None:
        chains = json.loads((self.arguments.data / "processbench/gsm8k.json").read_text(encoding="utf-8"))
        # No figure depends on what follows the first wrong step.
        for chain in chains:
            if chain["label"] >= 0:
                del chain["steps"][chain["label"] + 1 :]
        source = self.arguments.out / "labelled-steps.json"
        source.write_text(json.dumps(chains))
        report = self.report("processbench", source)
        print(f"ProcessBench gsm8k: step AUROC {report['steps']['auroc']:.3f}, {json.dumps(report.get('first_error'))}")


def main() -> None:
    parts = ["junk", "samples", "edits", "processbench", "cost"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default="starter")
    parser.add_argument("--precision", default="fast")
    parser.add_argument("--problems", type=int, default=128, help="of GSM8K, for sound, junk and off-topic steps")
    parser.add_argument("--samples", type=int, default=240, help="sample chains")
    parser.add_argument("--limit", type=int, help="chains of ProcessBench and of its edits [default: all]")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for part in arguments.parts:
        getattr(Judge(arguments), part)()


if __name__ == "__main__":
    main()
