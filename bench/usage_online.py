"""What the middleware costs an event loop, and how its memory grows when every request is from a new client.

    python bench/usage_online.py [--requests 400000] [--rate 10000]

The application is called directly, with no socket, so the times are the middleware's own.
"""

import argparse
import asyncio
import json
import resource
import time

import numpy as np

from synthsieve.commands.usage import UsageMiddleware

BURST = 100
ANSWER = json.dumps({"choices": [{"message": {"content": "an answer of some twenty words " * 3}}]}).encode()


async def application(scope, receive, send):
    await receive()
    await send({"type": "http.response.start", "status": 200, "headers": []})
    await send({"type": "http.response.body", "body": ANSWER})


async def call(app, number: int) -> None:
    async def receive():
        return {"type": "http.request", "body": b'{"messages": [{"role": "user", "content": "case %d"}]}' % number}

    async def send(message):
        pass

    await app({"type": "http", "method": "POST", "path": "/", "headers": [], "who": f"guest-{number}"}, receive, send)


async def serve(requests: int, rate: int) -> None:
    app = UsageMiddleware(application, identify=lambda scope: scope["who"])
    await call(app, -1)
    app.monitor.sessions()  # loads the kernels
    delays, started = [], time.thread_time()
    for first in range(0, requests, BURST):
        before = time.perf_counter()
        for number in range(first, first + BURST):
            await call(app, number)
        await asyncio.sleep(BURST / rate)
        delays.append(time.perf_counter() - before - BURST / rate)
        if (first + BURST) % (requests // 4) < BURST:
            print(
                f"{first + BURST:>9,} clients  peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
            )
    print(f"{(time.thread_time() - started) / requests * 1e6:.0f} µs of the loop's CPU time a request")
    middle, high, worst = np.percentile(delays, [50, 99, 100]) * 1000
    print(f"{BURST} requests take {middle:.1f} ms (median), {high:.1f} ms (99%), {worst:.0f} ms (worst)")
    app.monitor.close()
    print(f"{len(app.monitor.sessions()):,} clients kept, {app.monitor.dropped:,} requests dropped")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--requests", type=int, default=400_000)
    parser.add_argument("--rate", type=int, default=10_000, help="requests a second, at most")
    options = parser.parse_args()
    asyncio.run(serve(options.requests, options.rate))
