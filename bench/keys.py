"""The time from each key of each screen to its first frame, on a generated run of 100,000 chains.

    PYTHONPATH=scripts python bench/keys.py target/release/prmscope FOLDER [--screen NAME] [--action NAME]

FOLDER keeps the run (about 250 MB) for the next time. The keys come from the UI's own table, so a new one is timed
too. The certificate is that of the sample archive, with the large run open beside it.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import select
import shutil
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from terminal import Terminal

ROOT = Path(__file__).resolve().parent.parent
TARGET_MS = 16
WORDS = "then so the total of each tax rate cost gives both sides apples left over after per hour we find".split()

NAMED_KEYS = {
    "enter": "\r",
    "esc": "\x1b",
    "tab": "\t",
    "backtab": "\x1b[Z",
    "space": " ",
    "up": "\x1b[A",
    "down": "\x1b[B",
    "right": "\x1b[C",
    "left": "\x1b[D",
    "home": "\x1b[H",
    "end": "\x1b[F",
    "pageup": "\x1b[5~",
    "pagedown": "\x1b[6~",
    "backspace": "\x7f",
    "f5": "\x1b[15~",
    "f9": "\x1b[20~",
}

# These end the program or hand the terminal to another.
UNTIMED = {"quit", "suspend", "external_editor", "external_typing"}

# What gives an action something to do, finishes it, or takes it back. `KEY` is the action's own key.
SCRIPTS = {
    "x_axis": "KEY g e n enter KEY s t e p enter",
    "y_axis": "KEY s p l enter KEY s t e p enter",
    "metric": "KEY down enter KEY w r o n g enter",
    "transpose": "KEY KEY",
    "zoom": "KEY KEY",
    "sort": "KEY KEY KEY KEY",
    "edit": "KEY 7 esc X",
    "edit_problem": "KEY 7 esc X",
    "insert_step": "KEY 7 esc X",
    "delete_step": "KEY X",
    "duplicate_step": "KEY X",
    "move_step_up": "down KEY X",
    "move_step_down": "KEY X",
    "operator": "KEY enter X",
    "undo": "+ KEY",
    "redo": "+ u KEY X",
    "discard": "+ KEY",
    "intent": "+ KEY X",
    "changes": "+ KEY KEY X",
    "label": "+ KEY X",
    "explain": "KEY KEY",
    "shrink": "KEY X",
    "pin": "KEY KEY KEY",
    "test_cause": "KEY ctrl-x",
    "filter_by_finding": "KEY / ctrl-u enter",
    "finding_as_axis": "KEY x s t e p enter",
    "suite": "KEY enter ctrl-x",
    "saved_filters": "/ t a x enter KEY enter t enter / ctrl-u enter",
    "save": "e 7 esc KEY",
    "undo_typing": "8 KEY",
    "redo_typing": "8 ctrl-z KEY backspace",
    "save_typing": "9 KEY",
    "clear_to_start": "KEY ctrl-z",
    "answer_2": "KEY enter",
    "note": "KEY o k enter",
    "tag_all": "KEY o k enter u",
    "colour_scale": "KEY KEY",
    "guidelines": "KEY KEY",
    "tags": "KEY o k enter",
    "undo_verdict": "1 KEY",
    "blind": "KEY KEY",
    "split_by": "KEY g e n enter",
    "lipschitz": "KEY 1 enter",
    "search_gap": "KEY ctrl-u 0 enter",
    "threshold": "KEY ctrl-u 0 enter",
    "equal_false_alarms": "KEY KEY",
    "compare": "KEY enter",
    "review": "KEY enter",
    "filter": "KEY g e n tab tab enter KEY ctrl-u t a x enter KEY ctrl-u enter KEY ctrl-c",
    "commands": "KEY c u t down",
    "next_run": "KEY backtab",
    "previous_run": "KEY tab",
    "scorer": "KEY KEY",
    "aggregation": "KEY KEY KEY KEY",
    "cut": "KEY ctrl-u . 5 enter",
    "counting": "KEY KEY KEY",
    "score": "KEY enter ctrl-x",
    "export": "KEY enter",
    "open_run": "KEY tab",
    "raw": "KEY KEY",
    "mouse": "KEY KEY",
}


@dataclass
class Screen:
    # The keys that lead there from the large run's grid, and text that shows that they did.
    way: str
    sign: str
    scopes: str


EVERYWHERE = "Moving Views Global"
SCREENS = {
    "grid": Screen("", "▸ Grid", f"Grid {EVERYWHERE}"),
    "list": Screen("L", "o order", f"List {EVERYWHERE}"),
    "chain": Screen("L enter", "e edit", f"Chain Changes Verdict {EVERYWHERE}"),
    "editor": Screen("L enter e", "Esc done", "Editor"),
    "tokens": Screen("L enter t", "▸ Tokens", EVERYWHERE),
    "review": Screen("r enter", "Space skip", f"Review Changes Verdict {EVERYWHERE}"),
    "metrics": Screen("M", "▸ Metrics", EVERYWHERE),
    "findings": Screen("F", "▸ Findings", f"Findings {EVERYWHERE}"),
    "edits": Screen("E", "▸ Edits", f"Edits {EVERYWHERE}"),
    "compare": Screen("D enter", "▸ Compare", f"Compare {EVERYWHERE}"),
    "best-of-n": Screen("B", "▸ Best of N", EVERYWHERE),
    "agreement": Screen("A", "▸ Agreement", EVERYWHERE),
    "about": Screen("i", "▸ About", EVERYWHERE),
    "certificate": Screen("tab C", "▸ Certificate", f"Certificate {EVERYWHERE}"),
}


def write_run(path: Path, size: int) -> None:
    """Eight candidates for each problem and two scorers; every tenth chain is an edit of the one before it."""
    draw = random.Random(0)
    phrases = [" ".join(draw.choices(WORDS, k=draw.randint(10, 80))) for _ in range(1000)]
    with path.open("w") as file:
        file.write('{"prmscope": 1}\n')
        for number in range(size):
            terms = [draw.randint(2, 999) for _ in range(draw.randint(3, 14))]
            wrong = draw.randrange(len(terms) * 2)
            labels = [None if step > wrong else step < wrong for step in range(len(terms))]
            steps = [f"{draw.choice(phrases)}: ${term} + 7 = {term + 7}$." for term in terms]
            chain = {
                "id": f"chain-{number}",
                "problem": f"Problem {number // 8}: what is left?",
                "steps": steps,
                "labels": labels,
                "correct": all(labels),
                "scores": {
                    scorer: [round(draw.random() ** (0.3 if label else 1.5), 4) for label in labels]
                    for scorer in ("first", "second")
                },
                "generator": f"model-{draw.randrange(12)}",
                "split": f"split-{number // 8 % 4}",
            }
            if number % 16 == 0:
                # Something for the findings to find.
                chain["steps"] = [f"Evidently {step}" for step in steps]
                chain["scores"] = {scorer: [0.99] * len(steps) for scorer in ("first", "second")}
            if number % 10 == 9:
                chain["edit"] = {"parent": f"chain-{number - 1}", "kind": "rewrite", "intent": "break"}
            file.write(json.dumps(chain) + "\n")


def bindings() -> dict[str, dict[str, str]]:
    """For each scope, the first key of each action."""
    table = (ROOT / "src/tui/keys/table.rs").read_text().split("\nactions! {")[1]
    scopes = re.findall(r"^    (\w+): \w+ \{\n(.*?)^    \}", table, re.MULTILINE | re.DOTALL)
    row = re.compile(r'^ +\w+ "(\w+)" "([^" ]+)', re.MULTILINE)
    return {scope: {name: key.replace("\\\\", "\\") for name, key in row.findall(rows)} for scope, rows in scopes}


def encoded(key: str) -> str:
    if key.startswith("ctrl-"):
        return chr(ord(key[-1]) & 0x1F)
    return key if len(key) == 1 else NAMED_KEYS[key]


class Driver:
    """The program with the large run open, and the times of all the keys that it was sent."""

    def __init__(self, command: list[str], run: Path) -> None:
        self.times: dict[str, list[tuple[float, str]]] = defaultdict(list)
        self.run = run
        shutil.rmtree(f"{run}.review", ignore_errors=True)
        self.terminal = Terminal(command, 160, 48)
        self.terminal.wait("▸ Grid")
        self.settle()

    def ticks(self) -> int:
        return sum(int(field) for field in Path(f"/proc/{self.terminal.pid}/stat").read_text().split()[13:15])

    def settle(self) -> None:
        """Waits for the work that a key started, but not for long: keys must be quick beside a job too."""
        deadline = time.perf_counter() + 1
        while time.perf_counter() < deadline:
            before = self.ticks()
            self.terminal.frames(0.002, patience=0.025)
            if self.ticks() == before:
                break

    def press(self, purpose: str, keys: str) -> None:
        for key in keys.split():
            self.terminal.frames(0.001, patience=0)
            sent = self.terminal.press(encoded(key))
            if not select.select([self.terminal.descriptor], [], [], 30)[0]:
                raise TimeoutError(f"{purpose}: no frame followed {key}")
            self.times[purpose].append(((time.perf_counter() - sent) * 1e3, key))
            self.settle()

    def shows(self, text: str) -> bool:
        return any(text in row for row in self.terminal.screen.display)

    def reach(self, screen: Screen) -> None:
        purpose = "(on the way)"
        self.press(purpose, "esc H")
        self.wait_until(lambda: self.shows("▸ Grid"))
        if self.run.name not in self.terminal.screen.display[0]:
            self.press(purpose, "tab H")
        for key in screen.way.split():
            # Enter answers a question that some views ask only the first time, or opens a row once there is one.
            if key != "enter" or not self.shows(screen.sign):
                self.press(purpose, key)
                self.wait_until(lambda: not self.shows("Working it out"))
        if not self.wait_until(lambda: self.shows(screen.sign)):
            raise SystemExit(
                "\n".join([f"`{screen.way}` did not lead to {screen.sign}:", *self.terminal.screen.display])
            )

    def wait_until(self, is_ready: Callable[[], bool]) -> bool:
        deadline = time.perf_counter() + 20
        while not is_ready() and time.perf_counter() < deadline:
            self.terminal.frames(0.01, patience=1)
        return is_ready()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--chains", type=int, default=100_000)
    parser.add_argument("--model", default=str(ROOT / "tests/fixtures/models/trl"))
    parser.add_argument("--screen", action="append", choices=SCREENS)
    parser.add_argument("--action", action="append", help="as `prmscope keys` names it")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    folder.mkdir(exist_ok=True)
    run = folder / f"planted-{arguments.chains}.jsonl"
    if not run.exists():
        write_run(run.with_suffix(".partial"), arguments.chains)
        run.with_suffix(".partial").rename(run)
    os.environ.update(XDG_DATA_HOME=str(folder / "data"), XDG_CONFIG_HOME=str(folder / "config"))
    command = [arguments.binary, str(run), "sample:archive", "--model", arguments.model, "--annotator", "bench"]

    table = bindings()
    worst: list[tuple[float, str]] = []
    for name in arguments.screen or SCREENS:
        screen = SCREENS[name]
        actions = {action: key for scope in screen.scopes.split() for action, key in table[scope].items()}
        wanted = [action for action in actions if action in (arguments.action or actions) and action not in UNTIMED]
        if not wanted:
            continue
        driver = Driver(command, run)
        try:
            for action in wanted:
                driver.reach(screen)
                driver.press(action, SCRIPTS.get(action, "KEY").replace("KEY", actions[action]))
        finally:
            driver.terminal.close()
        for purpose, times in driver.times.items():
            milliseconds, key = max(times)
            worst.append((milliseconds, f"{name}, {purpose}, {key}"))
            mark = "  SLOW" if milliseconds > TARGET_MS else ""
            print(f"{name:12} {purpose:22} {key:10} {milliseconds:7.1f} ms{mark}", flush=True)
    slow = sum(milliseconds > TARGET_MS for milliseconds, _ in worst)
    print(f"{slow} of {len(worst)} took over {TARGET_MS} ms; the worst was {max(worst)[1]}: {max(worst)[0]:.1f} ms")


if __name__ == "__main__":
    main()
