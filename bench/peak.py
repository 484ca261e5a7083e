"""How many products of 16-bit integers this processor can add up in a second, with nothing to load or store."""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path

ROUNDS, SUMS = 20_000_000, 12
PROGRAM = """
#include <stdio.h>
#include <time.h>
int main(void) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long round = 0; round < %d; round++) __asm__ volatile("%s");
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%%f", end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9);
}
"""


def products_per_second() -> tuple[str, float] | None:
    """The kernel's instruction, and the best of five tries on all cores at once. `None` off x86."""
    flags = Path("/proc/cpuinfo").read_text().split()
    if "avx512_vnni" in flags and "PRMSCOPE_NO_AVX512" not in os.environ:
        name, products, step = "vpdpwssd", 32, "vpdpwssd %zmm14, %zmm15, %zmm{0};"
    elif "avx2" in flags:
        name, products, step = "vpmaddwd", 16, "vpmaddwd %ymm14, %ymm15, %ymm13; vpaddd %ymm13, %ymm{0}, %ymm{0};"
    else:
        return None
    source = PROGRAM % (ROUNDS, "".join(step.format(register) for register in range(SUMS)))
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "peak"
        subprocess.run(["cc", "-O2", "-x", "c", "-o", program, "-"], input=source, text=True, check=True)

        def together() -> float:
            runs = [subprocess.Popen(program, stdout=subprocess.PIPE) for _ in os.sched_getaffinity(0)]
            return sum(ROUNDS * SUMS * products / float(run.communicate()[0]) for run in runs)

        return name, max(together() for _ in range(5))
