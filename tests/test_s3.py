"""Against moto's S3 server, on loopback."""

import gzip
import os
import pickle
import socket
import subprocess
import sys
import time
from pathlib import Path

import boto3
import genomes
import oracle
import pytest
import texts
from conftest import COMMAND, rows, save

import fastdoopy
from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.engines.pickling import dump_job
from fastdoopy.reading.inputs import find_inputs

TEXT = texts.fastq(2000)


@pytest.fixture(scope="module")
def server():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        for name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
            patch.setenv(name, "us-east-1")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            patch.setenv(name, "test")
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                for _ in range(600):
                    with socket.socket() as client:
                        if client.connect_ex(("127.0.0.1", port)) == 0:
                            break
                    time.sleep(0.1)
                yield boto3.client("s3")
            finally:
                process.kill()


@pytest.fixture
def bucket(server, request):
    name = request.node.name.replace("_", "-")[:60].strip("-")
    server.create_bucket(Bucket=name)
    return name


def objects(server, bucket):
    keys = (each["Key"] for each in server.list_objects_v2(Bucket=bucket).get("Contents", []))
    return {
        key: server.get_object(Bucket=bucket, Key=key)["Body"].read()
        for key in keys
        if key[-1] != "/"
    }


def test_archives_go_up_and_are_read_in_place(server, bucket):
    uri = f"s3://{bucket}/run #1/reads?%41.uc"
    fastdoopy.compress(save("in", TEXT), block_size="50K")
    fastdoopy.compress("in", uri, block_size="50K")
    with open("in.uc", "rb") as file:
        assert objects(server, bucket) == {"run #1/reads?%41.uc": file.read()}
    fastdoopy.verify(uri)
    assert rows(fastdoopy.open(uri)[1500:1502]) == texts.reads(2000)[1500:1502]
    with pytest.raises(fastdoopy.StorageError, match="--force"):
        fastdoopy.compress("in", uri)
    with pytest.raises(fastdoopy.UsageError, match="replace the input"):
        fastdoopy.compress(uri, uri, force=True)


def test_globs_and_streams(server, bucket):
    server.put_object(Bucket=bucket, Key="a/1.fq.gz", Body=gzip.compress(TEXT))
    server.put_object(Bucket=bucket, Key="b/2.fq", Body=TEXT)
    assert fastdoopy.count(f"s3://{bucket}/*/*.fq*") == oracle.count(oracle.parse(TEXT) * 2)
    with pytest.raises(fastdoopy.StorageError, match="no such file"):
        fastdoopy.count(f"s3://{bucket}/absent")


def test_a_failure_leaves_the_old_object(server, bucket):
    server.put_object(Bucket=bucket, Key="out.uc", Body=b"old")
    arguments = [
        save("bad", TEXT + b"@cut"),
        "-o",
        f"s3://{bucket}/out.uc",
        "-f",
        "--block-size=20K",
    ]
    done = subprocess.run([*COMMAND, "compress", *arguments], capture_output=True, timeout=120)
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)
    assert objects(server, bucket) == {"out.uc": b"old"}


def test_a_benchmarks_folder(server, bucket):
    for _ in range(2):
        fastdoopy.benchmark(
            save("in", b">a\nTT\n"), f"s3://{bucket}/out", bench="mapreduce", force=True
        )
    found = objects(server, bucket)
    assert (len(found), found["out/_SUCCESS"], found["out/part-r-00000"]) == (6, b"", b"T\t2\n")


def test_a_name_that_is_taken_meanwhile_is_not_overwritten(server, bucket):
    uri = f"s3://{bucket}/out"
    with pytest.raises(fastdoopy.StorageError, match="--force"), storage.create(uri, force=False):
        server.put_object(Bucket=bucket, Key="out", Body=b"theirs")
    assert objects(server, bucket) == {"out": b"theirs"}


def test_an_object_that_is_replaced_while_it_is_read_is_noticed(server, bucket):
    server.put_object(Bucket=bucket, Key="in", Body=TEXT)
    chunks = storage.open_file(f"s3://{bucket}/in").chunks(1000)
    next(chunks)
    server.put_object(Bucket=bucket, Key="in", Body=TEXT.lower())
    with pytest.raises(fastdoopy.StorageError, match="changed while it was read"):
        list(chunks)


def test_a_folder_is_sorted_like_a_local_one(server, bucket):
    for key, body in {"F/_x.fq": TEXT, "F/_SUCCESS": b"", "F/Stats/a.json": b"{}"}.items():
        server.put_object(Bucket=bucket, Key=key, Body=body)
    fastdoopy.compress(f"s3://{bucket}/F/_x.fq")
    for path in ("F", "F/*"):
        assert find_inputs(f"s3://{bucket}/{path}", Codecs()) == [f"s3://{bucket}/F/_x.fq"]


@pytest.mark.parametrize("no_embed", [False, True])
def test_a_reference_is_fetched_once(server, monkeypatch, tmp_path, caplog, no_embed):
    server.create_bucket(Bucket=(bucket := f"reference-{no_embed}".lower()))
    contigs = genomes.contigs()
    reads, _ = genomes.texts_of_pairs(contigs, 1500)
    server.put_object(Bucket=bucket, Key="g.fa", Body=genomes.fasta(contigs))
    os.makedirs("run/deep")
    save("run/deep/r.fq", reads)
    (done,) = fastdoopy.compress_all(
        "run", f"s3://{bucket}/", reference=f"s3://{bucket}/g.fa", no_embed=no_embed
    )
    copy = f"{done.reference.digest}.ucref"
    assert (copy in objects(server, bucket)) == no_embed
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cached, inodes = tmp_path / "fastdoopy/references" / copy, set()
    for _ in range(2):
        assert rows(fastdoopy.open(done.output)) == oracle.parse(reads)
        inodes.add(cached.stat().st_ino)
    assert len(inodes) == 1
    assert not caplog.text
    cached.write_bytes(bytes(cached.stat().st_size))
    fastdoopy.verify(done.output)
    assert rows(fastdoopy.open(done.output)) == oracle.parse(reads)
    assert any(cached.read_bytes())


class Elsewhere(fastdoopy.Engine):
    """Its tasks are pickled, and run where there is another cache and the folder "here" is not."""

    def __init__(self, bucket):
        self.bucket = bucket

    def home(self):
        return f"s3://{self.bucket}/home"

    def size_of_splits(self, path):
        return 100_000

    def run_tasks(self, work, tasks, progress=None):
        pickled = dump_job(work)
        os.rename("here", "hidden")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_CACHE_HOME", os.path.abspath(os.urandom(4).hex()))
            results = list(fastdoopy.LocalEngine(1).run_tasks(pickle.loads(pickled), tasks))
        os.rename("hidden", "here")
        return iter(results)


def test_a_local_reference_reaches_tasks_elsewhere(server):
    server.create_bucket(Bucket="elsewhere")
    contigs, engine = genomes.contigs(), Elsewhere("elsewhere")
    reads, mates = genomes.texts_of_pairs(contigs, 1500)
    os.mkdir("here")
    genome = save("here/g.fa", genomes.fasta(contigs))
    options = {"reference": genome, "no_embed": True, "block_size": "40K", "force": True}
    for others in [save("mates.fq", mates)], []:
        fastdoopy.compress(save("r.fq", reads), "here/a.uc", mates=others, **options)
        fastdoopy.compress("r.fq", "here/b.uc", mates=others, engine=engine, **options)
        assert Path("here/a.uc").read_bytes() == Path("here/b.uc").read_bytes()
    assert fastdoopy.count("here/a.uc", engine=engine) == oracle.count(oracle.parse(reads))
    server.put_object(Bucket="elsewhere", Key="alone.uc", Body=Path("here/a.uc").read_bytes())
    fastdoopy.cat("s3://elsewhere/alone.uc", output="copy.uc", reference=genome, engine=engine)
    assert fastdoopy.info("copy.uc").reference.is_embedded
    assert rows(fastdoopy.open("copy.uc")) == oracle.parse(reads)
