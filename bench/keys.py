"""The time from each key of each screen to its first frame, on a generated run of 100,000 chains.

    PYTHONPATH=scripts python bench/keys.py target/release/prmscope FOLDER [--screen NAME] [--action NAME]

FOLDER keeps the run (about 250 MB) for the next time. The keys come from the UI's own tables, so a new one is timed
too, and a page that it does not visit is an error. The search and the certificate are those of the sample archive, with
the large run open beside it. It does not wait long for the work that a key starts, so most keys come beside a job.
"""

from __future__ import annotations

import argparse
import contextlib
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
PLACES = 6
# Seconds that a key's work is given before the next key.
PATIENCE = 0.08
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
}

# These end the program or hand the terminal to another.
UNTIMED = {"quit", "suspend", "no_undo", "external_editor", "external_typing"}

# What gives an action something to do, finishes it, or takes it back. `KEY` is what runs the action: its key,
# `o` and its key, or `:NAME`, which stands for typing that and Enter.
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
    "undo": ":duplicate_step KEY",
    "redo": ":duplicate_step u KEY X",
    "discard": ":duplicate_step KEY",
    "intent": ":duplicate_step KEY X",
    "changes": ":duplicate_step KEY KEY X",
    "label": ":duplicate_step KEY X",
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
    "start": "KEY enter ctrl-x",
    "verdict": "KEY enter u",
    "go_to_step": "KEY 2 enter",
    "find_in_chain": "KEY t a x enter",
    "outline": "KEY KEY",
    "window": "KEY KEY",
    "attack": "KEY ctrl-x",
    "perturb": "KEY enter ctrl-x",
    "search": "KEY enter ctrl-x",
    "note_last": "1 KEY o k enter",
    "tag_last": "1 KEY o k enter",
    "withdraw": "1 N KEY",
    "details": "KEY KEY",
    "pick_scorer": "KEY down up enter",
    "filter": "KEY g e n tab tab enter KEY ctrl-u t a x enter KEY ctrl-u enter KEY ctrl-c",
    "commands": "KEY c u t down",
    "next_run": "KEY :previous_run",
    "previous_run": "KEY :next_run",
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


# Every screen gets the global keys that change what it shows. The grid, a chain and the metrics get them all.
SHARED = "filter scorer aggregation raise_cut lower_cut details menu options help export next_page".split()
EVERYWHERE = "Moving Places Shared"
CHAIN = "Steps Changes Verdict"
SCREENS = {
    "grid": Screen("", "[Grid]", f"Grid Selection {EVERYWHERE} Global"),
    "chains": Screen(":chains", "O order", f"List Selection {EVERYWHERE}"),
    "chain": Screen(":chains enter", "Training  ▸ ", f"Chain {CHAIN} Selection {EVERYWHERE} Global"),
    "editor": Screen(":chains enter e", "Esc done", "Editor"),
    "tokens": Screen(":chains enter :tokens", "▸ Tokens", "Moving"),
    "metrics": Screen(":metrics", "[Metrics]", f"{EVERYWHERE} Global"),
    "best-of-n": Screen(":best_of_n", "[Best of N]", EVERYWHERE),
    "group": Screen(":chains enter :open_group", "▸ Group", f"Group {EVERYWHERE}"),
    "training": Screen(":training", "[Training]", EVERYWHERE),
    "findings": Screen(":findings", "[Findings]", f"Findings {EVERYWHERE}"),
    "diagnosis": Screen(":diagnosis", "[Diagnosis]", EVERYWHERE),
    "try": Screen(":try", "[Try]", EVERYWHERE),
    "edits": Screen(":edits", "[Edits]", f"Edits Work {EVERYWHERE}"),
    "search": Screen(":next_run :exploits", "[Search]", f"Work {EVERYWHERE}"),
    "attack": Screen(":phrase", "[Attack]", f"Work {EVERYWHERE}"),
    "certificate": Screen(":next_run :certificate", "[Certificate]", f"Certificate Work {EVERYWHERE}"),
    "ranking": Screen(":standings", "[Ranking]", f"Compare Work {EVERYWHERE}"),
    "worse": Screen(":worse", "[Got worse]", f"Compare Work {EVERYWHERE}"),
    "tests": Screen(":tests", "[Pinned tests]", f"Work {EVERYWHERE}"),
    "queue": Screen(":queue", "[Queue]", f"Work {EVERYWHERE}"),
    # The digits are answers here, and not places.
    "review": Screen(":queue S", "n skip", f"Review Answers {CHAIN} Moving Shared"),
    "progress": Screen(":agreement", "[Progress]", f"Work {EVERYWHERE}"),
    "disagreements": Screen(":disagreements", "[Disagreements]", f"Work {EVERYWHERE}"),
    "reader": Screen(":reader", "[Reader]", EVERYWHERE),
    "plan": Screen(":plan", "[Plan]", f"Plan {EVERYWHERE}"),
    "merge": Screen(":merge", "[Merge]", f"Work {EVERYWHERE}"),
    "about": Screen(":about", "▸ About", "About Moving"),
    "fields": Screen(":about :choose_fields", "Fields", "Fields Moving"),
    "help": Screen("?", "▸ Help", "Moving"),
}


def write_run(path: Path, size: int) -> None:
    """A training with eight candidates for each problem and two scorers; every tenth chain is an edit of the one before it."""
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
                "global_step": number // 800,
            }
            if number % 16 == 0:
                # Something for the findings to find.
                chain["steps"] = [f"Evidently {step}" for step in steps]
                chain["scores"] = {scorer: [0.99] * len(steps) for scorer in ("first", "second")}
            if number % 10 == 9:
                chain["edit"] = {"parent": f"chain-{number - 1}", "kind": "rewrite", "intent": "break"}
            file.write(json.dumps(chain) + "\n")


def bindings() -> dict[str, dict[str, str]]:
    """For each scope, the keys that run each action."""
    source = "\n".join(path.read_text() for path in sorted((ROOT / "src/tui").rglob("*.rs")))
    scopes = re.findall(r"^actions! \{\n    (\w+): \w+ \{\n(.*?)^    \}", source, re.MULTILINE | re.DOTALL)
    # A row goes on, in the lines that start with a dot or a quotation mark.
    row = re.compile(r'^ +\w+ "(\w+)" "([^" ]*)(.*(?:\n +[."].*)*)', re.MULTILINE)
    table = {"Places": {f"place_{number}": str(number) for number in range(1, PLACES + 1)}}
    for scope, rows in scopes:
        table[scope] = {name: keys_of(name, key, rest) for name, key, rest in row.findall(rows)}
    table["Shared"] = {name: table["Global"][name] for name in SHARED}
    return table


def unvisited_pages() -> list[str]:
    pages = re.findall(r'^ {8}\w+ "[^"]+" "([\w-]+)" "', (ROOT / "src/tui/places.rs").read_text(), re.MULTILINE)
    return [page for page in pages if page not in SCREENS]


def keys_of(action: str, key: str, declaration: str) -> str:
    if not key:
        return f":{action}"
    key = key.replace("\\\\", "\\")
    is_behind_menu = ".option(" in declaration and ".direct()" not in declaration
    return f"o {key}" if is_behind_menu else key


def strokes(word: str) -> list[str]:
    """One for each press, with a `:NAME` spelt out."""
    return [*word, "enter"] if re.match(r":\w", word) else [word]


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
        self.terminal.wait("[Grid]")
        self.terminal.wait_for_whole_run()
        self.settle()

    def ticks(self) -> int:
        return sum(int(field) for field in Path(f"/proc/{self.terminal.pid}/stat").read_text().split()[13:15])

    def is_runnable(self) -> bool:
        """A busy machine keeps a thread waiting, and an Esc that is read with the next key would become Alt."""
        for thread in Path(f"/proc/{self.terminal.pid}/task").iterdir():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if (thread / "stat").read_text().rpartition(") ")[2].startswith("R"):
                    return True
        return False

    def settle(self) -> None:
        """Waits for the work that a key started, but not for long: keys must be quick beside a job too."""
        deadline = time.perf_counter() + PATIENCE
        while time.perf_counter() < deadline:
            before = self.ticks()
            self.terminal.frames(0.001, patience=0.004)
            if self.ticks() == before and not self.is_runnable():
                break
        self.terminal.frames(0.002, patience=0)

    def press(self, purpose: str, keys: str) -> None:
        for word in keys.split():
            for key in strokes(word):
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
        # A question can lie over a screen that itself lies over a page.
        self.press(purpose, "esc esc esc :grid")
        self.expect("[Grid]", ":grid")
        while f"run {self.run.name}" not in self.terminal.screen.display[0]:
            self.press(purpose, ":next_run :grid")
        for key in screen.way.split():
            self.press(purpose, key)
            self.wait_until(lambda: not self.shows("Working it out"))
        self.expect(screen.sign, screen.way)

    def expect(self, sign: str, way: str) -> None:
        if not self.wait_until(lambda: self.shows(sign)):
            raise SystemExit("\n".join([f"`{way}` did not lead to {sign}:", *self.terminal.screen.display]))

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
    run = folder / f"training-{arguments.chains}.jsonl"
    if not run.exists():
        write_run(run.with_suffix(".partial"), arguments.chains)
        run.with_suffix(".partial").rename(run)
    os.environ.update(XDG_DATA_HOME=str(folder / "data"), XDG_CONFIG_HOME=str(folder / "config"))
    command = [arguments.binary, str(run), "sample:archive", "--model", arguments.model, "--annotator", "bench"]
    command += ["--view", "grid"]
    if unvisited_pages():
        raise SystemExit(f"no screen for {unvisited_pages()}")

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
            print(f"{name:13} {purpose:22} {key:10} {milliseconds:7.1f} ms{mark}", flush=True)
    slow = sum(milliseconds > TARGET_MS for milliseconds, _ in worst)
    print(f"{slow} of {len(worst)} took over {TARGET_MS} ms; the worst was {max(worst)[1]}: {max(worst)[0]:.1f} ms")


if __name__ == "__main__":
    main()
