"""Follow the manual through the UI: type its <kbd>keys</kbd>, and wait for the “quotations” that it promises."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator

from terminal import Terminal

COLUMNS, ROWS = 100, 28
MOVE = re.compile(r"<kbd>.*?</kbd>|“.*?”", re.S)
NAMED_KEYS = {
    "Enter": "\r",
    "Esc": "\x1b",
    "Tab": "\t",
    "Space": " ",
    "Backspace": "\x7f",
    "↑": "\x1b[A",
    "↓": "\x1b[B",
    "→": "\x1b[C",
    "←": "\x1b[D",
}
FRAMES = str.maketrans("│┃▐", "   ")
# Long enough for an unoptimised build to explain a step.
PATIENCE_SECONDS = 300


class Walk:
    def __init__(self, command: list[str]) -> None:
        self.terminal = Terminal(command, COLUMNS, ROWS)
        try:
            self.terminal.wait("───")
        except OSError:
            self.close()
            raise

    def text(self) -> str:
        """The screen as one line, without the frames that would part a wrapped sentence."""
        return " ".join(" ".join(self.terminal.screen.display).translate(FRAMES).split())

    def expect(self, quotation: str) -> None:
        pattern = ".*".join(re.escape(part) for part in " ".join(quotation.split()).split("…"))
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not re.search(pattern, self.text()):
            if time.monotonic() > deadline:
                raise TimeoutError("not on this screen:\n" + "\n".join(self.terminal.screen.display))
            self.terminal.frames(0.05, patience=1)

    def strokes(self, move: str) -> Iterator[None]:
        """Yields once each key, or each word of a text, has been drawn."""
        if move.startswith("“"):
            self.expect(move.strip("“”"))
            return
        keys = " ".join(move.removeprefix("<kbd>").removesuffix("</kbd>").split())
        for stroke in [NAMED_KEYS[keys]] if keys in NAMED_KEYS else re.findall(r"\S+ ?", keys):
            self.terminal.press(stroke)
            self.terminal.frames(0.05, patience=1)
            yield

    def follow(self, move: str) -> None:
        for _ in self.strokes(move):
            pass

    def close(self) -> None:
        self.terminal.close()
