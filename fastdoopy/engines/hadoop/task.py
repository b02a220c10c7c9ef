"""Hadoop Streaming runs this program, as: task.py PLAN SHARED_FOLDER map|reduce"""

import os
import pickle
import struct
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from fastdoopy import storage
from fastdoopy.engines import liveness, pickling
from fastdoopy.engines.failures import TaskError
from fastdoopy.engines.hadoop import results
from fastdoopy.engines.plan import Plan
from fastdoopy.errors import JobError

_KEY = struct.Struct(">II")  # the reducer, for ReducerPartitioner, and the partition, to sort by
# ProgressInputFormat reads this counter. To Hadoop, any report of a counter is a heartbeat.
_PROGRESS = "\nreporter:counter:fastdoopy,Progress (thousandths),{}\n"


def main(plan_file: str, shared: str, phase: str) -> int:
    """Run one attempt at a map or a reduce task, and return the exit status."""
    output = pickling.claim_stdout()
    try:
        line = sys.stdin.read() if phase == "map" else None
        timeout = liveness.timeout_of({liveness.TIMEOUT_KEY: _setting(liveness.TIMEOUT_KEY)})
        with liveness.watched(timeout, _stored_range(line), _PROGRESS):
            plan: Plan = pickle.loads(Path(plan_file).read_bytes())
            plan.act_for_user()
            start = time.perf_counter()
            _run(plan, line, shared, output)
            output.close()
        milliseconds = round(1000 * (time.perf_counter() - start))
        counter = f"fastdoopy,{phase.title()} work (ms),{milliseconds}"
        print(f"\nreporter:counter:{counter}", file=sys.stderr)
    except Exception as error:
        failure = TaskError.of(error)
        print(failure.cause, *getattr(failure.cause, "__notes__", []), sep="\n", file=sys.stderr)
        with storage.create(f"{shared}/failures/{os.urandom(8).hex()}", force=False) as sink:
            sink.write(str(failure).encode(errors="backslashreplace"))
        return 1
    return 0


def _run(plan: Plan, line: str | None, shared: str, output: IO[bytes]) -> None:
    """Map a line of the manifest or, with none, reduce what Hadoop sends."""
    pairs = liveness.counting_steps(plan.map(line) if line else plan.reduce(_shuffled()))
    if line and plan.work.shuffle:
        for partition, value in pairs:
            key = _KEY.pack(plan.reducer_of(partition), partition)
            output.writelines([*pickling.frame(key), *pickling.frame(value)])
        return
    if line and line.split()[3] != _setting("mapreduce.task.partition"):
        raise JobError("Hadoop has reordered the tasks, so their results would be out of order")
    output.write(results.store((result for _, result in pairs), shared))


def _stored_range(line: str | None) -> range:
    """Return the stored bytes that a line of the manifest names."""
    return range(*map(int, line.split()[1:3])) if line else range(0)


def _shuffled() -> Iterator[tuple[int, bytes]]:
    """Yield the partitions and pickled values that Hadoop sends to a reduce task."""
    frames = liveness.counting_steps(pickling.read_frames(sys.stdin.buffer))
    return ((_KEY.unpack(key)[1], value) for key, value in zip(frames, frames, strict=True))


def _setting(key: str) -> str:
    """Return the value of one of the job's keys, which Streaming puts in the environment."""
    return os.environ[key.replace(".", "_")]


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
