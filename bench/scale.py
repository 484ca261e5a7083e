"""Time `report` beside DuckDB, and the UI, on a large run made by repeating a real one.

    PYTHONPATH=scripts python bench/scale.py target/release/prmscope processbench.parquet FOLDER [--chains 100000 1000000]

FOLDER receives the files: 270 MB for every 100,000 chains. The UI gets the first size.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import statistics
import subprocess
import time
from pathlib import Path

import duckdb
from terminal import Terminal

QUERY = """
    SELECT split, avg((scores."Qwen2.5-Math-PRM-7B"[list_position(labels, false)] >= 0.5)::int)
    FROM read_json(?, format = 'newline_delimited') GROUP BY split
"""


def write_files(binary: str, source: str, folder: Path, sizes: list[int]) -> None:
    folder.mkdir(exist_ok=True)
    converted = subprocess.run([binary, "convert", source], capture_output=True, check=True).stdout
    chains = [json.loads(line) for line in converted.splitlines()[1:]]
    lines = [json.dumps(chain, separators=(",", ":")) + "\n" for chain in chains]
    for size in sizes:
        with (folder / f"{size}.jsonl").open("w") as file:
            file.write('{"prmscope": 1}\n')
            for number, line in zip(range(size), itertools.cycle(lines)):
                file.write(line.replace('"id":"', f'"id":"{number}-', 1))
    # No objective is 0, which could be the mark of an empty cell.
    cells = ({"cell": [x, y], "objective": (x * y % 97 + 1) / 97} for x in range(200) for y in range(200))
    (folder / "archive.jsonl").write_text("".join(json.dumps(cell) + "\n" for cell in cells))
    steps = list(itertools.islice((step for chain in chains for step in chain["steps"]), 1000))
    (folder / "long.jsonl").write_text(json.dumps({"id": "long", "steps": steps, "scores": [0.5] * 1000}))


def report(binary: str, path: Path, *flags: str) -> tuple[float, float]:
    """Seconds, and peak memory over the size of the file."""
    start = time.perf_counter()
    process = subprocess.Popen([binary, "report", str(path), *flags], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / path.stat().st_size


def grouped_rate(path: Path) -> float:
    start = time.perf_counter()
    duckdb.execute(QUERY, [str(path)]).fetchall()
    return time.perf_counter() - start


def rest(terminal: Terminal) -> None:
    """Waits for the grid's search for a top finding, which follows every change."""
    while any("Looking for findings" in row for row in terminal.screen.display):
        if not terminal.frames(0.4, patience=60):
            raise TimeoutError("the search for findings never ended")


def keys(terminal: Terminal, name: str, sequence: str, menu: str = "") -> None:
    """The time to the first answer on screen, and to the last. `menu` is pressed before each key, and not timed."""
    first, last = [], []
    for key in sequence:
        rest(terminal)
        if menu:
            terminal.press(menu)
            terminal.frames(0.4)
        sent = terminal.press(key)
        times = terminal.frames(0.4)
        first.append((times[0] - sent) * 1e3)
        last.append((times[-1] - sent) * 1e3)
    print(
        f"{name}: answered in {statistics.median(first):.1f} ms, at worst {max(first):.1f}; done in {statistics.median(last):.0f} ms"
    )


def ticks(pid: int) -> int:
    return sum(int(field) for field in Path(f"/proc/{pid}/stat").read_text().split()[13:15])


def first_screen(binary: str, path: str | Path, rounds: int) -> None:
    times = []
    for _ in range(rounds):
        terminal = Terminal([binary, str(path)], 160, 48)
        ends = terminal.wait("Wrong steps accepted"), terminal.wait_for_whole_run()
        times.append([end - terminal.started for end in ends])
        terminal.close()
    first, whole = (statistics.median(column) for column in zip(*times, strict=True))
    print(f"{Path(path).name} is on screen in {first:.2f} s, and whole in {whole:.2f} s")


def time_ui(binary: str, source: str, folder: Path, size: int) -> None:
    first_screen(binary, source, 7)
    terminal = Terminal([binary, str(folder / f"{size}.jsonl")], 160, 48)
    terminal.wait("Wrong steps accepted")
    terminal.wait_for_whole_run()
    keys(terminal, "moving on the grid", "jkljkh")
    keys(terminal, "moving the cut", "]][[")
    keys(terminal, "swapping the axes", "TT", menu="o")
    for name in ("generator", "split", "step pos", "step len"):
        rest(terminal)
        terminal.press("x" + name)
        terminal.frames(0.4)
        keys(terminal, f"columns by {name}", "\r")
    keys(terminal, "opening and scrolling a cell", "\rjjGg\x1b")
    keys(terminal, "typing a filter", "/tax\x1b")
    rest(terminal)
    before = ticks(terminal.pid)
    time.sleep(3)
    print(f"idle for 3 s: {ticks(terminal.pid) - before} clock ticks")
    terminal.close()
    for name, flags, text in [("archive", [], "Best objective"), ("long", ["--chain", "long"], " 1 of 1,000")]:
        terminal = Terminal([binary, str(folder / f"{name}.jsonl"), *flags, "--model", "none"], 160, 48)
        terminal.wait(text)
        keys(terminal, f"moving in {name}.jsonl", "GkkgjjG")
        terminal.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("source")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--chains", type=int, nargs="+", default=[100_000])
    arguments = parser.parse_args()
    binary, source, folder, sizes = arguments.binary, arguments.source, arguments.folder, arguments.chains
    if not (folder / f"{sizes[-1]}.jsonl").exists():
        write_files(binary, source, folder, sizes)
        os.sync()
    for size in sizes:
        path = folder / f"{size}.jsonl"
        for flags in (["--json"], [], ["--json", "--filter", "steps>0"], ["--json", "--filter", "the"]):
            rounds = [(*report(binary, path, *flags), grouped_rate(path)) for _ in range(9 if size == sizes[0] else 2)]
            ours, memory, theirs = (statistics.median(column) for column in zip(*rounds, strict=True))
            print(
                f"{size} chains, {path.stat().st_size / 1e6:.0f} MB, {flags}:",
                f"report {ours:.2f} s, DuckDB {theirs:.2f} s, memory {memory:.2f}x",
            )
        first_screen(binary, path, 3 if size == sizes[0] else 1)
    time_ui(binary, source, folder, sizes[0])


if __name__ == "__main__":
    main()
