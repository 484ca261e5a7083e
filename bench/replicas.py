"""How busy `score` and `search` keep several servers, and what it costs to lose one.

Each stand-in for vLLM works on one request at a time, and sleeps for each chain in it.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

SECONDS_A_CHAIN = 0.02


class Server(ThreadingHTTPServer):
    """It only fails once it has scored `lifetime` chains."""

    def __init__(self, lifetime: float) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.lifetime, self.scored, self.busy, self.device = lifetime, 0, 0.0, threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        self.reply(200, {"data": [{"id": "Qwen/Qwen2.5-Math-PRM-7B"}]})

    def do_POST(self) -> None:
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        with self.server.device:
            if self.server.scored >= self.server.lifetime:
                return self.reply(500, {"error": "out of memory"})
            start = time.perf_counter()
            time.sleep(SECONDS_A_CHAIN * len(texts))
            self.server.scored += len(texts)
            self.server.busy += time.perf_counter() - start
        self.reply(200, {"data": [{"index": index, "data": scores(text)} for index, text in enumerate(texts)]})

    def reply(self, status: int, value: object) -> None:
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def scores(text: str) -> list[list[float]]:
    goods = [zlib.crc32(step.encode()) / 2**32 for step in text.split("<extra_0>")[:-1]]
    return [[1 - good, good] for good in goods]


def run(command: list[str], servers: list[Server]) -> tuple[float, list[str]]:
    """The seconds that it takes, and the chains that it writes."""
    replicas = [word for server in servers[1:] for word in ("--replica", server.url)]
    with tempfile.TemporaryDirectory() as folder:
        output, start = Path(folder) / "out.jsonl", time.perf_counter()
        subprocess.run([*command, "-o", output, "--model", servers[0].url, *replicas], capture_output=True, check=True)
        return time.perf_counter() - start, output.read_text().splitlines()[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--chains", type=int, default=600)
    parser.add_argument("--servers", type=int, default=4)
    arguments = parser.parse_args()
    count, never = arguments.servers, float("inf")
    for job in ["score --limit", "search --budget", f"search --generation {16 * count} --budget"]:
        command = [arguments.binary, *job.split(), str(arguments.chains), "sample:word-problems"]
        alone, expected = run(command, [Server(never)])
        print(f"{job} {arguments.chains}: one server takes {alone:.1f} s")
        for name, lifetime in [("all stay", never), ("one is lost half way", arguments.chains / count / 2)]:
            servers = [Server(lifetime), *(Server(never) for _ in range(count - 1))]
            seconds, chains = run(command, servers)
            assert chains == expected, "the result depends on the servers"
            busy = ", ".join(f"{server.busy / seconds:.0%}" for server in servers)
            print(f"  {count} servers, {name}: {seconds:.1f} s; busy {busy}")


if __name__ == "__main__":
    main()
