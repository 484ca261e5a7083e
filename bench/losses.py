"""Refine the starter under each loss, over several seeds. Other arguments are passed on to `prmscope train`."""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import tempfile


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("binary")
    parser.add_argument("--seeds", type=int, default=5, help="at least two")
    arguments, rest = parser.parse_known_args()
    train = [arguments.binary, "train", *rest, "--refine"]
    print("| Loss | FPR at 90% TPR | AUROC | FPR minus `ce`'s, seed by seed |\n|---|---|---|---|")
    baseline: list[float] = []
    for loss in ["ce", "oc", "prism"]:
        figures = []
        for seed in range(arguments.seeds):
            with tempfile.TemporaryDirectory() as folder:
                command = [*train, "--loss", loss, "--seed", str(seed), "-o", folder]
                figures.append(
                    json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["validation"]
                )
        fprs, aurocs = [100 * it["fpr_at_tpr_90"] for it in figures], [it["auroc"] for it in figures]
        baseline = baseline or fprs
        changes = [ours - theirs for ours, theirs in zip(fprs, baseline, strict=True)]
        cells = [
            f"{statistics.mean(fprs):.1f}% ± {statistics.stdev(fprs):.1f}",
            f"{statistics.mean(aurocs):.3f} ± {statistics.stdev(aurocs):.3f}",
            f"{statistics.mean(changes):+.1f} ± {statistics.stdev(changes):.1f}" if loss != "ce" else "",
        ]
        print(f"| `{loss}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
