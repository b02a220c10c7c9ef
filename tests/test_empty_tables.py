"""A table has the same columns and types whatever is in it, so that several can be joined."""

import pyarrow.parquet
import pytest
import texts
from conftest import save
from rehearsal import Rehearsal

import fastdoopy

TABLES = {
    "count": fastdoopy.count,
    "stats": fastdoopy.stats,
    "kmers": fastdoopy.kmers,
    "long kmers": lambda *paths, **options: fastdoopy.kmers(*paths, k=40, **options),
    "histogram": lambda reads, out, **options: fastdoopy.kmers(reads, histogram=out, **options),
    "compare": lambda reads, out, **options: fastdoopy.compare(
        {"a": reads, "b": reads}, out, filter="none", **options
    ),
    **{
        f"search {' '.join(kind)}": lambda *paths, kind=kind, **options: fastdoopy.search(
            *paths, sequences="ACGT", **kind, **options
        )
        for kind in (
            {},
            {"edits": 1},
            {"counts": True, "mismatches": 1},
            {"counts": True, "by_input": True},
        )
    },
}


@pytest.mark.parametrize("engine", ["local", Rehearsal()], ids=["local", "cluster"])
@pytest.mark.parametrize("table", TABLES)
def test_an_empty_table_has_the_schema_of_a_full_one(table, engine):
    schemas = []
    for number, text in enumerate([texts.fastq(50), b"", b">a\nNN\n"]):
        TABLES[table](save("in", text), f"{number}.parquet", engine=engine)
        schemas.append(pyarrow.parquet.read_schema(f"{number}.parquet"))
    full, *empty = schemas
    assert all(each.equals(full, check_metadata=True) for each in empty)
    assert pyarrow.null() not in full.types
