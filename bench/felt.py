"""The wait that a user feels: from the last key to the edited step's new score on the screen.

    PYTHONPATH=scripts python bench/felt.py BINARY [BINARY ...] [--model MODEL] [--trials N]

It types at the end of the fourth of eight steps, in a pseudo-terminal, and every trial makes a text that the model
has not seen. The binaries take turns, so that a busy machine slows them alike.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import select
import statistics
import tempfile
import time
from pathlib import Path

from terminal import Terminal

PROBLEM = "A baker makes 12 trays of 8 rolls, sells three quarters of them at $2 each and the rest at half price. What does she earn?"
STEPS = [
    "First find how many rolls there are. With 12 trays of 8 rolls each, that is 12 * 8 = 96 rolls.",
    "Three quarters of the rolls are sold at the full price, which is 96 * 3 / 4 = 72 rolls.",
    "Those 72 rolls sell for $2 each, so they bring in 72 * 2 = 144 dollars.",
    "The rolls that are left over after that number 96 - 72 = 24.",
    "Half of the full price is 2 / 2 = 1 dollar for each of the remaining rolls.",
    "So the remaining rolls bring in 24 * 1 = 24 dollars.",
    "Adding the two amounts gives 144 + 24 = 168 dollars for the whole day.",
    "Therefore the baker earns 168 dollars.",
]
EDITED = 4
# How many keys are timed together, and the seconds between them.
TYPING = {"one key": (1, 0.0), "8 keys, 120 ms apart": (8, 0.12), "8 keys, 30 ms apart": (8, 0.03)}
# The edited step's row, as far as the score that stands before its text.
SCORED_ROW = re.compile(rf"▸ +{EDITED} \W+\d\.\d\d ")


class Typist:
    def __init__(self, command: list[str]) -> None:
        self.terminal = Terminal(command, 160, 48)
        self.terminal.wait(" ms")
        self.rest()
        self.terminal.press("g" + "j" * (EDITED - 1) + "e")
        self.terminal.wait("Esc done")

    def is_busy(self) -> bool:
        return any("scoring…" in row for row in self.terminal.screen.display)

    def rest(self) -> None:
        self.terminal.frames(0.1, patience=0.1)
        while self.is_busy():
            if not self.terminal.frames(0.1):
                raise TimeoutError("the model never finished")

    def shows_score_of(self, ending: str) -> bool:
        """A score is only ever shown for the text beside it."""
        return any(ending in row and SCORED_ROW.search(row) for row in self.terminal.screen.display)

    def listen(self, seconds: float) -> list[tuple[float, bytes]]:
        """Only collects, as drawing the screen here would take the processor from the model."""
        pieces, deadline = [], time.perf_counter() + seconds
        while (left := deadline - time.perf_counter()) > 0:
            if select.select([self.terminal.descriptor], [], [], left)[0]:
                pieces.append((time.perf_counter(), os.read(self.terminal.descriptor, 1 << 16)))
        return pieces

    def trial(self, ending: str, keys: int, gap: float) -> float:
        """Types `ending`, the last `keys` of it one by one, and returns the wait in milliseconds."""
        self.terminal.press(ending[:-keys])
        self.rest()
        pieces = []
        for key in ending[-keys:-1]:
            self.terminal.press(key)
            pieces += self.listen(gap)
        sent = self.terminal.press(ending[-1])
        shown = None
        while shown is None or self.is_busy():
            if time.perf_counter() > sent + 120:
                raise TimeoutError("\n".join(["no score came:", *self.terminal.screen.display]))
            pieces += self.listen(1)
            for arrived, piece in pieces:
                self.terminal.stream.feed(piece)
                # Half a frame may have the new text beside the old score.
                shown = (shown or arrived) if self.shows_score_of(ending) else None
            pieces = []
        self.terminal.press("\x7f" * len(ending))
        self.rest()
        return (shown - sent) * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binaries", nargs="+", metavar="BINARY")
    parser.add_argument("--model", default="starter")
    parser.add_argument("--trials", type=int, default=15)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "rolls.jsonl")
        run.write_text('{"prmscope": 1}\n' + json.dumps({"id": "rolls", "problem": PROBLEM, "steps": STEPS}) + "\n")
        os.environ.update(XDG_DATA_HOME=folder, XDG_CONFIG_HOME=folder)
        flags = [str(run), "--chain", "rolls", "--model", arguments.model]
        typists: dict[str, Typist] = {}
        try:
            for binary in arguments.binaries:
                typists[binary] = Typist([binary, *flags])
            for kind, (name, (keys, gap)) in enumerate(TYPING.items()):
                waits: dict[str, list[float]] = {binary: [] for binary in typists}
                for trial in range(arguments.trials):
                    for binary, typist in typists.items():
                        waits[binary].append(typist.trial(f" {kind}{trial:02} of them", keys, gap))
                for binary, times in waits.items():
                    spread = f"({min(times):.0f} to {max(times):.0f})"
                    print(f"{name:22} median {statistics.median(times):6.1f} ms {spread:14} {binary}", flush=True)
        finally:
            for typist in typists.values():
                typist.terminal.close()


if __name__ == "__main__":
    main()
