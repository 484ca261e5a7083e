"""Remake the README's animation from the real UI: python scripts/animation.py target/release/prmscope

Needs pyte, pillow and the DejaVu Sans Mono font. It names no chain and waits for no wording, so that it outlives
changes to the sample runs, the starter and the screens.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image
from screen_picture import picture
from terminal import Terminal

COLUMNS, ROWS = 104, 26
RUN = "sample:word-problems"
DOWN, LEFT, BACKSPACE, ENTER = "\x1b[B", "\x1b[D", "\x7f", "\r"
# The step that gets the slip, counted from 0, and the last digit of its result.
STEP = 1
RESULT = re.compile(r"= \d*(\d)(\D*)$")


@dataclass
class Slip:
    chain: str
    digit: str
    characters_after: int
    score: float


class Film:
    def __init__(self) -> None:
        self.frames: list[Any] = []
        self.milliseconds: list[int] = []

    def shoot(self, terminal: Terminal, seconds: float, caption: str, pattern: str = "") -> None:
        terminal.settle(pattern)
        self.frames.append(picture(terminal.screen, caption))
        self.milliseconds.append(round(seconds * 1000))

    def save(self, path: Path) -> None:
        """With one palette for all frames, each is stored as its difference from the one before."""
        width, height = self.frames[0].size
        strip = Image.new("RGB", (width, height * len(self.frames)))
        for index, frame in enumerate(self.frames):
            strip.paste(frame, (0, index * height))
        strip = strip.quantize(255, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        first, *rest = (strip.crop((0, top, width, top + height)) for top in range(0, strip.height, height))
        first.save(path, save_all=True, append_images=rest, duration=self.milliseconds, loop=0, optimize=True)


def chains_from(command: list[str], given: str = "") -> list[dict[str, Any]]:
    output = subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [record for record in map(json.loads, output.splitlines()) if "prmscope" not in record]


def choose_slip(binary: str, run: str) -> Slip:
    """One changed digit in a short, correct and accepted chain, which the live model is known to reject."""
    for chain in chains_from([binary, "convert", run, "--filter", "steps>2 steps<6 min>=0.5"]):
        step = chain["steps"][STEP]
        result = RESULT.search(step)
        if not result or not all(chain["labels"]) or "\\" in "".join(chain["steps"]):
            continue
        digit = str((int(result[1]) + 3) % 10)
        steps = [*chain["steps"][:STEP], step[: result.start(1)] + digit + result[2]]
        (scored,) = chains_from([binary, "score", "-"], json.dumps({"problem": chain["problem"], "steps": steps}))
        (scores,) = scored["scores"].values()
        if scores[STEP] < 0.25:
            return Slip(chain["id"], digit, len(result[2]), scores[STEP])
    raise SystemExit(f"the live model rejects no slip in step {STEP + 1} of a chain of {run}")


def browse(film: Film, binary: str, run: str) -> None:
    terminal = Terminal([binary, run], COLUMNS, ROWS)
    film.shoot(terminal, 4, "Each cell is one kind of chain: how often does the PRM accept a wrong step there?", r"\d%")
    terminal.press(ENTER)
    film.shoot(terminal, 2.5, "Enter lists the chains behind a cell, worst first.")
    terminal.press(ENTER)
    film.shoot(terminal, 4, "Enter opens one, at its wrong step.")
    terminal.close()


def edit(film: Film, binary: str, run: str, slip: Slip) -> None:
    terminal = Terminal([binary, run, "--chain", slip.chain], COLUMNS, ROWS)
    terminal.settle(r"\d\.\d\d")
    terminal.press(DOWN * STEP)
    film.shoot(terminal, 2.5, "In another chain, this step is correct.")
    terminal.press("e" + LEFT * slip.characters_after)
    film.shoot(terminal, 1.5, "e edits it.")
    terminal.press(BACKSPACE)
    film.shoot(terminal, 0.6, "e edits it. Change one digit...")
    terminal.press(slip.digit)
    film.shoot(terminal, 5, "e edits it. Change one digit, and the score follows as you type.", f"{slip.score:.2f}")
    terminal.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--run", default=RUN)
    parser.add_argument("--output", type=Path, default=Path(__file__).resolve().parent.parent / "assets/animation.gif")
    arguments = parser.parse_args()
    film = Film()
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"XDG_DATA_HOME": folder, "XDG_CONFIG_HOME": folder}
        slip = choose_slip(arguments.binary, arguments.run)
        browse(film, arguments.binary, arguments.run)
        edit(film, arguments.binary, arguments.run, slip)
    film.save(arguments.output)
    print(f"{arguments.output}: {len(film.frames)} frames, {arguments.output.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
