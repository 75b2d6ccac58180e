"""`python -m warpgauge`, and the `warpgauge` that pip installs. Both become the real program."""

import importlib.util
import os
import signal
import sys
from typing import NoReturn

from ._library import Error, command_path


def main() -> NoReturn:
    # The environment that holds this package serves the peers, whether or not it is activated.
    if not os.environ.get("WARPGAUGE_PYTHON") and importlib.util.find_spec("torch"):
        os.environ["WARPGAUGE_PYTHON"] = sys.executable
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        program = command_path()
    except Error as error:
        sys.exit(f"warpgauge: {error}")
    try:
        os.execv(program, [str(program), *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"warpgauge: cannot start {program}: {error.strerror}")


if __name__ == "__main__":
    main()
