"""How fast the dashboard answers with a long history and a job running, and a very large upload.

The upload is of BENCH_UPLOAD_GB, by default 20, and needs two and a half times that on disk.
Chromium sends it, and the server is killed halfway. With 0 there is no upload.
"""

import hashlib
import os
import sqlite3
import statistics
import tempfile
import time
import uuid
from contextlib import closing, suppress
from pathlib import Path

import psutil

from benchmarks import datasets
from benchmarks.measure import header, row, verdict
from tests.dashboard import Client, Server, chromium, eventually, id_in, page_for

PAST_RUNS, DATA_SETS = 10_000, 500
REQUESTS = 20  # for each page
UPLOAD_SIZE = int(float(os.environ.get("BENCH_UPLOAD_GB", 20)) * 1e9)


def copy_rows(database: sqlite3.Connection, table: str, key: str, path: str, ids: list[str]):
    """Copy the rows that belong to a run or a data set, under other IDs."""
    columns = [name for _, name, *_ in database.execute(f"pragma table_info({table})")]
    values = [
        ":new" if name == key else "null" if name == "id" else f'"{name}"' for name in columns
    ]
    database.executemany(
        f"insert into {table} select {', '.join(values)} from {table} where {key} = :old",
        [{"new": id, "old": uuid.UUID(id_in(path)).hex} for id in ids],
    )


def add_history(server: Server, run: str, data_set: str) -> None:
    runs, data_sets = ([uuid.uuid4().hex for _ in range(n)] for n in (PAST_RUNS, DATA_SETS))
    with closing(sqlite3.connect(server.data / "dashboard.sqlite3")) as database, database:
        copy_rows(database, "web_run", "id", run, runs)
        copy_rows(database, "web_runinput", "run_id", run, runs)
        copy_rows(database, "web_dataset", "id", data_set, data_sets)
        copy_rows(database, "web_source", "data_set_id", data_set, data_sets)
        database.execute("update web_run set size = 1000")  # the copies must fit in the quota


def time_pages(server: Server, user: Client) -> None:
    offered = user.post("data/offered/", {"file": offered_file(user), "grouping": "apart"}).url
    user.add_sample()
    past = user.run("kmers", offered, k=12, product=0)
    add_history(server, past, user.reads)
    fields = {"reference": id_in(user.reference), "mapper": "minimap2"}
    running, *_ = [user.start("align", offered, **fields) for _ in range(20)]
    pages = {
        "overview": "",
        "data sets": "data/",
        "a data set with all the runs": offered,
        "a job's form": "jobs/bin/",
        "history": "runs/",
        "its last page": f"runs/?page={PAST_RUNS}",
        "a search of it": "runs/?search=absent",
        "a running job": running,
        "a finished run": past,
        "the last page of a table": f"{past}files/0/table/?page={10**9}",
        "administration": "administration/",
    }
    header("Page", "Median", "Slowest", "Server's CPU", "Target")
    process = psutil.Process(server.process.pid)
    for name, path in pages.items():
        milliseconds, cpu_before = [], sum(process.cpu_times()[:2])
        for _ in range(REQUESTS):
            start = time.perf_counter()
            user.get(path).raise_for_status()
            milliseconds.append(1000 * (time.perf_counter() - start))
        median, slowest = statistics.median(milliseconds), max(milliseconds)
        cpu = 1000 * (sum(process.cpu_times()[:2]) - cpu_before) / REQUESTS
        figures = (f"{each:.0f} ms" for each in (median, slowest, cpu))
        row(name, *figures, verdict("200 ms", slowest < 200))
    assert "Running" in user.text("runs/?state=busy")


def offered_file(user: Client) -> str:
    return user.get("data/offered/").text.partition('name="file" value="')[2].partition('"')[0]


def write_large_file(path: Path) -> str:
    """Repeat a set of reads until there are enough, and return the MD5."""
    text, digest = datasets.text("miseq25").read_bytes(), hashlib.md5()
    with path.open("wb") as file:
        while file.tell() < UPLOAD_SIZE:
            file.write(text)
            digest.update(text)
    return digest.hexdigest()


def megabytes_of(processes: list[psutil.Process]) -> float:
    """Add up the memory that some processes hold, without the files that they map."""
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            memory = process.memory_info()
            total += memory.rss - memory.shared
    return total / 1e6


def time_upload(server: Server, user: Client) -> None:
    md5 = write_large_file(large := server.folder / "large.fq")
    size = large.stat().st_size

    def received() -> int:
        return sum(each.stat().st_size for each in server.data.glob("data-sets/*/originals/*"))

    def watch(stage: str, is_over) -> None:
        start, peaks = time.perf_counter(), [0.0, 0.0, 0.0]
        while not is_over():
            browser = [
                each for each in psutil.Process().children(recursive=True) if is_chromium(each)
            ]
            groups = [psutil.Process(server.process.pid)], server.descendants, browser
            peaks = list(map(max, peaks, map(megabytes_of, groups)))
            time.sleep(0.5)
        row(stage, f"{time.perf_counter() - start:.0f} s", *(f"{peak:.0f} MB" for peak in peaks))

    header(f"Uploading {size / 1e9:.1f} GB", "Time", "Server", "Worker", "Browser")
    with chromium() as browser:
        page = page_for(browser, user)
        page.goto("data/")
        page.set_input_files("[name=files]", large)
        watch("the first tenth", lambda: received() >= size // 10)
        watch("to the half", lambda: received() >= size // 2)
        server.kill()
        server.start()
        watch("the rest, after the server was killed", lambda: received() >= size)
        eventually(lambda: "Storing" in user.text("data/"))
    data_set = user.link("data/", "large")
    watch("storing, verifying and measuring", lambda: "data-busy" not in user.get(data_set).text)
    assert md5 in user.text(data_set)

    digest = hashlib.md5()
    chunks = user.get(f"{data_set}files/0/text/", stream=True).iter_content(8 << 20)

    def has_downloaded() -> bool:
        for _, chunk in zip(range(100), chunks, strict=False):
            digest.update(chunk)
        return digest.hexdigest() == md5 or not chunks.gi_frame

    watch("downloading its text", has_downloaded)
    assert digest.hexdigest() == md5


def is_chromium(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.name() == "chromium"
    return False


def main() -> None:
    reads = datasets.text("miseq25")
    with tempfile.TemporaryDirectory(dir=datasets.FOLDER) as folder:
        (offered := Path(folder, "offered")).mkdir()
        os.link(reads, offered / "reads.fq")
        with Server(folder, "--offer", offered) as server:
            time_pages(server, server.set_up())
    if UPLOAD_SIZE:
        print()
        with tempfile.TemporaryDirectory(dir=datasets.FOLDER) as folder, Server(folder) as server:
            time_upload(server, server.set_up())
