"""Measures, from outside, what one process and its children read and write."""

import re
import subprocess
import tempfile
from pathlib import Path

_CALLS = (
    "read,pread64,readv,preadv,preadv2,recvfrom,recvmsg,"
    "write,pwrite64,writev,pwritev,sendto,sendmsg,sendfile,copy_file_range,mmap"
)
_TRANSFER = re.compile(r"(\w+)\(\d+<([^>]*)>.* = (\d+)$")
_MAPPING = re.compile(r"mmap\(\w+, (\d+), [\w|]+, [\w|]+, \d+<([^>]*)>")


def bytes_moved(command: list[str], folders: list[Path]) -> int:
    """Run a command, and return the bytes that it passed through sockets or through some folders.

    A mapped file counts in full. Its own code and libraries lie elsewhere, and do not count.
    """
    places = ("socket:", "TCP", "UNIX", *map(str, folders))
    with tempfile.TemporaryDirectory() as traces:
        options = ["--seccomp-bpf", "-ff", "-qq", "-y", "-s0", f"-etrace={_CALLS}"]
        subprocess.run(["strace", *options, f"-o{traces}/trace", *command], check=True)
        total = 0
        for trace in Path(traces).iterdir():
            for line in trace.read_text(errors="replace").splitlines():
                if found := _MAPPING.match(line):
                    total += int(found[1]) if found[2].startswith(places) else 0
                elif found := _TRANSFER.match(line):
                    total += int(found[3]) if found[2].startswith(places) else 0
    return total
