"""Squares numbers in a traced library. The pool's workers end by _exit or SIGTERM."""

import ctypes
import multiprocessing
import os
import sys

library = ctypes.CDLL(sys.argv[1])


def square(number: int) -> int:
    everyone.wait()
    library.square(number)
    return os.getpid()


library.square(100)
context = multiprocessing.get_context("fork")
everyone = context.Barrier(4)
with context.Pool(4) as pool:
    print(len(set(pool.map(square, range(20), chunksize=1))))
