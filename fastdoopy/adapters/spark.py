"""Provides the data source behind `spark.read.format("fastdoopy")`."""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pyspark
from pyspark.sql.types import StringType, StructField, StructType

from fastdoopy.config.values import as_truth, suggestion
from fastdoopy.errors import UsageError
from fastdoopy.reading import reader
from fastdoopy.reading.samples import Request
from fastdoopy.reading.splits import Split, paired_splits, splits
from fastdoopy.records import arrow
from fastdoopy.storage import hadoop_conf

if TYPE_CHECKING:
    import pyarrow

try:
    from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
except ModuleNotFoundError:
    raise ImportError(
        f"the data source needs Spark 4, and this is Spark {pyspark.__version__}, "
        'on which jobs still run with engine="spark"'
    ) from None

_OPTIONS = ("path", "paths", "mates", "interleaved", "columns", "splitsize", "reference")


class FastdoopySource(DataSource):
    """The data source reads any container.

    Spark prunes no columns for a Python source, so name those needed.
    """

    @classmethod
    def name(cls) -> str:
        """Return the name that `spark.read.format` takes."""
        return "fastdoopy"

    def schema(self) -> StructType:
        """Check the options, and return a field of strings for each column that is to be read."""
        for option in self.options:
            if option.lower() not in _OPTIONS:
                raise UsageError(f"unknown option {option}{suggestion(option.lower(), _OPTIONS)}")
        names = self.options.get("columns")
        columns = None if names is None else names.replace(",", " ").split()
        with reader.open(
            self._paths(), self._optional_path("mates"), interleaved=self._is_interleaved()
        ) as records:
            fields = records.to_arrow(columns).schema.names
        return StructType([StructField(field, StringType()) for field in fields])

    def reader(self, schema: StructType) -> DataSourceReader:
        """Divide the inputs into splits, each of which becomes a partition."""
        paths, mates = self._paths(), self._optional_path("mates")
        size, reference = self.options.get("splitsize"), self._optional_path("reference")
        if mates or self._is_interleaved():
            return _Reader(
                paired_splits(paths, mates, size=size, reference=reference), schema.fieldNames()
            )
        return _Reader(splits(paths, size=size, reference=reference), schema.fieldNames())

    def _paths(self) -> list[str]:
        paths = json.loads(self.options.get("paths", "[]")) or [self.options.get("path")]
        if None in paths:
            raise UsageError("give load() the path to read")
        return _resolved(paths)

    def _optional_path(self, option: str) -> str | None:
        return _resolved([self.options[option]])[0] if option in self.options else None

    def _is_interleaved(self) -> bool:
        return as_truth(self.options.get("interleaved", "false"))


def _resolved(paths: list[str]) -> list[str]:
    """Put bare paths on Hadoop's default file system, as Spark's own sources do."""
    conf = hadoop_conf.load({})
    return [hadoop_conf.on_default(path, conf) for path in paths]


class _Reader(DataSourceReader):
    """The reader gives each split to Spark as Arrow batches."""

    def __init__(self, splits: Sequence[Split[Any, Any]], fields: list[str]) -> None:
        self._splits, self._fields = splits, fields

    def partitions(self) -> list[InputPartition]:
        partitions = [InputPartition(split) for split in self._splits]
        self._splits = ()  # the reader travels with every task
        return partitions

    def read(self, partition: InputPartition) -> Iterator["pyarrow.RecordBatch"]:
        import pyarrow

        split: Split[Any, Any] = partition.value
        columns = {arrow.column_name(field) for field in self._fields}
        schema = pyarrow.schema([(field, pyarrow.string()) for field in self._fields])
        for group in split.read_set.map(None, Request(frozenset(columns))):
            yield arrow.of_batches(group, self._fields).cast(schema)
