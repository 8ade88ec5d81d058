"""The `seamgate` command."""

import os
import signal
import sys
import sysconfig

from seamgate._native import run_command


def main() -> None:
    # Python's own handler would never get to run while the command does.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The running executable is the interpreter, which is not what an installed hook should call.
    script = sys.argv[0] if __name__ != "__main__" else os.path.join(sysconfig.get_path("scripts"), "seamgate")
    os.environ.setdefault("SEAMGATE_COMMAND", os.path.abspath(script))
    sys.exit(run_command(["seamgate", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
