"""The `egisel` command."""

import signal
import sys

from egisel import _native


def main() -> int:
    # Python would only note an interrupt, and act on it once the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main([sys.executable, "-P", "-m", "egisel"], _native.__file__, sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
