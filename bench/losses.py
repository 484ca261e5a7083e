"""Refine the starter under each loss, over five seeds. Usage: losses.py PRMSCOPE RUN [FLAG...]"""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import tempfile

SEEDS = range(5)


def main() -> None:
    binary, *rest = sys.argv[1:]
    print("| Loss | FPR at 90% TPR | AUROC | FPR minus `ce`'s, seed by seed |\n|---|---|---|---|")
    baseline: list[float] = []
    for loss in ["ce", "oc", "prism"]:
        figures = []
        for seed in SEEDS:
            with tempfile.TemporaryDirectory() as folder:
                command = [binary, "train", *rest, "--refine", "--loss", loss, "--seed", str(seed), "-o", folder]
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
