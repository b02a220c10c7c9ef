"""A pydoop job that counts bases. docs/pydoop.md has the command that submits it."""

from pydoop.mapreduce import api, pipes

from fastdoopy.adapters.pydoop import BatchReader


class Bases(BatchReader):
    columns = ("bases",)  # names and qualities are neither fetched nor decoded
    overlap = 0  # a chromosome comes in pieces


class Count(api.Mapper):
    def map(self, context):
        bases = context.value.bases.data.tobytes().upper()
        counts = {letter: bases.count(letter.encode()) for letter in "ACGTN"}
        counts["other"] = len(bases) - sum(counts.values())
        for letter, count in counts.items():
            context.emit(letter, count)


class Sum(api.Reducer):
    def reduce(self, context):
        context.emit(context.key, sum(context.values))


def main():
    pipes.run_task(pipes.Factory(Count, reducer_class=Sum, record_reader_class=Bases))
