"""Uploads, offered folders, quotas and downloads."""

import gzip
import hashlib
import html
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote

import psutil
import pytest
from conftest import ROOT, save
from dashboard import id_in, mates, text_of

import fastdoopy

pytestmark = pytest.mark.slow

READS, MATES = mates(2000)


def test_a_pair_is_one_archive_and_comes_back_as_it_was(server, user):
    packed = gzip.compress(MATES.replace(b"\n", b"\r\n"))
    files = {"Zürich_R2.fq.gz": packed, "Zürich_R1.fq": READS}
    (data_set,) = user.upload(files)
    page = user.text(data_set)
    assert "2,000 pairs" in page
    assert "320,000" in page
    assert hashlib.md5(packed).hexdigest() in page

    first = user.get(f"{data_set}files/0/text/")
    assert first.content == READS
    assert unquote(first.headers["Content-Disposition"]).endswith("''Zürich_R1.fq")
    assert gzip.decompress(user.get(f"{data_set}files/1/gzip/").content) == gzip.decompress(packed)
    archive = save("got.uc", user.get(f"{data_set}archive/").content)
    assert fastdoopy.info(archive).records == 2000
    assert user.get(f"{data_set}files/2/text/").status_code == 404

    assert user.upload(files) == [data_set]  # the same files are not stored twice
    (again,) = user.upload({"backup.uc": archive.read_bytes()})
    assert user.get(f"{again}files/0/text/").content == READS

    folder = server.data / "data-sets" / data_set.split("/")[2]
    assert sorted(os.listdir(folder)) == ["Zürich.uc", "report"]
    user.post(f"{data_set}delete/")
    assert not folder.exists()


def test_a_bad_file_gets_the_command_lines_message_and_is_kept(user, cli):
    bad = READS[:-30]
    (data_set,) = user.upload({"cut off.fq": bad})
    message = cli("compress", save("cut off.fq", bad)).err.removeprefix("fastdoopy: ").strip()
    assert message.startswith("cut off.fq, line")
    assert message in user.text(data_set)
    assert user.get(f"{data_set}files/0/original/").content == bad


def test_an_archive_must_carry_its_reference(user):
    reads, genome = ROOT / "examples/sample.fastq.gz", ROOT / "examples/reference.fa"
    fastdoopy.compress(reads, "whole.uc", reference=genome)
    fastdoopy.compress(reads, "lean.uc", reference=genome, no_embed=True)
    (whole,) = user.upload({"whole.uc": Path("whole.uc").read_bytes()})
    assert user.get(f"{whole}files/0/text/").content == gzip.decompress(reads.read_bytes())
    (lean,) = user.upload({"lean.uc": Path("lean.uc").read_bytes()})
    assert "lean.uc: its reference reference.fa (15,100 bases" in user.text(lean)


def test_files_that_are_out_of_step_can_be_stored_apart(user):
    other = mates(10, "other")[0]
    (data_set,) = user.upload({"a_1.fq": READS, "a_2.fq": other})
    assert "a_1.fq and a_2.fq: mates differ in name at pair 1" in user.text(data_set)
    user.post(f"{data_set}separate/")
    user.wait_for("data/")
    assert user.get(user.link("data/", "a_2") + "files/0/text/").content == other
    assert "2 data sets" in user.text("data/")


def test_files_of_one_name_are_not_taken_for_mates(sampler):
    files = 3 * [{"name": "reads.fq", "size": 9, "fingerprint": "0"}]
    answer = sampler.post("data/uploads/", json={"files": files, "grouping": "by-name"})
    assert "Two of these files are called reads.fq" in answer.json()["error"]


def test_a_reference_is_never_empty_nor_chosen_for_the_user(sampler):
    def references():
        menu = re.search(
            '<select name="reference".*?</select>', sampler.get("jobs/align/").text, re.S
        )
        return re.findall(">(.+)</option>", menu[0])

    assert references() == ["reference"]
    added = sampler.upload({"empty.fq": b"", "rat.fa": b">r\nACGT\n"})
    offered = references()
    for data_set in added:
        sampler.post(f"{data_set}delete/")
    assert offered == ["Choose one", "rat", "reference"]


def test_a_sequence_pasted_into_a_search_box_finds_nothing(sampler):
    answer = sampler.get("data/", params={"search": 20_000 * "ACGT"})
    assert (answer.status_code, id_in(sampler.reads) in answer.text) == (200, False)


def test_an_upload_is_never_imported_as_a_module(server, user):
    code = f"open({str(server.folder / 'ran')!r}, 'w')".encode()
    (data_set,) = user.upload({"isal.py": code, "xxhash.py": code, "z.gz": b"\x1f\x8b"}, "together")
    assert "could not be stored" in user.text(data_set)
    assert not (server.folder / "ran").exists()


def test_chunks_are_taken_once_and_in_order(user):
    (target,) = user.announce({"a.fq": READS}).json()["files"]
    assert user.send(target, 1000, READS[1000:2000]).json() == {"received": 0}
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda _: user.send(target, 0, READS[:1000]).json(), range(4))
    assert list(answers) == [{"received": 1000}] * 4
    assert "is larger than" in user.send(target, 1000, READS).json()["error"]
    assert user.send(target, "-1", b"x").status_code == 400
    assert user.announce({"a.fq": READS}).json()["files"] == [target | {"received": 1000}]
    assert user.announce({"a.fq": MATES}).json()["files"][0]["received"] == 0  # another file
    (data_set,) = user.upload({"a.fq": READS})
    assert user.get(f"{data_set}files/0/text/").content == READS


def test_an_upload_takes_no_more_memory_as_it_grows(server, user):
    chunk, count = bytes(8 << 20), 32
    described = {"name": "large.fq", "size": (count + 1) * len(chunk), "fingerprint": "0"}
    answer = user.post("data/uploads/", json={"files": [described], "grouping": "apart"})
    (target,) = answer.json()["files"]
    process, sizes = psutil.Process(server.process.pid), []
    for number in range(count):
        user.send(target, number * len(chunk), chunk).raise_for_status()
        sizes.append(process.memory_info().rss)
    user.post(target["url"].partition("files/")[0] + "delete/")
    assert max(sizes) - sizes[0] < 8 * len(chunk)


@pytest.mark.parametrize(
    "body",
    [
        "",
        "[]",
        "[" * 5000,
        '{"files": [1]}',
        '{"grouping": "apart", "files": [{"size": -1}]}',
        r'{"grouping": "apart", "files": [{"name": "a", "size": 1, "fingerprint": "\ud800"}]}',
    ],
    ids=["nothing", "a list", "deep", "no file", "no size", "no text"],
)
def test_a_malformed_announcement_is_refused(sampler, body):
    assert sampler.post("data/uploads/", body).status_code == 400


def test_uploads_in_flight_results_and_indexes_count_against_the_quota(server):
    user = server.new_user("thrifty", quota="500K")
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda n: user.announce({f"{n}.fq": READS}).json(), range(4)))
    (taken,) = [each for each in answers if "files" in each]
    assert sum("of your quota is left" in each.get("error", "") for each in answers) == 3
    user.post(taken["files"][0]["url"].partition("files/")[0] + "delete/")
    assert "0 B of 500.0 KiB used" in user.text("data/")

    (data_set,) = user.upload({"a.fq": READS})
    before = re.search(r"\S+ KiB of 500", user.text("data/"))[0]
    run = user.run("kmers", data_set, product=1)
    assert "does not fit in your quota of 500.0 KiB" in user.text(run)
    assert before in user.text("data/")

    (genome,) = user.upload({"g.fa": b">g\n" + 99 * b"ACGT"})
    run = user.run("align", data_set, mapper="bulky", reference=id_in(genome))
    assert "does not fit in your quota" in user.text(run)
    assert "KiB of 500" in user.text("data/")  # and not the index's megabyte

    server.administrator.post(server.account_of("thrifty"), {"quota": "8K", "is_active": "on"})
    assert "quota of 8.0 KiB is used up" in text_of(user.submit("count", data_set))
    assert user.get(f"{data_set}files/0/text/").content == READS


def test_offered_folders_lead_nowhere_else(server, user):
    offered, private = server.folder / "sequencer", server.folder / "private.fq"
    (offered / "run").mkdir()
    private.write_bytes(READS)
    for name, text in {b"\xe9_R1.fq": READS, b"\xe9_R2.fq": MATES, b".hidden.fq": READS}.items():
        (offered / "run" / os.fsdecode(name)).write_bytes(text)
    (offered / "run/swapped.fq").write_bytes(READS)
    links = {
        "out.fq": private,
        "up": "../..",
        "broken": "none",
        "peek.fq": ".hidden.fq",
        "in": "..",
    }
    for name, target in links.items():
        (offered / "run" / name).symlink_to(target)
    os.mkfifo(offered / "run/pipe.fq")

    top = user.get("data/offered/").text
    page = user.get("data/offered/" + html.unescape(re.findall(r'href="(\?folder=[^"]*)', top)[-1]))
    names = re.findall(r'class="name">([^<]*)', page.text)
    assert names == ["in", "swapped.fq", "\ufffd_R1.fq", "\ufffd_R2.fq"]
    assert str(server.folder) not in page.text
    swapped, *pair = re.findall(r'name="file" value="([^"]*)', page.text)

    (offered / "run/swapped.fq").unlink()
    (offered / "run/swapped.fq").symlink_to(private)
    for token in (swapped, "../private.fq", str(private)):
        refusal = user.post("data/offered/", {"file": token, "grouping": "apart"})
        assert "no longer on offer" in refusal.text
    assert "no longer on offer" in user.text("data/offered/?folder=..")

    data_set = user.post("data/offered/", {"file": pair, "grouping": "by-name"}).url
    assert "2,000 pairs" in text_of(user.wait_for(data_set))
    assert user.get(f"{data_set}files/0/original/").status_code == 404
    user.post(f"{data_set}delete/")
    assert (offered / "run" / os.fsdecode(b"\xe9_R1.fq")).read_bytes() == READS
