"""What a span costs in Python, beside an empty `with lock:` and VizTracer. Each figure is the least of 30 batches."""

import asyncio
import threading
import time
import timeit

import tickline
from viztracer import VizTracer, log_sparse

COUNT = 20_000
lock = threading.Lock()
# As under `viztracer --log_sparse`, it records only what is marked.
peer = VizTracer(verbose=0, log_sparse=True)
traced = tickline.function(lambda: None)
traced_by_peer = log_sparse(lambda: None)


async def in_coroutine() -> float:
    begin = time.perf_counter()
    for _ in range(COUNT):
        with tickline.scope("empty"):
            pass
    return time.perf_counter() - begin


statements = [
    "with lock: pass",
    "with tickline.scope('empty'): pass",
    "with peer.log_event('empty'): pass",
    "with tickline.scope('empty', tokens=3): pass",
    "traced()",
    "traced_by_peer()",
    "tickline.instant('mark')",
    "tickline.counter('queue', 3)",
]
rounds = [
    [timeit.timeit(statement, globals=globals(), number=COUNT) for statement in statements]
    + [asyncio.run(in_coroutine())]
    for _ in range(30)
]
least_ns = [min(seconds) / COUNT * 1e9 for seconds in zip(*rounds)]
for name, cost_ns in zip([*statements, "an empty span in a coroutine"], least_ns):
    print(f"{cost_ns:6.0f} ns  {cost_ns / least_ns[0]:5.2f} locks  {name}")
if peer.parse() == 0:
    raise SystemExit("VizTracer recorded nothing")
