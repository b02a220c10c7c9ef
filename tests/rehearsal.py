"""A cluster engine that runs in this process, on pickled plans and small splits."""

import pickle
from dataclasses import dataclass, field

from fastdoopy.engines.cluster import ClusterEngine
from fastdoopy.engines.pickling import dump_job
from fastdoopy.engines.plan import manifest
from fastdoopy.errors import JobError


@dataclass(kw_only=True)
class Rehearsal(ClusterEngine):
    attempts: int = 1
    """Each map task runs this often, as with speculation, and its last attempt counts."""
    dies_after: int | None = None
    tasks_run: dict = field(default_factory=dict)

    def home(self):
        return None

    def _execute(self, plan, tasks, stack, progress):
        shipped, pairs = dump_job(plan), []
        for line in manifest(tasks):
            if self.dies_after == sum(self.tasks_run.values()):
                raise JobError("the cluster went away")
            self.tasks_run[plan.work.name] = self.tasks_run.get(plan.work.name, 0) + 1
            pairs += [list(pickle.loads(shipped).map(line)) for _ in range(self.attempts)][-1]
        if plan.work.shuffle:
            shares = [[] for _ in range(plan.reducers)]
            for pair in sorted(pairs, key=lambda pair: pair[0]):
                shares[plan.reducer_of(pair[0])].append(pair)
            pairs = [pair for share in shares for pair in pickle.loads(shipped).reduce(share)]
        return (pickle.loads(result) for _, result in pairs)
