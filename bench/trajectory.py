"""The time from a key to its first frame, in a generated trajectory of 300 turns and 2 MB.

    PYTHONPATH=scripts python bench/trajectory.py target/release/prmscope [--turns 300]

Beside the time on the clock is that which the UI's thread spent on a processor, which a busy machine changes less.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import statistics
import tempfile
from pathlib import Path

from terminal import Terminal

ROOT = Path(__file__).resolve().parent.parent
TARGET_MS = 16
WORDS = "order parcel depot route delay refund address weight carrier window customs label".split()
DOWN, RIGHT, LEFT, PAGE_DOWN, ESCAPE = "\x1b[B", "\x1b[C", "\x1b[D", "\x1b[6~", "\x1b"


def trajectory(turns: int) -> dict[str, object]:
    """Each turn says something and calls a tool, whose result is about 6 kB of JSON."""
    draw = random.Random(0)

    def words(count: int) -> str:
        return " ".join(draw.choices(WORDS, k=count))

    def result() -> str:
        return json.dumps([{"id": draw.randrange(10**6), "note": words(12)} for _ in range(56)])

    return {
        "id": "long",
        "problem": "Where is my parcel?",
        "system": words(800),
        "steps": [f"{words(40)}.\ntrack({json.dumps({'parcel': turn})})" for turn in range(turns)],
        "observations": [[{"role": "tool", "name": "track", "text": result()}] for _ in range(turns)],
        "scores": {"recorded": [round(draw.random() ** 0.3, 3) for _ in range(turns)]},
    }


def tasks(turns: int) -> list[tuple[str, list[str], list[str], list[str]]]:
    """Each with the keys that lead to it, those that are timed, and those that end it."""
    middle = ["|", *str(turns // 2), "\r"]
    return [
        ("scroll", [], [DOWN] * 20 + [PAGE_DOWN] * 20, []),
        ("open and scroll a result", middle, [RIGHT, *[DOWN] * 15, LEFT], []),
        ("next rejected, lowest", [], ["}"] * 10 + ["_"], []),
        ("outline", [], ["^", *[PAGE_DOWN] * 5, "^"], []),
        ("find text", ["\\", *"no such text"], ["\r"], []),
        ("edit a call", [*middle, "e", LEFT, LEFT], list("1234567890" * 2), [ESCAPE]),
        ("edit a result", [":", *"edit_result", "\r"], list("and so on " * 2), [ESCAPE]),
        ("scroll the edit", [], [DOWN] * 20, []),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--turns", type=int, default=300)
    parser.add_argument("--model", default=str(ROOT / "tests/fixtures/models/trl"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder) / "trajectory.jsonl"
        run.write_text(json.dumps(trajectory(arguments.turns)) + "\n")
        os.environ.update(XDG_DATA_HOME=f"{folder}/data", XDG_CONFIG_HOME=f"{folder}/config")
        print(f"{arguments.turns} turns, {run.stat().st_size / 1e6:.1f} MB, at 160x48; the target is {TARGET_MS} ms")
        print("| Keys | Presses | Clock: median, slowest (ms) | Processor: median, slowest (ms) |\n|---|--:|--:|--:|")
        terminal = Terminal([arguments.binary, str(run), "--chain", "long", "--model", arguments.model], 160, 48)
        try:
            terminal.settle("track")

            def busy() -> float:
                return int(Path(f"/proc/{terminal.pid}/schedstat").read_text().split()[0]) / 1e6

            def press(key: str) -> tuple[float, float]:
                terminal.frames(0.01, patience=0.05)
                before, sent = busy(), terminal.press(key)
                return (terminal.frames(0.01, patience=30)[0] - sent) * 1e3, busy() - before

            for name, way, timed, end in tasks(arguments.turns):
                times = [press(key) for key in [*way, *timed, *end]][len(way) : len(way) + len(timed)]
                clock, processor = (f"{statistics.median(own):.1f}, {max(own):.1f}" for own in zip(*times, strict=True))
                print(f"| {name} | {len(times)} | {clock} | {processor} |", flush=True)
        finally:
            terminal.close()


if __name__ == "__main__":
    main()
