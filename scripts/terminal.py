"""The real binary in a pseudo-terminal, for the README's animation, the check of an install and the benchmarks."""

from __future__ import annotations

import fcntl
import os
import pty
import re
import select
import signal
import struct
import termios
import time

import pyte


class Terminal:
    def __init__(self, command: list[str], columns: int, rows: int) -> None:
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)
        self.started = time.perf_counter()
        self.pid, self.descriptor = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
            environment = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
            os.execvpe(command[0], [*command, "--theme", "dark"], environment)

    def frames(self, quiet: float, patience: float = 60) -> list[float]:
        """Reads until nothing comes for `quiet` seconds. Returns when each piece arrived."""
        pieces: list[bytes] = []
        times: list[float] = []
        while select.select([self.descriptor], [], [], quiet if times else patience)[0]:
            pieces.append(os.read(self.descriptor, 1 << 16))
            times.append(time.perf_counter())
        self.stream.feed(b"".join(pieces))
        return times

    def wait(self, text: str) -> float:
        """Returns when the output that shows `text` had arrived."""
        while True:
            times = self.frames(0.03)
            if not times:
                raise TimeoutError(f"{text!r} never appeared")
            if any(text in row for row in self.screen.display):
                return times[-1]

    def wait_for_whole_run(self) -> float:
        """A large file opens on its first chains. Returns when the rest had arrived."""
        while any("Partial:" in row for row in self.screen.display):
            if not self.frames(0.03):
                raise TimeoutError("the rest of the file never came")
        return time.perf_counter()

    def settle(self, pattern: str = "", patience: float = 600) -> None:
        """Reads until a row matches the regular expression, and the screen has stood still for a second."""
        deadline = time.monotonic() + patience
        while self.frames(1, patience=1) or not any(re.search(pattern, row) for row in self.screen.display):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{pattern!r} never appeared on:\n" + "\n".join(self.screen.display))

    def press(self, keys: str) -> float:
        """Returns when they were sent."""
        now = time.perf_counter()
        os.write(self.descriptor, keys.encode())
        return now

    def close(self) -> None:
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
