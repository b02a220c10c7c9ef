"""Tasks have tokens and no ticket, and what is made of an encryption zone stays in it."""

import gzip
import os
import subprocess
from pathlib import Path

import oracle
import pyspark
import pytest
import texts
from conftest import COMMAND, save
from sample_jobs import Fivemers

import fastdoopy
from fastdoopy.engines.hadoop.results import LARGEST_INLINE
from fastdoopy.engines.zones import scratch_in_zone

from ..conftest import download, shell, upload
from ..test_hdfs_joining import concatenate, copy_here
from .conftest import AS_SUPERUSER, audited

TEXT = texts.fastq(300)


@pytest.fixture(scope="module")
def zones(cluster):
    """The user owns the first of them. The second is the superuser's, and holds a file."""
    name = os.urandom(4).hex()
    own, others = f"/tmp/{name}-own", f"/tmp/{name}-others"
    script = """
        hadoop key create $0; hdfs dfs -mkdir $1 $2
        hdfs crypto -createZone -keyName $0 -path $1 & hdfs crypto -createZone -keyName $0 -path $2
        wait $!; hdfs dfs -chown analyst $1 & hdfs dfs -touchz $2/reads; wait $!
    """
    variables = [f"{key}={value}" for key, value in cluster.items()]
    shell("env", *variables, *AS_SUPERUSER, "sh", "-ec", script, name, own, others)
    return f"hdfs://alpha{own}", f"hdfs://alpha{others}"


def test_the_home_is_the_principals(hdfs):
    assert hdfs.startswith("hdfs://alpha/user/analyst/")


def test_without_a_ticket(hdfs):
    environment = os.environ | {"KRB5CCNAME": "FILE:absent"}
    done = subprocess.run(
        [*COMMAND, "count", hdfs], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "hdfs://alpha: the cluster needs a Kerberos ticket; run kinit" in done.stderr


class Bulky(Fivemers):
    """Its last result is so large that the task must write a file for it."""

    def reduce(self, partition, values):
        yield from super().reduce(partition, values)
        if partition == self.partitions - 1:
            yield bytes(LARGEST_INLINE)


def test_a_hadoop_job_keeps_to_its_inputs_zone(zones):
    reads, engine = upload(TEXT, f"{zones[0]}/run/reads"), fastdoopy.HadoopEngine()
    with audited("create") as created:
        *found, _ = fastdoopy.run(Bulky(), reads, engine=engine)
    assert found == Fivemers.expected([oracle.parse(TEXT)])
    ours = [(user, f"hdfs://alpha{path}") for user, path in created if "/.fastdoopy-" in path]
    assert all(path.startswith(f"{zones[0]}/") for _, path in ours)
    assert any("auth:TOKEN" in user and "/results/" in path for user, path in ours)


def test_spark_on_yarn_writes_from_one_nameservice_to_a_zone_on_another(zones, second):
    keys = {
        "spark.master": "yarn",
        "spark.yarn.jars": f"local:{Path(pyspark.__file__).with_name('jars')}/*",
        "spark.executor.memory": "512m",
        "spark.executor.instances": "1",
        "spark.ui.enabled": "false",
    }
    save("spark.conf", "".join(f"{key}={value}\n" for key, value in keys.items()))
    reads, output = upload(gzip.compress(TEXT), f"{second}/in.gz"), f"{zones[0]}/spark.uc"
    with audited("create") as created:
        shell(*COMMAND, "compress", reads, "-o", output, "--engine=spark", "--conf=spark.conf")
    assert gzip.decompress(download(reads)) == shell(*COMMAND, "cat", output).encode()
    assert any("auth:TOKEN" in user and "-own/" in path for user, path in created)


def test_where_temporary_files_go(zones, hdfs, request):
    own, others = zones
    plain, reads = upload(TEXT, f"{hdfs}/reads"), upload(TEXT, f"{own}/kept/reads")
    assert scratch_in_zone([plain, "local"]) is None
    assert scratch_in_zone([plain, reads]) == f"{own}/kept"
    assert scratch_in_zone([f"{others}/reads"]) == f"{others}/.Trash"
    shell("hdfs", "dfs", "-chmod", "555", f"{own}/kept")
    assert scratch_in_zone([reads]) == own
    with pytest.raises(fastdoopy.UsageError, match=f"encryption zones {own} and {others}"):
        fastdoopy.count([reads, f"{others}/reads"], engine="hadoop")
    request.getfixturevalue("no_java")
    with pytest.raises(fastdoopy.UsageError, match="must stay in the encryption zone"):
        scratch_in_zone([reads])


def test_in_a_zone_parts_are_copied(zones, caplog):
    path = concatenate([TEXT[:99], TEXT[99:]], f"{zones[0]}/joined", run=copy_here)
    assert download(path) == TEXT
    assert "encryption zone" in caplog.text
