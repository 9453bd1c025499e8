"""Runs small programs that use the module, and reads their traces."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path
from typing import Any

PRELUDE = """\
import ctypes, os, sys, time, tickline
from tickline import scope
library = ctypes.CDLL(os.environ["TRACED_LIBRARY"])
"""


class Trace:
    def __init__(self, path: Path) -> None:
        whole = json.loads(path.read_text())
        self.events: list[dict[str, Any]] = whole["traceEvents"]
        self.lost_events: int = whole["otherData"]["lost_events"]

    def with_phase(self, phase: str) -> list[dict[str, Any]]:
        return sorted((event for event in self.events if event["ph"] == phase), key=lambda event: event.get("ts", 0))

    def paths(self) -> list[str]:
        """Each span on a thread's track, after the names of those around it."""
        spans = self.with_phase("X")
        return [
            "/".join(
                outer["name"]
                for outer in spans
                if outer["tid"] == span["tid"] and outer["ts"] <= span["ts"] < outer["ts"] + outer["dur"]
            )
            for span in spans
        ]

    def async_ms(self) -> list[tuple[str, float]]:
        ends = {json.dumps([event.get("id"), event.get("id2")]): event["ts"] for event in self.with_phase("e")}
        return [
            (begin["name"], (ends[json.dumps([begin.get("id"), begin.get("id2")])] - begin["ts"]) / 1000)
            for begin in self.with_phase("b")
        ]


class Module(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_all(self, program: str, status: int = 0, **variables: str) -> list[Trace]:
        (self.folder / "program.py").write_text(PRELUDE + textwrap.dedent(program))
        environment = os.environ | {"PYTHONPATH": os.environ["BUILD"] + "/examples/python"} | variables
        done = subprocess.run(
            [sys.executable, "program.py"], cwd=self.folder, env=environment, capture_output=True, text=True, timeout=60
        )
        self.assertEqual(done.returncode, status, done.stderr)
        traces = [Trace(path) for path in self.folder.glob("trace-*.json")]
        self.assertEqual([trace.lost_events for trace in traces], [0] * len(traces), done.stderr)
        return traces

    def run_one(self, program: str, status: int = 0) -> Trace:
        (trace,) = self.run_all(program, status)
        self.assertNotIn("unfinished", json.dumps(trace.events))
        return trace

    def assert_async(self, trace: Trace, least_ms: list[tuple[str, float]]) -> None:
        self.assertEqual([name for name, _ in trace.async_ms()], [name for name, _ in least_ms])
        for (name, length), (_, least) in zip(trace.async_ms(), least_ms):
            self.assertGreaterEqual(length, least * 0.99, name)

    def test_spans_nest_with_a_library_both_ways(self) -> None:
        trace = self.run_one("""
            with scope("generate"):
                library.infer(1)
                library.call_back(ctypes.CFUNCTYPE(None)(scope("sample")(lambda: None)))
            try:
                with scope("fails"):
                    raise KeyError
            except KeyError:
                library.infer(0)
        """)
        self.assertEqual(
            trace.paths(),
            ["generate", "generate/infer", "generate/call back", "generate/call back/sample", "fails", "infer"],
        )

    def test_values(self) -> None:
        trace = self.run_one(r"""
            import fractions, pathlib
            class Index:
                def __index__(self): return 7
            values = dict(name="é\"", empty="", yes=True, least=-2**63, most=2**64 - 1, huge=2**70, real=0.5,
                          shape=(1, Index()), mixed=[1, 2.5], none=(), path=pathlib.Path("a/b"), index=Index(),
                          fraction=fractions.Fraction(1, 4), odd="a\0b\udcff")
            with scope("span\udc80", **values):
                tickline.instant("mark", **values)
            tickline.counter("queue", 3)
        """)
        expected = dict(  # The trace has integers that a double would round as text.
            name='é"', empty="", yes=True, least=str(-(2**63)), most=str(2**64 - 1), huge=2.0**70, real=0.5, shape=[1, 7],
            mixed=[1, 2.5], none=[], path="a/b", index=7, fraction=0.25, odd=r"a\x00b\udcff",
        )  # fmt: skip
        self.assertEqual(trace.paths(), [r"span\udc80"])
        for phase in "Xi":
            self.assertEqual(trace.with_phase(phase)[0]["args"], expected)
            self.assertIs(trace.with_phase(phase)[0]["args"]["yes"], True)
        self.assertEqual([(each["name"], *each["args"].values()) for each in trace.with_phase("C")], [("queue", 3)])

    def test_a_wrong_argument_is_a_type_error_even_while_off(self) -> None:
        traces = self.run_all("""
            from tickline import *
            class Tensor:
                def __float__(self): raise ValueError
            for enabled in False, True:
                set_enabled(enabled)
                for call in ["scope()", "scope(3)", "scope(b'a')", "scope('a', 1)", "scope(name='a')", "scope(print)",
                             "scope('a', k=None)", "scope('a', k={})", "scope('a', k=b'1')", "scope('a', k=['1'])",
                             "scope('a', k=1j)", "scope('a', k=[[1]])", "scope('a')(3)", "scope('a')()", "Scope()",
                             "instant(None)", "instant('a', k=object())", "counter('a')", "counter('a', '1')",
                             "counter(1, 1)", "dump(3)", "dump()", "clear(1)", "set_enabled('off')", "function('a')",
                             "function(int)", "os._exit('1')", "scope('a', k=Tensor())"]:
                    try:
                        eval(call)
                    except TypeError:
                        continue
                    sys.exit(call)
        """)
        self.assertEqual(traces, [])

    def test_dump_clear_and_set_enabled(self) -> None:
        trace = self.run_one("""
            import pathlib, unittest
            with scope("warm-up"): library.infer(0)
            tickline.dump(pathlib.Path("early.json"))
            unittest.TestCase().assertRaisesRegex(OSError, "missing/a.json", tickline.dump, "missing/a.json")
            tickline.clear()
            tickline.set_enabled(False)
            with scope("off"):
                library.infer(0)
                tickline.set_enabled(True)
            with scope("kept"): pass
        """)
        self.assertEqual(trace.paths(), ["kept"])
        self.assertEqual(Trace(self.folder / "early.json").paths(), ["warm-up", "warm-up/infer"])

    def test_a_program_that_is_not_traced_leaves_no_file(self) -> None:
        program = """
            import threading
            threading.Thread(target=scope("work")(tickline.instant), args=["mark"]).start()
        """
        self.assertEqual(self.run_all(program, TICKLINE_ENABLED="0"), [])
        self.run_all("os._exit(0)", TICKLINE_RING_FILE="idle.ring")
        self.assertEqual(os.listdir(self.folder), ["program.py"])

    def test_threads_share_a_decorated_function_and_keep_their_names(self) -> None:
        trace = self.run_one("""
            import threading
            barrier = threading.Barrier(3)
            @tickline.function
            def work(depth, milliseconds):
                barrier.wait()
                work(depth - 1, milliseconds) if depth else library.infer(milliseconds)
            for index in range(3):
                threading.Thread(target=work, args=[1, 10 * index], name=f"worker {index}").start()
        """)
        self.assertEqual(sorted(trace.paths()), sorted(["work", "work/work", "work/work/infer"] * 3))
        names = {event["args"]["name"] for event in trace.with_phase("M") if event["name"] == "thread_name"}
        self.assertLessEqual({"worker 0", "worker 1", "worker 2"}, names)

    def test_a_suspended_task_is_no_parent(self) -> None:
        trace = self.run_one("""
            import asyncio
            async def request(name, seconds):
                with scope(name, seconds=seconds):
                    try:
                        await asyncio.sleep(seconds)
                    finally:
                        with scope("decode"):
                            library.infer(0)
            async def main():
                await asyncio.gather(request("first", 0.02), request("longest", 0.06), request("inner", 0.04))
            with scope("serve"):
                asyncio.run(main())
        """)
        self.assertEqual(trace.paths(), ["serve"] + ["serve/decode", "serve/decode/infer"] * 3)
        self.assert_async(trace, [("first", 20), ("longest", 60), ("inner", 40)])
        self.assertEqual([begin["args"]["seconds"] for begin in trace.with_phase("b")], [0.02, 0.06, 0.04])

    def test_a_suspended_span_is_whole_or_absent(self) -> None:
        trace = self.run_one("""
            import threading
            def suspended(name):
                with scope(name):
                    yield
            kept, absent, moved = map(suspended, ["kept", "absent", "moved"])
            next(kept)
            tickline.set_enabled(False)
            next(absent), list(kept)
            tickline.set_enabled(True)
            next(moved), list(absent)
            threading.Thread(target=list, args=[moved]).start()
        """)
        self.assert_async(trace, [("kept", 0), ("moved", 0)])
        self.assertEqual(len(trace.with_phase("e")), 2)

    def test_an_exit_stack_that_waits(self) -> None:
        trace = self.run_one("""
            import asyncio, contextlib
            async def request(name, seconds):
                with contextlib.ExitStack() as stack:
                    stack.enter_context(scope(name))
                    await asyncio.sleep(seconds)
            async def main():
                await asyncio.gather(request("quick", 0.01), request("slow", 0.05))
            asyncio.run(main())
        """)
        self.assert_async(trace, [("quick", 10), ("slow", 50)])

    def test_blocks_that_overlap_unannounced_keep_their_lengths(self) -> None:
        trace = self.run_one("""
            first, second = scope("first").__enter__(), scope("second").__enter__()
            first.__exit__()
            time.sleep(0.02)
            second.__exit__()
            library.infer(0)
        """)
        self.assertEqual(trace.paths(), ["first", "infer"])
        self.assert_async(trace, [("second", 20)])

    def test_generators_and_context_managers(self) -> None:
        trace = self.run_one("""
            import asyncio, contextlib
            def tokens(name):
                with scope(name):
                    for _ in range(2):
                        with scope("step"): library.infer(5)
                        yield
            for _ in zip(tokens("left"), tokens("right")):
                library.infer(0)

            @contextlib.contextmanager
            def phase(name):
                with scope(name):
                    yield
            async def main():
                with phase("busy"): library.infer(0)
                with phase("waits"): await asyncio.sleep(0.01)
            asyncio.run(main())
        """)
        self.assertEqual(trace.paths(), (["step", "step/infer"] * 2 + ["infer"]) * 2 + ["busy", "busy/infer"])
        self.assert_async(trace, [("left", 20), ("right", 15), ("waits", 10)])

    def test_the_program_sees_no_change_in_its_generators_and_threads(self) -> None:
        trace = self.run_one("""
            import _thread, asyncio, threading, types
            @tickline.function
            async def tokens():
                try:
                    yield 1
                finally:
                    await asyncio.sleep(0.01)
                    tickline.instant("cleaned up")
            @tickline.function
            @types.coroutine
            def pause():
                yield
            async def main():
                global unfinished
                asyncio.get_running_loop().set_exception_handler(lambda *_: os._exit(9))
                unfinished = tokens()
                await anext(unfinished)
                await pause()
            asyncio.run(main())
            done = threading.Event()
            _thread.start_new_thread(lambda: (tickline.instant("foreign"), done.set()), ())
            done.wait()
            assert threading.enumerate() == [threading.main_thread()]
        """)
        self.assertEqual([mark["name"] for mark in trace.with_phase("i")], ["cleaned up", "foreign"])

    def test_a_decorator_keeps_the_kind_of_function(self) -> None:
        trace = self.run_one("""
            import asyncio, inspect
            class Model:
                @tickline.function
                def run(self, size: int = 1):
                    "Runs."
                    return size
                @tickline.function
                @staticmethod
                def load(): return 2
            assert Model().run(size=3) == 3 and Model().load() == 2
            assert Model.run.__doc__ == "Runs." and "size" in inspect.signature(Model.run).parameters

            @scope("echo")
            def echo():
                time.sleep(0.01)
                return (yield (yield 1))
            running = echo()
            assert (next(running), running.send(2), list(running)) == (1, 2, [])

            @scope("wait")
            async def wait(seconds):
                return await asyncio.sleep(seconds, seconds)
            closed = []
            @scope("stream")
            async def stream():
                try:
                    yield (yield await asyncio.sleep(0.01, 1))
                except KeyError:
                    yield "caught"
                finally:
                    closed.append(True)
            async def main():
                assert await asyncio.gather(wait(0.01), wait(0.05)) == [0.01, 0.05]
                running = stream()
                assert [await anext(running), await running.asend(2), await running.athrow(KeyError())] == [1, 2, "caught"]
                await running.aclose()
                assert closed and [item async for item in stream()] == [1, None]
            asyncio.run(main())
        """)
        self.assertEqual(trace.paths(), ["Model.run", "Model.load"])
        self.assert_async(trace, [("echo", 10), ("wait", 10), ("wait", 50), ("stream", 10), ("stream", 10)])

    def test_every_kind_of_worker_leaves_its_spans(self) -> None:
        traces = self.run_all("""
            import concurrent.futures, multiprocessing
            def work(name):
                with scope(name): library.infer(1)
            if __name__ == "__main__":
                for method in "fork", "forkserver", "spawn":
                    context = multiprocessing.get_context(method)
                    with scope("parent"):
                        with context.Pool(1) as pool:  # Its end terminates the worker.
                            pool.apply(work, [method + " pool"])
                        with concurrent.futures.ProcessPoolExecutor(1, context) as executor:
                            executor.submit(work, method + " executor").result()
                worker = context.Process(target=os._exit, args=[3])
                worker.start()
                worker.join()
                assert worker.exitcode == 3
        """)
        names = [f"{method} {kind}" for method in ("fork", "forkserver", "spawn") for kind in ("pool", "executor")]
        expected = [[name, f"{name}/infer"] for name in names] + [["parent"] * 3]
        self.assertEqual(sorted(trace.paths() for trace in traces), sorted(expected))

    def test_ctrl_c_leaves_the_trace(self) -> None:
        program = """
            import signal
            signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
            with scope("interrupted"):
                signal.raise_signal(signal.SIGINT)
        """
        self.assertEqual(self.run_one(program, -signal.SIGINT).paths(), ["interrupted"])

    def test_spans_leak_nothing(self) -> None:
        self.run_all(
            """
            import tracemalloc
            def record():
                for index in range(2000):
                    with scope(f"{index}\\0", text=str(index), shape=(index, 0.5)):
                        tickline.instant(str(index), size=index << 60)
            record()
            tracemalloc.start()
            record()
            assert tracemalloc.get_traced_memory()[0] < 10_000
            """,
            TICKLINE_OUTPUT="",
        )
