"""Starts and ends the process of the command line, with as little work as Python allows."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn


def main() -> NoReturn:
    """Run the process's command line, and exit."""
    gc.set_threshold(50_000)  # importing would set off dozens of collections
    status = None

    @atexit.register  # before any other handler, so that it runs after them all
    def skip_tearing_down() -> None:
        """Leave without freeing every module and object, which takes some milliseconds."""
        if status is not None:
            for stream in (sys.stdout, sys.stderr):
                with suppress(OSError):  # a closed pipe has already set the status
                    stream.flush()
            os._exit(status)

    import fastdoopy.cli

    status = fastdoopy.cli.main()
    sys.exit(status)


if __name__ == "__main__":
    main()
