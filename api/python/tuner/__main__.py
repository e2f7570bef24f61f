"""`python -m tuner`, and the wheel's `tuner` script: this process becomes the command."""

import os
import signal
import sys

from tuner import _installation


def main() -> None:
    _installation.announce_cuda_wheels()

    # Python ignores these, and a program that it starts would too.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)

    program = _installation.command()
    try:
        os.execv(program, ["tuner", *sys.argv[1:]])
    except OSError as cause:
        sys.exit(f"tuner: cannot start {program}: {cause.strerror}")


if __name__ == "__main__":
    main()
