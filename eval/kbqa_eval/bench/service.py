"""Many clients against a service that this benchmark starts on the loopback address."""

import asyncio
import json
import subprocess
import time
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import kbqa
from kbqa_data.errors import KbqaError
from kbqa_eval.bench.timing import KBQA, seconds

_HOST = "127.0.0.1"
_REQUEST = (
    b"POST /ask HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s"
)
_IN_PROCESS = 2048


def bench_service(
    path: Path, questions: list[str], clients: int = 32, duration: float = 60
) -> dict[str, Any]:
    """Each client sends one question a request, and the next when it has the answer."""
    model, batch = kbqa.load(path), questions[:_IN_PROCESS]
    model.ask_many(batch[:256])
    in_process = len(batch) / seconds(model.ask_many, batch)
    with subprocess.Popen([*KBQA, "serve", path, "--port", "0", "--json"], stdout=subprocess.PIPE) as server:
        try:
            if not (server.stdout and (line := server.stdout.readline())):
                raise KbqaError("The service did not start.")
            port = int(json.loads(line)["url"].rpartition(":")[2])
            load = asyncio.run(_load(port, questions, clients, duration, psutil.Process(server.pid)))
        finally:
            server.terminate()
    return load | {
        "in_process_per_second": in_process,
        "share_of_in_process": load["per_second"] / in_process,
    }


async def _load(
    port: int, questions: list[str], clients: int, duration: float, server: psutil.Process
) -> dict[str, Any]:
    bodies = cycle(json.dumps({"question": question}).encode() for question in questions)
    latencies, statuses, memory = [], [], []
    deadline = time.monotonic() + duration

    async def client() -> None:
        # Plain sockets: an HTTP library would take more of the shared cores than the service does.
        reader, writer = await asyncio.open_connection(_HOST, port)
        while (start := time.monotonic()) < deadline:
            body = next(bodies)
            writer.write(_REQUEST % (len(body), body))
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            statuses.append(int(head.split()[1]))
            latencies.append(1000 * (time.monotonic() - start))
        writer.close()

    async def watch() -> None:
        for _ in range(6):
            await asyncio.sleep(duration / 6)
            memory.append(round(server.memory_info().rss / 1e6))

    await asyncio.gather(watch(), *(client() for _ in range(clients)))
    return {
        "clients": clients,
        "requests": len(statuses),
        "errors": sum(status != 200 for status in statuses),
        "per_second": len(statuses) / duration,
        "median_ms": float(np.median(latencies)),
        "p99_ms": float(np.quantile(latencies, 0.99)),
        "megabytes_over_time": memory,
    }
