"""Run the commands of the manual, and check its links.

    python scripts/check_manual.py target/release/prmscope --public processbench.parquet [PAGE...]

Each page runs in a folder of its own, where the sample run stands in for `run.jsonl` and its like. In a page:

- A `prmscope` line of an `sh` block must succeed, or exit with 1 if its comment says "exits 1". The UI must draw.
- One that needs a server, a checkpoint or other data is only parsed. So is one that takes minutes, without --slow.
- Each line of a `text` block straight after an `sh` block must be in its output, where … stands for anything.
- A block after a sentence that ends in "`NAME.EXT`:" is written to that file.
- After a command that opens the UI, each <kbd>key or text</kbd> is typed, and each “quotation” must come on screen.
"""

from __future__ import annotations

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from walk import MOVE, Walk

ROOT = Path(__file__).resolve().parent.parent
PUBLIC = "processbench.parquet"
BLOCK = re.compile(r"(?:`(?P<file>[\w-]+\.\w+)`:\n\n)?^```(?P<language>\w+)\n(?P<body>.*?)^```\n", re.M | re.S)
STAND_INS = ("run.jsonl", "old.jsonl", "new.jsonl", "newer.jsonl")
SLOW = ("perturb", "train", "repair", "search", "attack")
# Their values, and plain arguments that look like paths, must exist already. Any other flag's value may be an output.
INPUT_FLAGS = ("--against", "--attack", "--judge-prompt", "--run")
GATE_FAILED = re.compile(r"cases? failed|--fail-if")


class Failure(Exception):
    pass


class Page:
    def __init__(self, binary: str, is_slow_allowed: bool) -> None:
        self.binary, self.is_slow_allowed = binary, is_slow_allowed
        self.subcommands = re.findall(r"^  ([a-z]+) ", self.call(["-h"]).stdout.split("Arguments:")[0], re.M)
        self.output: str | None = None
        self.walk: Walk | None = None

    def call(self, arguments: list[str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.binary, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def obstacle(self, arguments: list[str]) -> str | None:
        for flag, word in zip(["", *arguments], arguments, strict=False):
            if "://" in word:
                return "needs the network or a server"
            if flag == "--model" or word.startswith("exec:"):
                if not (word.startswith("starter") or Path(word.split()[-1]).exists()):
                    return "needs a model"
            elif flag in INPUT_FLAGS or not flag.startswith("-"):
                if re.fullmatch(r"[\w/-]+\.[a-z]+|[\w-]+/[\w/-]*", word) and not Path(word).exists():
                    return f"needs {word}"
        if arguments and arguments[0] in SLOW and not self.is_slow_allowed:
            return "slow"
        return None

    def leave_ui(self) -> None:
        if self.walk:
            self.walk.close()
        self.walk = None

    def draw(self, arguments: list[str]) -> None:
        try:
            self.walk = Walk([self.binary, *arguments])
        except OSError as error:
            raise Failure("the UI did not start") from error

    def follow(self, move: str) -> str:
        if not self.walk:
            return "parsed (the UI is not open)"
        try:
            self.walk.follow(move)
        except OSError as error:
            # The later keys would act on some other screen.
            self.leave_ui()
            raise Failure(error) from error
        return "followed"

    def run(self, line: str) -> str:
        """Returns what was done with the command."""
        self.leave_ui()
        _, *arguments = shlex.split(line, comments=True)
        if ">" in arguments:
            arguments = arguments[: arguments.index(">")]
        if obstacle := self.obstacle(arguments):
            self.output = None
            parsed = self.call([*arguments, "--help"])
            if parsed.returncode != 0:
                raise Failure(parsed.stderr)
            return f"parsed ({obstacle})"
        if not arguments or arguments[0] == "demo" or arguments[0] not in [*self.subcommands, "--version"]:
            self.draw(arguments)
            return "drawn"
        done = self.call(arguments)
        # Whether a gate holds depends on the scores, unless the page says that it does not.
        is_gate_shut = done.returncode == 1 and GATE_FAILED.search(done.stderr)
        if not (is_gate_shut or (done.returncode == 0 and "exits 1" not in line)):
            raise Failure(f"exit status {done.returncode}\n{done.stderr}")
        if self.output is not None:
            self.output += done.stdout + done.stderr
        return "ran"

    def compare(self, shown: str) -> str:
        if self.output is None:
            return "parsed (its command did not run)"
        printed = [" ".join(line.split()) for line in self.output.splitlines()]
        for line in shown.splitlines():
            pattern = ".*".join(re.escape(part) for part in " ".join(line.split()).split("…"))
            if not any(re.fullmatch(pattern, candidate) for candidate in printed):
                raise Failure(f"not printed: {line}")
        return "matched"

    def tasks(self, text: str) -> Iterator[tuple[Callable[[str], str], str]]:
        end_of_commands = end_of_block = 0
        for block in BLOCK.finditer(text):
            yield from ((self.follow, move) for move in MOVE.findall(text[end_of_block : block.start()]))
            end_of_block = block.end()
            if block["file"]:
                Path(block["file"]).write_text(block["body"])
            elif block["language"] == "sh":
                self.output, end_of_commands = "", block.end()
                lines = block["body"].replace("\\\n", " ").splitlines()
                yield from ((self.run, line) for line in lines if line.startswith("prmscope"))
            elif block["language"] == "text" and end_of_commands and is_caption(text[end_of_commands : block.start()]):
                yield self.compare, block["body"]
        yield from ((self.follow, move) for move in MOVE.findall(text[end_of_block:]))

    def check(self, text: str) -> Iterator[tuple[str, str]]:
        """Yields an outcome and its subject for each command, key and output shown."""
        for task, subject in self.tasks(text):
            try:
                yield task(subject), subject
            except Failure as failure:
                yield f"FAILED ({str(failure).strip()})", subject
        self.leave_ui()


def is_caption(between: str) -> bool:
    return "\n\n" not in between.strip() and "#" not in between


def broken_links(page: Path) -> Iterator[str]:
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", BLOCK.sub("", page.read_text())):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists():
            yield link
        elif anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            if anchor not in (re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings):
                yield link


def check_page(page: Path, binary: str, public: Path | None, is_slow_allowed: bool) -> Iterator[tuple[str, str]]:
    for link in broken_links(page):
        yield "FAILED (broken link)", link
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(XDG_DATA_HOME=f"{folder}/data", XDG_CONFIG_HOME=f"{folder}/config")
        runner = Page(binary, is_slow_allowed)
        for name in STAND_INS:
            runner.call(["convert", "sample:word-problems", "--limit", "40", "-o", name]).check_returncode()
        if public:
            shutil.copy(public, PUBLIC)
        yield from runner.check(page.read_text())
        os.chdir(ROOT)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("pages", type=Path, nargs="*", help="default: the README and all of docs/")
    parser.add_argument("--public", type=Path, help="the file that the tutorial downloads")
    parser.add_argument("--slow", action="store_true", help=f"also run {', '.join(SLOW)}")
    arguments = parser.parse_intermixed_args()
    binary, public = str(arguments.binary.resolve()), arguments.public and arguments.public.resolve()
    pages = [page.resolve() for page in arguments.pages] or [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    totals: Counter[str] = Counter()
    for page in pages:
        for outcome, subject in check_page(page, binary, public, arguments.slow):
            totals[outcome.split()[0]] += 1
            print(f"{page.name}: {outcome}: {' '.join(subject.split())[:110]}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in totals.most_common()))
    return 1 if totals["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
