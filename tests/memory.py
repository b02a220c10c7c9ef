"""Measures the memory that a command takes."""

import subprocess
import sys

from conftest import COMMAND

# A child starts with its parent's peak, so the command is started from a small process.
_MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss << 10)"
)


def peak_memory(*arguments):
    """Run fastdoopy, which must succeed and print nothing, and return its peak in bytes."""
    command = [sys.executable, "-c", _MEASURE, *COMMAND, *arguments]
    return int(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
