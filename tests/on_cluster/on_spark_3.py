"""test_spark.py runs this with pyspark 3.5, as: on_spark_3.py FASTQ_ON_HDFS

Its session is the engine's own, on local cores, where Spark alone would not retry a task.
"""

import os
import sys
from pathlib import Path

import oracle
import pyspark
import pytest
from sample_jobs import Fivemers, Troubled

import fastdoopy
from fastdoopy.engines.spark import results

assert pyspark.__version__.startswith("3.5.")
path = sys.argv[1]
text = bytes(fastdoopy.storage.read_whole(path))
records = oracle.parse(text)

engine = fastdoopy.SparkEngine(conf={"spark.ui.enabled": "false", "mapreduce.task.timeout": "3000"})
with engine.running() as session:
    assert session.conf.get("spark.speculation") == "true"
    assert fastdoopy.count(path, engine=engine) == oracle.count(records)

    job, shares = Troubled(os.getcwd(), "die", "hang", phases=["map"]), []
    found = fastdoopy.run(job, path, engine=engine, progress=lambda done, _: shares.append(done))
    assert list(found) == Fivemers.expected([records])
    assert Path("map hang").exists()
    assert shares

    fastdoopy.compress(path, engine=engine, block_size="11K")
    fastdoopy.compress(path, "here.uc", block_size="11K")
    assert fastdoopy.storage.read_whole(f"{path}.uc") == Path("here.uc").read_bytes()

    results.FETCH_SIZE = 200_000
    table = fastdoopy.kmer_batches(path, k=21, engine=engine).read_all()
    assert table == fastdoopy.kmer_batches(path, k=21).read_all()

    Path("bad").write_bytes(text + b"@b\nAC\n+\nIII\n")
    with pytest.raises(fastdoopy.FormatError, match="line 1204"):
        fastdoopy.count("bad", engine=fastdoopy.SparkEngine(split_size="40K"))

with pytest.raises(ImportError, match=r"needs Spark 4, and this is Spark 3\.5"):
    import fastdoopy.adapters.spark
print("passed")
