#!/usr/bin/env bash
# Runs each benchmark at its smallest, to show that it still works. The figures that it prints mean nothing.
#
#     bench/tiny-round.sh BINARY DATA
set -euo pipefail
binary=$(realpath "$1")
data=$(realpath "$2")
public=$data/biasbench/processbench.parquet
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export PYTHONPATH=scripts XDG_DATA_HOME=$work/data XDG_CONFIG_HOME=$work/config

ran=()
bench() {
    echo "== bench/$1.py, after $SECONDS s"
    python "bench/$1.py" "$binary" "${@:2}"
    ran+=("bench/$1.py")
}

head -n 30 "$data/gsm8k/train.jsonl" > "$work/solutions.jsonl"
bench attack --seeds 1 --budget 2000 --case "each word lifts"
bench diagnose --seeds 1 --problems 20 --minutes 0.3 --case "rejects However"
bench explanations --steps 1
bench felt --trials 1
bench findings "$public" --trials 1 --noise 1
bench growth --scale 0.1 --rounds 1
bench inversions "$data/pools" --trials 1 --noise 1
bench keys "$work/keys" --chains 400 --action down
bench losses "$work/solutions.jsonl" --seeds 2 --variants 1 --precision int8
bench model --rounds 1 --sides fast,int8,bf16,dynamic,OpenVINO --work "$work/model"
bench precision --chains 1
bench reader "$public" --runs 1 --steps 100
bench replicas --chains 24 --servers 2
bench rollouts --seeds 1
bench scale "$public" "$work/scale" --chains 1000
bench search --budget 20 --seeds 0 1
bench starter "$data" "$work/starter" --problems 2 --samples 8 --limit 4 --precision int8 --parts junk samples edits processbench
bench trajectory --turns 20 --steps 50

for script in $(grep -l '^def main' bench/*.py); do
    [[ " ${ran[*]} " == *" $script "* ]] || { echo "$script has no tiny round"; exit 1; }
done
