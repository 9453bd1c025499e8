"""spans.py RUNTIME LIBRARY: Python's spans, through RUNTIME's functions, around the C++ spans of LIBRARY."""

import ctypes
import sys


class Argument(ctypes.Structure):
    _fields_ = [
        ("key", ctypes.c_char_p),
        ("type", ctypes.c_uint32),
        ("size", ctypes.c_uint32),
        ("integer", ctypes.c_int64),
    ]


tickline = ctypes.CDLL(sys.argv[1])
library = ctypes.CDLL(sys.argv[2])
tickline.tickline_begin.restype = ctypes.c_uint64
tickline.tickline_begin_span.restype = ctypes.c_uint64
tickline.tickline_begin_span.argtypes = [ctypes.c_char_p, ctypes.POINTER(Argument), ctypes.c_size_t]
tickline.tickline_end.argtypes = [ctypes.c_uint64]
tickline.tickline_counter.argtypes = [ctypes.c_char_p, ctypes.c_double]


def callback() -> None:
    inner = tickline.tickline_begin_span(b"callback", Argument(b"layer", 1, 0, 3), 1)
    library.cxx_scope()
    tickline.tickline_end(inner)


outer = tickline.tickline_begin(b"python")
library.cxx_scope()
library.cxx_around(ctypes.CFUNCTYPE(None)(callback))
tickline.tickline_counter(b"loss", 0.25)
tickline.tickline_end(outer)
