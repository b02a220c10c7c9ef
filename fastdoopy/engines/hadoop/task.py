"""Hadoop Streaming runs this program, as: task.py PLAN SHARED_FOLDER map|reduce"""

import os
import pickle
import struct
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from fastdoopy import storage
from fastdoopy.engines import pickling
from fastdoopy.engines.failures import TaskError
from fastdoopy.engines.plan import Plan

RANGE_SIZE = 32 << 20  # the driver reads results a range at a time
_KEY = struct.Struct(">II")  # the reducer, for ReducerPartitioner, and the partition, to sort by


@dataclass
class _Range:
    """A range of a task's file holds results of the task or the partition with one number."""

    number: int
    start: int
    end: int


def main(plan_file: str, shared: str, phase: str) -> int:
    """Run one attempt at a map or a reduce task, and return the exit status."""
    output, attempt = pickling.claim_stdout(), os.urandom(8).hex()
    threading.Thread(target=_send_heartbeats, daemon=True).start()
    try:
        plan: Plan = pickle.loads(Path(plan_file).read_bytes())
        plan.act_for_user()
        lines = sys.stdin.readlines() if phase == "map" else []
        start = time.perf_counter()
        pairs = (
            (pair for line in lines for pair in plan.map(line))
            if phase == "map"
            else plan.reduce(_shuffled())
        )
        if phase == "map" and plan.work.shuffle:
            for partition, value in pairs:
                key = _KEY.pack(plan.reducer_of(partition), partition)
                output.writelines([*pickling.frame(key), *pickling.frame(value)])
        else:
            _store(pairs, f"{shared}/results/{attempt}", output)
        output.close()
        milliseconds = round(1000 * (time.perf_counter() - start))
        _report(f"counter:fastdoopy,{phase.title()} work (ms),{milliseconds}")
    except Exception as error:
        failure = TaskError.of(error)
        print(failure.cause, *getattr(failure.cause, "__notes__", []), sep="\n", file=sys.stderr)
        with storage.create(f"{shared}/failures/{attempt}", force=False) as sink:
            sink.write(str(failure).encode(errors="backslashreplace"))
        return 1
    return 0


def _shuffled() -> Iterator[tuple[int, bytes]]:
    """Yield the partitions and pickled values that Hadoop sends to a reduce task."""
    frames = pickling.read_frames(sys.stdin.buffer)
    return ((_KEY.unpack(key)[1], value) for key, value in zip(frames, frames, strict=True))


def _store(pairs: Iterable[tuple[int, bytes]], path: str, output: IO[bytes]) -> None:
    """Write the results to a file, and print the range of it that each number's results take."""
    ranges: list[_Range] = []
    with ExitStack() as stack:
        for number, result in pairs:
            if not ranges:
                sink = stack.enter_context(storage.create(path, force=False))
            end = ranges[-1].end if ranges else 0
            if not ranges or ranges[-1].number != number or end - ranges[-1].start > RANGE_SIZE:
                ranges.append(_Range(number, end, end))
            for chunk in pickling.frame(result):
                sink.write(chunk)
                ranges[-1].end += len(chunk)
    name = os.path.basename(path)
    output.writelines(
        f"{each.number}\t{name} {each.start} {each.end}\n".encode() for each in ranges
    )


def _send_heartbeats() -> None:
    """Report to Hadoop now and then, because it kills a task that is silent for too long."""
    timeout = int(os.environ.get("mapreduce_task_timeout", 0)) / 1000  # noqa: SIM112
    while True:
        time.sleep(min(10, timeout / 5) if timeout else 10)
        # Unlike a status, which Streaming passes on only now and then, a counter always counts.
        _report("counter:fastdoopy,Heartbeats,1")


def _report(message: str) -> None:
    os.write(2, f"\nreporter:{message}\n".encode())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
