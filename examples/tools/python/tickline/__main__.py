"""Replaces this process with the tickline command, which lies in the package beside its libraries and the layer."""

import os
import signal
import sys
from typing import NoReturn


def main() -> NoReturn:
    # Python ignores these, and the command and the programs that it runs would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "bin", "tickline"), ["tickline", *sys.argv[1:]])


if __name__ == "__main__":
    main()
