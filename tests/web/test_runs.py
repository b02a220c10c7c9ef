"""Jobs, their results and their history."""

import gzip
import html
import io
import os
import re
import shlex
import zipfile
from pathlib import Path

import psutil
import pytest
from conftest import ROOT, save
from dashboard import Server, eventually, id_in, mates, names_of, text_of

pytestmark = pytest.mark.slow

SAMPLE = gzip.decompress((ROOT / "examples/sample.fastq.gz").read_bytes())
JOBS = {
    "stats": {},
    "bin": {"clusters": "2", "layout": "all", "write_reads": "on"},
    "compare": {"k": "12", "filter": "none"},
    "align": {"mapper": "minimap2", "sort": "on", "read_groups": r"ID:a\tSM:b c"},
    "search": {"patterns": "name,sequence\r\nEcoRI,GAATTC", "product": 0, "mismatches": "1"},
    "kmers": {"k": "9", "min_count": "2", "product": 0},
    "cat": {"sample": "10%", "seed": "7", "records": "-900:"},
    "count": {},
    "compress": {"product": 1, "md5": "on"},
}


def command_line_of(client, run):
    return html.unescape(re.search(r"<pre.*>(.*)</pre>", client.get(run).text)[1])


@pytest.mark.parametrize("job", JOBS)
def test_a_run_gives_what_its_command_line_gives(server, sampler, cli, job):
    inputs = [sampler.reads, *([sampler.reference] if job in ("compare", "stats") else [])]
    reference = {"reference": id_in(sampler.reference)} if job in ("align", "compress") else {}
    run = sampler.run(job, *inputs, **JOBS[job], **reference)
    results = sampler.results(run)
    assert results, sampler.text(run)

    save("sample.uc", sampler.get(f"{sampler.reads}archive/").content)
    save("reference.uc", sampler.get(f"{sampler.reference}archive/").content)
    save("patterns.txt", sampler.get(f"{run}lists/patterns/").content)
    assert cli(*shlex.split(command_line_of(sampler, run))[1:]).status == 0
    for name, content in results.items():
        assert content == Path(name).read_bytes(), name
        text = gzip.decompress(content) if name.endswith(".bam") else content
        assert server.folder.name.encode() not in text
    with zipfile.ZipFile(io.BytesIO(sampler.get(f"{run}zip/").content)) as everything:
        assert {name: everything.read(name) for name in everything.namelist()} == results

    form = sampler.get(sampler.link(run, "Rerun")).text
    assert f'value="{id_in(sampler.reads)}" checked' in form
    for name, value in JOBS[job].items():
        shown = "checked" if value == "on" else html.escape(str(value).splitlines()[-1])
        assert re.search(rf'name="{name}"((?!name=").)*{re.escape(shown)}', form, re.DOTALL), name


def test_a_table_is_shown_by_pages(sampler):
    run = sampler.run("kmers", sampler.reads, k="8", product=0)
    rows = [line.split("\t") for line in sampler.results(run)["kmers.tsv"].decode().splitlines()]
    table = sampler.link(run, f"All {len(rows):,} rows")
    last = (len(rows) - 1) // 100 * 100
    for page, start in {"1": 0, "113": 11200, "9" * 30: last, "junk": 0}.items():
        cells = re.findall("<td>(.*?)</td><td>(.*?)</td>", sampler.get(f"{table}?page={page}").text)
        assert list(map(list, cells)) == rows[start : start + 100]


def test_forms_check_values_as_the_commands_do(sampler):
    def problem(job, *inputs, **fields):
        page = sampler.submit(job, *inputs, product=0, **fields).text
        return html.unescape(re.search(r'class="problem"[^>]*>(.*?) ?</p>', page)[1])

    reads = sampler.reads
    assert problem("kmers", reads, k="65") == "It must be a whole number from 1 to 64, not '65'"
    assert problem("kmers", reads, min_count="9" * 15) == "It must be at most 1,000,000,000,000"
    assert problem("cat", reads, sample="0,5").startswith("It must be a share")
    assert problem("bin", reads, layout="x").startswith("It must be one of")
    assert problem("bin", reads, sampler.reference) == "Choose one data set."
    assert problem("compare", reads) == "Choose two data sets or more."
    assert problem("count") == "Choose a data set."
    assert problem("count", "/etc/passwd") == "That is not one of your data sets."
    assert problem("search", reads) == "Type them here, or choose a file."
    genome = id_in(sampler.reference)
    assert "valid choice" in problem("align", reads, reference=genome, mapper="/bin/sh")
    assert "not one of your" in problem("align", reads, reference=id_in(reads), mapper="minimap2")


@pytest.mark.parametrize(
    ("job", "fields", "message"),
    [
        ("search", {"mismatches": 1, "edits": 1}, "give --mismatches or --edits, not both"),
        ("search", {"edits": 1, "algorithm": "bxs"}, "BXS finds only exact hits"),
        ("search", {"level": 3}, "--level needs --reads"),
        ("cat", {"seed": 1}, "a seed is of no use without a sample"),
        ("cat", {"sample": "10%", "names": "a"}, "choose by names, by regions or by sample"),
        ("cat", {"records": "9" * 5000 + ":"}, "is not a range of records"),
        ("cat", {"shard": "3/2"}, "is not a shard"),
        ("kmers", {"min_count": 5, "max_count": 2}, "the least count to keep is above"),
        ("kmers", {"min_count": 5, "product": 2}, "limits on the count are for the table"),
        ("stats", {"phred": 40}, "phred must be 33 or 64"),
    ],
)
def test_options_that_conflict_are_refused_in_the_form(sampler, job, fields, message):
    page = sampler.submit(job, sampler.reads, **{"patterns": "GAATTC", "product": 0} | fields)
    assert page.url.endswith(f"/jobs/{job}/")
    assert message in text_of(page)


def test_fields_that_the_form_lacks_are_not_heeded(sampler):
    names = "output report engine queue environment threads memory reference mates codec conf force"
    run = sampler.run("count", sampler.reads, **dict.fromkeys(names.split(), "hdfs:///x"))
    assert command_line_of(sampler, run) == "fastdoopy count sample.uc --output bases.tsv"
    assert sampler.state_of(run) == "done"
    for job in ("serve", "cache", "codecs", "benchmark", "decompress"):
        assert sampler.get(f"jobs/{job}/").status_code == 404


def test_a_list_can_be_a_file_and_selected_reads_can_be_kept(user):
    reads, others = mates(50)
    (data_set,) = user.upload({"s_1.fq": reads, "s_2.fq": others})
    files = {"names_file": ("../names.gz", gzip.compress(b"read0\nabsent\n"))}
    run = user.run("cat", data_set, files=files)
    assert "lacks 1 of 2 names" in user.text(run)
    assert "Or the earlier run's file" in user.text(user.link(run, "Rerun"))
    rerun = user.post(user.link(run, "Rerun"), {"inputs": id_in(data_set), "names_kept": "on"}).url
    user.wait_for(rerun)
    assert user.results(rerun) == user.results(run) != {}

    kept = user.post(f"{run}keep/").url
    user.wait_for(kept)
    user.post(f"{run}delete/")
    assert user.get(run).status_code == 404
    assert user.get(f"{kept}files/1/text/").content == b"".join(others.splitlines(True)[:4])

    user.post(f"{data_set}delete/")
    assert "s Deleted" in user.text(rerun)
    assert user.results(rerun)
    assert "which has been deleted" in user.text(user.link(rerun, "Rerun"))


def test_damage_is_found_by_a_check_and_by_a_download(server, user):
    (data_set,) = user.upload({"a.fq": SAMPLE})
    assert "Every byte is intact." in user.text(user.run("verify", data_set))
    with (server.data / "data-sets" / id_in(data_set) / "a.uc").open("r+b") as archive:
        archive.seek(5000)
        archive.write(b"damage")
    assert "The job failed. a.uc: block 0 is damaged" in user.text(user.run("verify", data_set))
    assert "a.uc: block 0 is damaged" in user.text(f"{data_set}files/0/text/")


def test_cancelling_ends_the_mapper_too(server, sampler):
    fields = {"mapper": "waiting", "reference": id_in(sampler.reference)}
    runs = [sampler.start("align", sampler.reads, **fields) for _ in range(3)]
    eventually(lambda: sum(each == "waiting-mapper" for each in names_of(server.descendants)) == 2)
    processes = server.descendants
    assert [sampler.state_of(run) for run in runs] == ["running", "running", "waiting"]
    assert "waiting or running needs sample" in text_of(sampler.post(f"{sampler.reads}delete/"))
    assert "Cancel it first" in text_of(sampler.post(f"{runs[0]}delete/"))

    for run in reversed(runs):
        sampler.post(f"{run}cancel/")
    for run in runs:
        assert "This was cancelled" in text_of(sampler.wait_for(run))
        assert os.listdir(server.data / "runs" / id_in(run)) == ["lists"]
    assert not names_of(processes)


def test_a_killed_worker_leaves_no_mapper(server, sampler):
    run = sampler.start(
        "align", sampler.reads, mapper="waiting", reference=id_in(sampler.reference)
    )
    eventually(lambda: "waiting-mapper" in names_of(server.descendants))
    processes = server.descendants
    (worker,) = psutil.Process(server.process.pid).children()
    worker.kill()
    assert "Its process was killed" in text_of(sampler.wait_for(run))
    assert not names_of(processes)


def test_a_job_that_takes_too_much_memory_is_stopped(sampler):
    run = sampler.run("align", sampler.reads, mapper="greedy", reference=id_in(sampler.reference))
    assert "needs more than 900.0 MiB of memory" in sampler.text(run)


def test_a_failure_names_no_path_of_the_server(sampler):
    run = sampler.run("align", sampler.reads, mapper="failing", reference=id_in(sampler.reference))
    cause = re.search('class="cause">(.*)</p>', sampler.get(run).text)[1]
    assert "exited with status 3: cannot read" in cause
    assert cause.endswith("or secret-key")
    assert " /" not in cause
    assert "data" not in cause
    assert id_in(run) in sampler.get("runs/?state=unsuccessful&job=align&search=failing").text
    assert id_in(run) not in sampler.get("runs/?state=done").text


def test_users_choose_among_the_engines_that_are_allowed():
    with Server(".", "--engines", "local,dask", "--conf", save("c", "dask.timeout=900")) as server:
        user = server.set_up()
        (data_set,) = user.upload({"a b.fq": SAMPLE})
        assert "valid choice" in user.submit("count", data_set, engine="hadoop").text
        here, there = (
            user.run("search", data_set, product=3, patterns="GAATTC", engine=engine)
            for engine in ("local", "dask")
        )
        assert "--engine dask" in command_line_of(user, there)
        assert user.results(there) == user.results(here) != {}
