"""Check the routes to a real llama.cpp server against the local path, on the tiny checkpoints.

python scripts/check_llama_server.py target/release/prmscope PATH/TO/llama-server
"""

from __future__ import annotations

import argparse
import json
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gguf_file

FIXTURES = Path(__file__).resolve().parent.parent / "tests/fixtures/models"
TOLERANCE = 1e-3


@contextmanager
def serving(server: str, file: Path) -> Iterator[str]:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    # Keys and values in f32, as the local path has them.
    command = [server, "-m", str(file), "--host", "127.0.0.1", "--port", str(port), "-ctk", "f32", "-ctv", "f32"]
    process = subprocess.Popen([*command, "-fa", "off", "-np", "1", "-t", "1"], stderr=subprocess.DEVNULL)
    url = f"http://127.0.0.1:{port}"
    try:
        while process.poll() is None:
            try:
                urllib.request.urlopen(f"{url}/health").close()
                break
            except OSError:
                time.sleep(0.2)
        yield url
    finally:
        process.terminate()
        process.wait()


def without_window(checkpoint: Path, copy: Path) -> Path:
    """llama.cpp ignores Mistral's sliding window, and the tiny checkpoint's is only 24 tokens."""
    shutil.copytree(checkpoint, copy)
    config = json.loads((copy / "config.json").read_text())
    (copy / "config.json").write_text(json.dumps(config | {"sliding_window": None}))
    return copy


def scores(binary: str, output: Path, flags: list[str]) -> list[float]:
    command = [
        binary,
        "score",
        "sample:word-problems",
        "--limit",
        "100",
        "--filter",
        "steps<5",
        "--name",
        "own",
        "--restart",
    ]
    subprocess.run([*command, "-o", str(output), *flags], check=True)
    records = [json.loads(line) for line in output.read_text().splitlines()[1:]]
    return [score for record in records for score in record["scores"]["own"] if score is not None]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("server")
    arguments = parser.parse_args()
    largest = 0.0
    with tempfile.TemporaryDirectory() as name:
        file, output = Path(name, "model.gguf"), Path(name, "scored.jsonl")
        for checkpoint, family in (("shepherd", "math-shepherd"), ("llama", "rlhflow")):
            folder = str(without_window(FIXTURES / checkpoint, Path(name, checkpoint)))
            gguf_file.write(gguf_file.load(folder), file, "F32")
            local = scores(arguments.binary, output, ["--model", folder, "--family", family, "--precision", "exact"])
            with serving(arguments.server, file) as url:
                served = scores(arguments.binary, output, ["--model", url, "--family", family, "--tokenizer", folder])
            difference = max(abs(left - right) for left, right in zip(local, served, strict=True))
            print(f"{family}: {len(local)} steps, largest difference {difference:.1e}")
            largest = max(largest, difference)
    sys.exit(largest > TOLERANCE)


if __name__ == "__main__":
    main()
