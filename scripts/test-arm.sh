#!/usr/bin/env bash
# Runs the decoder's tests for 64-bit ARM under qemu, with and without dot-product instructions.
# It checks answers, not speed. Arguments go to cargo.
#
# On Debian: apt install gcc-aarch64-linux-gnu g++-aarch64-linux-gnu qemu-user
#            rustup target add aarch64-unknown-linux-gnu
set -euo pipefail
cd "$(dirname "$0")/.."

export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu"
tests=(decoder:: every_family_matches)

run() {
    # candle's matrix library has half-precision code, which assembles only if the feature is on.
    cargo test --locked -p prmscope-model --target aarch64-unknown-linux-gnu \
        --config 'profile.dev.package.gemm-common.opt-level=1' --config 'profile.dev.package.gemm-f16.opt-level=1' \
        "$@" -- "${tests[@]}" --show-output
}

for processor in neoverse-n1 cortex-a53; do
    echo "== $processor"
    QEMU_CPU=$processor run "$@"
done
