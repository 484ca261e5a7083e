#!/usr/bin/env python3
"""Counts the CPU seconds of a release build, crate by crate, so that a busy machine does not change the figure.

    python bench/build.py FOLDER [CARGO_FLAGS...]

FOLDER is cargo's target folder: an empty one gives a cold build. Cargo runs this same file in place of rustc and
of each build script, which is where the C libraries are compiled. Unix only.
"""

import os
import shlex
import sys
from collections import Counter
from pathlib import Path

LOG = "PRMSCOPE_BUILD_LOG"
SELF = Path(__file__).resolve()


def timed(command: list[str]) -> int:
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    if "CARGO_PKG_NAME" in os.environ:
        crate = f"{os.environ['CARGO_PKG_NAME']} {os.environ['CARGO_PKG_VERSION']}"
        with open(os.environ[LOG], "a") as log:
            log.write(f"{crate}\t{usage.ru_utime + usage.ru_stime:.2f}\n")
    return os.waitstatus_to_exitcode(status)


def wrap_build_script(rustc: list[str]) -> None:
    """If rustc has just made a build script, puts a stand-in that times it in its place."""
    name = rustc[rustc.index("--crate-name") + 1] if "--crate-name" in rustc else ""
    if not name.startswith("build_script_"):
        return
    suffix = next(word for word in rustc if word.startswith("extra-filename=")).partition("=")[2]
    script = Path(rustc[rustc.index("--out-dir") + 1], name + suffix)
    real = script.rename(script.with_suffix(".real"))
    # A later build in this folder may not be a measured one.
    plain = f'[ -n "${LOG}" ] || exec {shlex.quote(str(real))}'
    script.write_text(f"#!/bin/sh\n{plain}\nexec {shlex.join([sys.executable, str(SELF), str(real)])}\n")
    script.chmod(0o755)


def measure(folder: Path, flags: list[str]) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    log = folder / "cpu-seconds.tsv"
    log.write_text("")
    os.environ |= {LOG: str(log), "RUSTC_WRAPPER": str(SELF), "CARGO_TARGET_DIR": str(folder)}
    status = timed(["cargo", "build", "--locked", "--release", *flags])
    hundredths: Counter[str] = Counter()
    for line in log.read_text().splitlines():
        crate, seconds = line.split("\t")
        hundredths[crate] += round(float(seconds) * 100)
    for crate, spent in hundredths.most_common(25):
        print(f"{spent / 100:7.1f} s  {crate}")
    print(f"{hundredths.total() / 100:7.1f} s  in all, over {len(hundredths)} crates")
    return status


def main() -> int:
    if len(sys.argv) < 2 or sys.argv[1] in ("-h", "--help"):
        print(__doc__)
        return 0
    if LOG not in os.environ:
        return measure(Path(sys.argv[1]).resolve(), sys.argv[2:])
    status = timed(sys.argv[1:])
    if status == 0:
        wrap_build_script(sys.argv[1:])
    return status


if __name__ == "__main__":
    sys.exit(main())
