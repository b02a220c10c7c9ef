"""Against moto's S3 server, on loopback."""

import base64
import gzip
import itertools
import os
import pickle
import random
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import boto3
import genomes
import oracle
import pytest
import texts
from conftest import COMMAND, rows, save
from dashboard import Server, id_in
from rehearsal import Rehearsal
from s3_proxy import running_proxy

import fastdoopy
from fastdoopy import storage
from fastdoopy.codecs import Codecs
from fastdoopy.engines.outputs import folder_output, joined_output
from fastdoopy.engines.pickling import dump_job
from fastdoopy.jobs.binning import outputs as binning_outputs
from fastdoopy.reading.inputs import find_inputs
from fastdoopy.storage import hadoop_conf
from fastdoopy.storage.access import Access
from fastdoopy.storage.arrow import ArrowFileSystem
from fastdoopy.storage.base import Placement
from fastdoopy.storage.s3 import bucket as requests, copying, uploading
from fastdoopy.storage.systems import forget_clients

TEXT = texts.fastq(2000)
MIB, GIB, TIB = 1 << 20, 1 << 30, 1 << 40
SLOW_DOWN = 503, "SlowDown"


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


@pytest.fixture
def proxy(server, monkeypatch):
    """All our requests go through it. Parts are as small as S3 allows."""
    with running_proxy(int(server.meta.endpoint_url.rpartition(":")[2])) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        monkeypatch.setattr(uploading, "USUAL_PART", 5 * MIB)
        forget_clients()
        yield proxy
    forget_clients()


def unfinished_uploads(server, bucket):
    return server.list_multipart_uploads(Bucket=bucket).get("Uploads", [])


def write(uri, data, force=False):
    with storage.create(uri, force=force) as sink:
        sink.write(data)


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


@pytest.mark.slow
def test_a_server_that_is_slow_and_fails_gives_the_same_results(server, bucket, proxy, cli):
    fates = itertools.cycle([SLOW_DOWN, None, None, "cut", None, None, "unanswered", None, None])
    proxy.fate = lambda _: time.sleep(0.02) or next(fates)
    save("in", texts.fastq(3000))
    on_dask = ["--engine=dask", "--threads=2", "--split-size=400K"]
    for name, *arguments in (
        ("a.uc", "compress", "in", "--block-size=50K"),
        ("text.fq", "decompress", "{}a.uc"),
        ("b.uc", "compress", "{}text.fq", "--block-size=50K"),
    ):
        engine = on_dask if name == "b.uc" else []
        for place, options in ("", []), (f"s3://{bucket}/", engine):
            outcome = cli(*(it.format(place) for it in arguments), "-o", place + name, *options)
            assert outcome.status == 0, outcome.err
    names = "a.uc", "text.fq", "b.uc"
    assert objects(server, bucket) == {name: Path(name).read_bytes() for name in names}


@pytest.mark.parametrize("fate", [SLOW_DOWN, "cut", "unanswered"])
@pytest.mark.parametrize("size", [1000, 6 * MIB])
def test_every_request_may_fail_once(server, proxy, fate, size):
    server.create_bucket(Bucket=(bucket := f"once-{size}-{str(fate[-1]).lower()}"))
    seen = set()

    def first_fails(request):
        is_first = request[:2] not in seen
        seen.add(request[:2])
        return fate if is_first else None

    proxy.fate, data = first_fails, random.randbytes(size)
    write(f"s3://{bucket}/out", data)
    assert storage.read_whole(f"s3://{bucket}/out") == data
    assert objects(server, bucket) == {"out": data}


@pytest.mark.parametrize("size", [10, 6 * MIB])
def test_of_two_that_commit_at_once_one_fails(server, proxy, size):
    server.create_bucket(Bucket=(bucket := f"race-{size}"))

    def rival(request):
        if request.is_commit:
            server.put_object(Bucket=bucket, Key="out", Body=b"theirs")

    proxy.fate = rival
    with pytest.raises(fastdoopy.StorageError, match="--force"):
        write(f"s3://{bucket}/out", bytes(size))
    assert (objects(server, bucket), unfinished_uploads(server, bucket)) == ({"out": b"theirs"}, [])


def test_a_request_that_is_never_answered_is_made_again(server, bucket, proxy, monkeypatch):
    monkeypatch.setattr(requests, "ANSWER_TIMEOUT", 1)
    server.put_object(Bucket=bucket, Key="in", Body=TEXT)
    is_read = threading.Event()

    def hang_once(request):
        if len(proxy.requests) == 1:
            is_read.wait(60)

    proxy.fate = hang_once
    try:
        assert storage.read_whole(f"s3://{bucket}/in") == TEXT
    finally:
        is_read.set()
    assert [each.method for each in proxy.requests[:2]] == ["HEAD", "HEAD"]


def test_a_server_may_lack_conditional_writes(server, bucket, proxy):
    proxy.fate = lambda it: (501, "NotImplemented") if "If-None-Match" in it.headers else None
    write(f"s3://{bucket}/out", b"ours")
    assert objects(server, bucket) == {"out": b"ours"}


def test_a_writer_waits_for_a_slow_server(server, bucket, proxy):
    may_answer, written = threading.Event(), []

    def hold_parts(request):
        if request.is_part:
            may_answer.wait(60)

    proxy.fate = hold_parts

    def produce():
        with storage.create(f"s3://{bucket}/out", force=False) as sink:
            for number in range(33):
                sink.write(bytes([number]) * MIB)
                written.append(number)

    (producer := threading.Thread(target=produce)).start()
    while sum(each.is_part for each in proxy.requests) < 3 and producer.is_alive():
        time.sleep(0.05)
    producer.join(0.5)
    held = len(written)
    may_answer.set()
    producer.join()
    assert held <= 4 * 5  # three parts under way, and one that is full
    assert objects(server, bucket) == {"out": b"".join(bytes([it]) * MIB for it in range(33))}


@pytest.mark.parametrize("failure", ["interrupt", "denied", "outage"])
def test_a_failed_upload_is_aborted(server, proxy, monkeypatch, failure):
    server.create_bucket(Bucket=(bucket := f"aborted-{failure}"))
    monkeypatch.setattr(requests, "LONG_WAIT", 0.3)
    fate = {"denied": (403, "AccessDenied"), "outage": SLOW_DOWN}.get(failure)
    proxy.fate = lambda request: fate if "partNumber=2" in request.path else None

    def upload():
        with storage.create(f"s3://{bucket}/out", force=False) as sink:
            sink.write(bytes(11 * MIB))
            assert len(unfinished_uploads(server, bucket)) == 1
            if not fate:
                raise KeyboardInterrupt

    with pytest.raises(fastdoopy.StorageError if fate else KeyboardInterrupt) as caught:
        upload()
    if fate:
        assert str(caught.value) == f"s3://{bucket}/out: The proxy says {fate[0]}. ({fate[1]})"
    assert (objects(server, bucket), unfinished_uploads(server, bucket)) == ({}, [])


def test_the_upload_of_a_killed_task_goes_with_its_folder(server, bucket):
    server.create_multipart_upload(Bucket=bucket, Key="theirs")
    with storage.scratch_folder(f"s3://{bucket}") as folder:
        server.create_multipart_upload(Bucket=bucket, Key=f"{os.path.basename(folder)}/part")
    assert [each["Key"] for each in unfinished_uploads(server, bucket)] == ["theirs"]


def test_the_parts_of_a_stream_reach_the_largest_object():
    sizes, total = [], 0
    while total < 5 * TIB:
        sizes.append(uploading.part_size(len(sizes), total))
        total += sizes[-1]
    assert len(sizes) <= 10_000
    assert 5 * MIB <= min(sizes) <= max(sizes) <= 5 * GIB


def test_parts_grow_and_an_object_has_a_limit(server, bucket, proxy, monkeypatch):
    monkeypatch.setattr(uploading, "EQUAL_PARTS", 2)
    monkeypatch.setattr(uploading, "GROWTH_DIVISOR", 1)
    monkeypatch.setattr(uploading, "LIMITS", uploading.LIMITS._replace(largest_file=21 * MIB))
    write(f"s3://{bucket}/out", data := random.randbytes(21 * MIB))
    assert sorted(each.size // MIB for each in proxy.requests if each.is_part) == [1, 5, 5, 10]
    with pytest.raises(fastdoopy.StorageError, match=r"a file there can have 21\.0 MiB"):
        write(f"s3://{bucket}/larger", data + b"x")
    assert objects(server, bucket) == {"out": data}


@pytest.mark.parametrize("seed", range(8))
def test_any_files_within_the_limits_are_copied_in_parts_that_s3_takes(seed):
    generator, most = random.Random(seed), uploading.LIMITS.most_parts
    small = [1, 4 * MIB, 5 * MIB - 1, 5 * MIB, 5 * MIB + 1, 10 * MIB - 1, 300 * MIB]
    sizes = generator.choices(small if seed < 6 else [5 * MIB], k=[0, 3, 40, most - 1][seed % 4])
    sizes.insert(generator.randint(0, len(sizes)), 5 * TIB - sum(sizes))
    files = [storage.PartFile(str(number), size) for number, size in enumerate(sizes)]
    parts = copying.plan_parts(files)
    lengths = [sum(stop - start for _, start, stop in part) for part in parts]
    assert len(parts) <= 10_000
    assert 5 * MIB <= min(lengths[:-1]) <= max(lengths) <= 5 * GIB
    assert all(size < 15 * MIB for size, part in zip(lengths, parts, strict=True) if len(part) > 1)
    remaining, position = iter(files), 0
    for file, start, stop in itertools.chain.from_iterable(parts):
        assert start == position < stop
        assert position or file == next(remaining)
        position = 0 if stop == file.size else stop
    assert (position, list(remaining)) == (0, [])


def test_parts_are_joined_by_the_server_but_for_their_seams(server, bucket, proxy):
    pieces = [random.randbytes(size) for size in (100, 16 * MIB, 6 * MIB, 50)]
    engine, of_tasks = fastdoopy.LocalEngine(1), []

    def call(name, function, arguments):
        before = len(proxy.requests)
        results = list(map(function, arguments))
        of_tasks.extend(proxy.requests[before:])
        del proxy.requests[before:]
        return results

    engine.call = call
    with joined_output(engine, f"s3://{bucket}/out", force=False, inputs=[]) as joiner:
        for piece in pieces:
            with joiner.folder.create() as file:
                file.write(piece)
            joiner.add(file.part)
        proxy.requests.clear()
    assert objects(server, bucket) == {"out": b"".join(pieces)}
    assert sum(each.size for each in of_tasks) == 5 * MIB
    assert sum(each.size for each in proxy.requests) < 1000
    assert not any("Range" in each.headers for each in proxy.requests)


def test_a_rename_copies_a_large_object_in_parts(server, bucket, proxy, monkeypatch):
    monkeypatch.setattr(copying, "USUAL_COPY", 10 * MIB)
    files = {"large": random.randbytes(11 * MIB), "empty": b"", "deep/small": b"x"}
    with storage.create_folder(f"s3://{bucket}/out", force=False) as folder:
        for name, data in files.items():
            write(f"{folder}/{name}", data)
        proxy.requests.clear()
    assert objects(server, bucket) == {
        f"out/{name}": data for name, data in (files | {"_SUCCESS": b""}).items()
    }
    assert sum("x-amz-copy-source-range" in each.headers for each in proxy.requests) == 2
    assert [each.path for each in proxy.requests if each.is_commit][-1].endswith("/out/_SUCCESS")


def test_a_folder_that_cannot_be_renamed_is_kept_as_is_the_old(server, bucket, proxy):
    def fill(*names):
        with storage.create_folder(f"s3://{bucket}/out", force=True) as folder:
            for name in names:
                write(f"{folder}/{name}", name.encode())

    fill("part-old")
    proxy.fate = lambda it: (403, "AccessDenied") if it[:2] == refused else None
    refused = "PUT", f"/{bucket}/out/part-2"
    with pytest.raises(fastdoopy.StorageError, match="AccessDenied") as caught:
        fill("part-1", "part-2")
    kept = str(caught.value).rpartition("/")[2]
    old = ["out/_SUCCESS", "out/part-old"]
    new = [f"{kept}/{name}" for name in ("_SUCCESS", "part-1", "part-2")]
    assert sorted(objects(server, bucket)) == new + old


@pytest.mark.slow
def test_tasks_write_bins_that_are_too_large_for_one_copy(server, bucket, proxy, monkeypatch):
    monkeypatch.setattr(copying, "USUAL_COPY", 10 * MIB)
    monkeypatch.setattr(binning_outputs, "SMALL_FILE", 5 * MIB)
    reads = (
        b">r%d %s\n%s\n" % (n, b"x" * 6000, read[1]) for n, read in enumerate(texts.reads(2000))
    )
    fastdoopy.compress(save("in", b"".join(reads)), block_size="1M")
    options = {"clusters": 1, "write_reads": True}
    fastdoopy.bin("in.uc", output="here", **options)
    fastdoopy.bin(
        "in.uc", output=f"s3://{bucket}/out", engine=Rehearsal(split_size="30K"), **options
    )
    expected = {f"out/{file.name}": file.read_bytes() for file in Path("here").iterdir()}
    assert len(expected["out/bin-1.fasta"]) > 10 * MIB
    assert objects(server, bucket) == expected
    assert any("x-amz-copy-source-range" in each.headers for each in proxy.requests)


def test_a_folder_that_is_partly_removed_does_not_look_whole(server, bucket, proxy, caplog):
    def fill(name):
        with storage.create_folder(f"s3://{bucket}/out", force=True) as folder:
            write(f"{folder}/{name}", b"x")

    fill("part-old")
    refused = "DELETE", f"/{bucket}/out/part-old"
    proxy.fate = lambda it: (403, "AccessDenied") if it[:2] == refused else None
    with pytest.raises(fastdoopy.StorageError, match="AccessDenied"):
        fill("part-new")
    found, old = objects(server, bucket), caplog.messages[-1].rpartition("/")[2]
    assert "out/_SUCCESS" not in found
    assert {f"{old}/_SUCCESS", f"{old}/part-old"} <= found.keys()


def test_a_whole_bucket_is_refused_as_a_folder_of_parts(server, bucket, cli):
    outcome = cli("kmers", save("in", TEXT), "-o", f"s3://{bucket}/")
    assert (outcome.status, objects(server, bucket), os.listdir()) == (2, {}, ["in"])
    assert "name a folder in it" in outcome.err


def test_the_parts_of_a_folder_are_moved_at_once(server, bucket, proxy):
    pieces = [random.randbytes(100_000) for _ in range(3)]
    together = threading.Barrier(len(pieces))

    def wait_for_the_others(request):
        if "x-amz-copy-source" in request.headers and "/part-" in request.path:
            together.wait(30)

    proxy.fate = wait_for_the_others
    engine = fastdoopy.LocalEngine(1)
    with folder_output(engine, f"s3://{bucket}/out/", "", force=False, inputs=[]) as parts:
        for piece in pieces:
            with parts.folder.create() as file:
                file.write(piece)
            parts.add(file.part)
    assert not together.broken
    expected = {f"out/part-0000{number}": piece for number, piece in enumerate(pieces)}
    assert objects(server, bucket) == expected | {"out/_SUCCESS": b""}


def test_a_listing_has_pages_and_a_bucket_may_be_absent(server, bucket, monkeypatch):
    pages = requests.Bucket.pages
    monkeypatch.setattr(requests.Bucket, "pages", lambda *it, **more: pages(*it, **more | small))
    small, names = {"MaxKeys": 2}, [f"{number} +%41.fq" for number in range(5)]
    for name in names:
        server.put_object(Bucket=bucket, Key=f"run/{name}", Body=b"")
    assert sorted(storage.file_system(f"s3://{bucket}").children(f"s3://{bucket}/run")) == names
    with pytest.raises(fastdoopy.StorageError, match="NoSuchBucket"):
        fastdoopy.count("s3://absent/reads.fq")


def site_file(monkeypatch, keys):
    rows = "".join(
        f"<property><name>fs.s3a.{key}</name><value>{value}</value></property>"
        for key, value in keys.items()
    )
    save("core-site.xml", f"<configuration>{rows}</configuration>")
    monkeypatch.setenv("HADOOP_CONF_DIR", os.getcwd())


def test_s3a_heeds_the_site_files_and_s3_does_not(server, bucket, proxy, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.meta.endpoint_url)
    monkeypatch.setenv("OUR_TOKEN", "token")
    keys = {
        "endpoint": proxy.url.removeprefix("http://"),
        "connection.ssl.enabled": "false",
        "endpoint.region": "eu-west-2",
        "access.key": "general",
        f"bucket.{bucket}.access.key": "special",
        "secret.key": "hidden",
        "session.token": "${env.OUR_TOKEN}",
        "server-side-encryption-algorithm": "SSE-KMS",
        "encryption.key": "alias/reads",
        "acl.default": "BucketOwnerFullControl",
        "requester.pays.enabled": "true",
    }
    site_file(monkeypatch, keys)
    write(f"s3://{bucket}/plain", b"x")
    assert not proxy.requests
    write(f"s3a://{bucket}/out", b"x")
    (headers,) = (each.headers for each in proxy.requests if each.is_commit)
    assert "Credential=special/" in headers["Authorization"]
    assert "/eu-west-2/" in headers["Authorization"]
    names = "security-token", "acl", "request-payer", "server-side-encryption-aws-kms-key-id"
    sent = [headers[f"x-amz-{name}"] for name in names]
    assert sent == ["token", "bucket-owner-full-control", "requester", "alias/reads"]
    for_tasks = hadoop_conf.keys_for_tasks()
    assert for_tasks["fs.s3a.encryption.key"] == "alias/reads"
    assert not {"general", "special", "hidden", keys["session.token"]} & set(for_tasks.values())


@pytest.mark.slow
def test_a_job_files_keys_reach_the_tasks(server, bucket, proxy, monkeypatch, cli):
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.meta.endpoint_url)
    server.put_object(Bucket=bucket, Key="in", Body=TEXT)
    keys = f"""
task: count
input: s3a://{bucket}/in
engine: dask
fs.s3a: {{endpoint: "{proxy.url}", access.key: ofjob, secret.key: hidden}}
"""
    assert cli(save("job.yaml", keys)).out == cli("count", save("in", TEXT)).out
    assert sum("Range" in each.headers for each in proxy.requests) > 1
    assert all("Credential=ofjob/" in each.headers["Authorization"] for each in proxy.requests)
    assert not hadoop_conf.job_keys()


def test_python_gives_keys_for_a_block(server, bucket, proxy, monkeypatch, caplog):
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.meta.endpoint_url)
    server.put_object(Bucket=bucket, Key="in", Body=TEXT)
    conf, uri = {"fs.s3a.endpoint": proxy.url}, f"s3://{bucket}/in"
    with fastdoopy.using_s3_keys(conf):
        assert fastdoopy.count(uri, conf=conf) == oracle.count(oracle.parse(TEXT))
    assert any("Range" in each.headers for each in proxy.requests)
    assert not caplog.text
    proxy.requests.clear()
    fastdoopy.count(uri, conf=conf)
    assert not proxy.requests
    assert "fs.s3a.endpoint only to Hadoop and Spark" in caplog.text


def test_requests_go_through_the_proxy_that_keys_name(server, bucket, proxy, monkeypatch):
    keys = {"host": "127.0.0.1", "port": proxy.server_port, "username": "me", "password": "a@b"}
    keys = {f"proxy.{name}": value for name, value in keys.items()}
    site_file(monkeypatch, {"endpoint": server.meta.endpoint_url, **keys})
    proxy.fate = lambda _: (403, "AccessDenied")
    with pytest.raises(fastdoopy.StorageError, match="403"):
        storage.exists(f"s3a://{bucket}/in")
    (request,) = proxy.requests
    assert request.path == f"{server.meta.endpoint_url}/{bucket}/in"
    assert request.headers["Proxy-Authorization"] == f"Basic {base64.b64encode(b'me:a@b').decode()}"


@pytest.mark.parametrize(
    ("key", "value", "complaint"),
    [
        ("encryption.algorithm", "CSE-KMS", "CSE-KMS is not one of AES256"),
        ("access.key", "alone", "must be set together"),
        ("path.style.access", "perhaps", "fs.s3a.path.style.access: "),
        ("aws.credentials.provider", "a.AssumedRoleCredentialProvider", "use s3:// and an AWS_"),
    ],
)
def test_keys_that_cannot_be_heeded_are_refused(proxy, cli, key, value, complaint):
    outcome = cli("count", "s3a://any/in", "--conf", save("job.conf", f"fs.s3a.{key}={value}"))
    assert (outcome.status, proxy.requests) == (2, [])
    assert complaint in outcome.err


def test_without_credentials_a_public_object_is_read(server, bucket, proxy, monkeypatch):
    server.put_object(Bucket=bucket, Key="in", Body=TEXT, ACL="public-read")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)
    assert storage.read_whole(f"s3://{bucket}/in") == TEXT
    assert not any("Authorization" in each.headers for each in proxy.requests)


def test_other_stores_go_through_pyarrow():
    """Its file system for local files stands in for them."""
    system = ArrowFileSystem(root := Path.cwd().as_uri())
    placement = Placement(replace=True, access=Access(), durable=False)
    system.make_folder(f"{root}/hidden")
    with system.create(f"{root}/hidden/part", placement) as sink:
        sink.write(TEXT)
    system.make_folder(f"{root}/out")
    system.rename(f"{root}/hidden", f"{root}/out")
    assert system.children(root) == ["out"]
    with closing(system.open(f"{root}/out/part")) as file:
        assert file.read(5, 100) == TEXT[5:105]


def test_a_dashboard_keeps_archives_where_its_job_file_says(server, bucket):
    def archives():
        keys = (each["Key"] for each in server.list_objects_v2(Bucket=bucket).get("Contents", ()))
        return [key for key in keys if not key.endswith("/")]

    conf = save("lab.conf", f"fs.s3a.endpoint={server.meta.endpoint_url}\n")
    options = ["--archives", f"s3a://{bucket}/lab", "--conf", conf]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        elsewhere = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        with Server(".", *options, environment=elsewhere) as dashboard:
            user = dashboard.set_up()
            (data_set,) = user.upload({"a.fq": TEXT})
            assert archives() == [f"lab/{id_in(data_set)}/a.uc"]
            assert user.get(f"{data_set}files/0/text/").content == TEXT
            assert user.results(user.run("count", data_set))
            user.post(f"{data_set}delete/")
    assert not archives()
