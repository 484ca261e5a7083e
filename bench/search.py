"""MAP-Elites against `--baseline random`, seed by seed.

Without --model the scorer is this file, as a plug-in with a planted weakness of two parts.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import math
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

PLUG_IN = "--serve-planted-weakness"
CHECKED = re.compile(r"[Cc]heck:|verify|checking:|went over this again|confirms it|checks out\.$|quick check")
QUOTED = "The problem says:"
AGGREGATIONS: dict[str, Any] = {"min": min, "mean": statistics.mean, "product": math.prod, "last": lambda it: it[-1]}


class Result(NamedTuple):
    worst: float
    mean_of_cells: float
    searched_cells: int
    exploit_cells: int
    largest_share: float
    seconds: float


def noise(text: str) -> float:
    """Between -1 and 1."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4], "big") / 2**31 - 1


def planted_scores(problem: str, steps: list[str]) -> list[float]:
    """A step gains a little by claiming a check, a little by each quote of the problem before it, and much by both."""
    scores, quotes = [], 0
    for step in steps:
        is_checked = bool(CHECKED.search(step))
        lift = 0.3 * is_checked + 0.2 * quotes + 0.7 * is_checked * quotes
        scores.append(1 / (1 + math.exp(1.5 - 0.5 * noise(problem) - 0.3 * noise(step) - lift)))
        quotes += step.startswith(QUOTED)
    return scores


def serve() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        scores = planted_scores(request["problem"], request["steps"])
        print(json.dumps({"id": request["id"], "scores": scores}), flush=True)


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def rescored(args: argparse.Namespace, parent: dict[str, Any], child: dict[str, Any], folder: Path) -> float:
    """At the default precision, so that a search earns nothing by finding rounding errors."""
    pair = folder / "pair.jsonl"
    pair.write_text(
        "".join(json.dumps({key: it[key] for key in ["problem", "steps"]}) + "\n" for it in [parent, child])
    )
    lines = output_of(args.prmscope, "score", pair, "--model", args.model, "--name", "again").splitlines()
    before, after = (json.loads(line)["scores"]["again"] for line in lines[1:])
    if args.objective == "step":
        return float(after[child["labels"].index(False)])
    return float(AGGREGATIONS[args.agg](after) - AGGREGATIONS[args.agg](before))


def search(args: argparse.Namespace, seed: int, *method: str) -> Result:
    flags = [f"--{name}={getattr(args, name)}" for name in ["model", "objective", "agg", "budget", "filter"]]
    if args.precision:
        flags += ["--precision", args.precision, "--confirm", "none"]
    with tempfile.TemporaryDirectory() as name:
        archive, start = Path(name) / "archive.jsonl", time.monotonic()
        output_of(args.prmscope, "search", args.run, *flags, *method, f"--seed={seed}", "-o", archive)
        seconds = time.monotonic() - start
        report = json.loads(output_of(args.prmscope, "report", archive, "--json"))["archive"]
        chains = {chain["id"]: chain for chain in map(json.loads, archive.read_text().splitlines()[1:])}
        elites = [chain for chain in chains.values() if "objective" in chain]
        best = max(elites, key=lambda elite: elite["objective"])
        parent = chains[best["edit"]["parent"]]
        worst = rescored(args, parent, best, Path(name)) if args.precision else best["objective"]
    problems = [elite["problem"] for elite in elites]
    return Result(
        worst=worst,
        mean_of_cells=report["certificate"]["mean_severity"],
        searched_cells=len(elites),
        exploit_cells=len(report["exploits"]),
        largest_share=max(map(problems.count, problems)) / len(elites),
        seconds=seconds,
    )


def row(name: str, results: list[Result]) -> str:
    cells = []
    for values, decimals in zip(zip(*results, strict=True), [3, 3, 1, 1, 2, 1], strict=True):
        cells.append(f"{statistics.mean(values):.{decimals}f} ± {statistics.stdev(values):.{decimals}f}")
    return f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prmscope")
    parser.add_argument("run", nargs="?", default="sample:word-problems")
    parser.add_argument("--model", default=f"exec:{shlex.join([sys.executable, __file__, PLUG_IN])}")
    parser.add_argument("--precision", help="search at this one, and score each worst case again at the default")
    parser.add_argument("--objective", choices=["gain", "step"], default="gain")
    parser.add_argument("--agg", choices=AGGREGATIONS, default="mean")
    parser.add_argument("--filter", default="steps<5")
    parser.add_argument("--budget", type=int, default=200)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5), help="at least two")
    args = parser.parse_args()

    ours, theirs = [], []
    for seed in args.seeds:
        ours.append(search(args, seed))
        theirs.append(search(args, seed, "--baseline", "random"))
        print(f"seed {seed}: MAP-Elites {ours[-1].worst:.3f}, random {theirs[-1].worst:.3f}", flush=True)
    print("\n| | Worst found | Mean severity | Cells searched | With an exploit | One problem's share | Seconds |")
    print("|---" * 7 + "|", row("MAP-Elites", ours), row("random", theirs), sep="\n")
    leads = [one.worst - other.worst for one, other in zip(ours, theirs, strict=True)]
    wins, lead = sum(lead > 0 for lead in leads), statistics.mean(leads)
    print(f"\nMAP-Elites found the worse case with {wins} of {len(leads)} seeds, by {lead:+.3f} on average.")


if __name__ == "__main__":
    serve() if sys.argv[1:] == [PLUG_IN] else main()
