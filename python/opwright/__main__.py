"""The `opwright` command, which is a native program inside this package."""

import os
import signal
import sys

from opwright._paths import PREFIX


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which would be inherited.
    os.execv(PREFIX / "bin" / "opwright", ["opwright", *sys.argv[1:]])


if __name__ == "__main__":
    main()
