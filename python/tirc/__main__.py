"""The tirc command."""

import os
import signal
import sys

from . import _native


def main() -> int:
    # Python would hold both signals back until the native code returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _native.main([os.fsencode(word) for word in sys.argv])


if __name__ == "__main__":
    sys.exit(main())
