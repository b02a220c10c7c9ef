"""A run folder goes into archives and comes back, with the evidence to delete the originals."""

import gzip
import hashlib
import json
import os
import subprocess
from pathlib import Path

import oracle
import pytest
import texts
from conftest import require, save, through

import fastdoopy
from fastdoopy.reading.checksums import update_list


def fastq(count, mate=1, seed=1, length=100):
    return oracle.clean_text(texts.reads(count, mate=mate, seed=seed, length=length))


TEXTS = {
    "ProjectA/A_S1_L001_R1_001.fastq.gz": fastq(200),
    "ProjectA/A_S1_L001_R2_001.fastq.gz": fastq(200, 2, length=70),
    "ProjectA/A_S1_L001_I1_001.fastq.gz": fastq(200, 1, length=8),
    "ProjectB/A_S1_L001_R1_001.fastq.gz": fastq(30, seed=2),
    "ProjectB/A_S1_L001_R2_001.fastq.gz": fastq(30, 2, seed=2),
    "sra/SRR1_1.fastq": fastq(50, seed=3),
    "sra/SRR1_2.fastq": fastq(50, 2, seed=3),
    "sra/SRR1.fastq": fastq(3, seed=4),
    "Undetermined_S0_L001_R1_001.fastq.gz": b"",
    "Undetermined_S0_L001_R2_001.fastq.gz": b"",
    "_old/phix.fa": texts.genome([500]),
}
OTHERS = {"Reports/index.html": "<html>\n", "Stats/Stats.json": "{}\n", "SampleSheet.csv": "a,b\n"}
ARCHIVES = [
    "ProjectA/A_S1_L001_001.uc",
    "ProjectB/A_S1_L001_001.uc",
    "Undetermined_S0_L001_001.uc",
    "_old/phix.fa.uc",
    "sra/SRR1.fastq.uc",
    "sra/SRR1.uc",
]


def put(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return save(path, gzip.compress(data) if str(path).endswith(".gz") else data)


def tree(folder):
    return sorted(str(p.relative_to(folder)) for p in Path(folder).rglob("*") if p.is_file())


def text_of(path):
    data = Path(path).read_bytes()
    return gzip.decompress(data) if str(path).endswith(".gz") else data


def md5(data):
    return hashlib.md5(data).hexdigest()


def statuses(table):
    return sorted(line.split("  ")[0] for line in table.decode().splitlines() if line[0] != " ")


@pytest.fixture
def run():
    for name, data in (TEXTS | OTHERS).items():
        put(f"run/{name}", data)
    subprocess.run(["sh", "-c", "md5sum ./*/*.fastq* >md5sum.txt"], cwd="run", check=True)


def test_a_run_goes_in_and_comes_back(run, cli):
    status, table, _ = cli("compress", "run", "-o", "archive", "--pair", "--md5")
    assert (status, tree("archive")) == (0, ARCHIVES)
    assert statuses(table) == ["passed over"] * 4 + ["stored"] * 6
    assert all(name.encode() in table for name in OTHERS)
    assert b"3 checksums matched" in table
    assert max(map(len, table.splitlines())) <= 80
    assert cli("verify", "archive", "--against", "run").status == 0

    status, table, err = cli("decompress", "archive", "-o", "back")
    assert (status, tree("back")) == (0, sorted([*TEXTS, "restored.md5"]))
    assert {name: text_of(f"back/{name}") for name in TEXTS} == TEXTS
    assert "the same text as its original but other bytes" in err
    checked = subprocess.run(["md5sum", "-c", "restored.md5"], cwd="back", capture_output=True)
    assert (checked.returncode, checked.stdout.count(b": OK")) == (0, len(TEXTS))
    assert cli("verify", "archive", "--against", "back").status == 0
    assert fastdoopy.count("archive") == fastdoopy.count("run") == fastdoopy.count("back")


def test_info_shows_each_members_md5s(run, cli):
    fastdoopy.compress_all("run", "archive", pair=True, md5=True)
    archives = json.loads(cli("info", "archive", "--json").out)
    found = {
        os.path.join(os.path.dirname(each["path"]), member["name"]): member
        for each in archives
        for member in each["members"]
    }
    shown = cli("info", "archive").out.decode()
    for name, text in TEXTS.items():
        expected = md5(Path("run", name).read_bytes()), md5(text)
        assert (found[f"archive/{name}"]["md5"], found[f"archive/{name}"]["text_md5"]) == expected
        assert "  ".join(expected) in shown
    assert [member["name"][10:12] for member in archives[0]["members"]] == ["R1", "R2", "I1"]
    assert md5(TEXTS["sra/SRR1_2.fastq"]).encode() in cli("info", "archive/sra/SRR1.uc").out


@pytest.mark.parametrize("pair", [[], ["--pair"]])
def test_archives_beside_their_sources_are_counted_once(run, cli, pair):
    before = fastdoopy.count("run")
    assert cli("compress", "run", *pair).status == 0
    assert fastdoopy.count("run") == before
    assert cli("verify", "run", "--against", "run").status == 0
    assert set(statuses(cli("compress", "run", *pair).out)) == {"kept", "passed over"}


def test_it_carries_on_past_a_bad_file_and_a_rerun_finishes(run, cli):
    bad = Path("run/ProjectB/A_S1_L001_R2_001.fastq.gz")
    whole = bad.read_bytes()
    bad.write_bytes(whole[:-20])
    status, table, err = cli("compress", "run", "-o", "archive", "--pair")
    assert (status, tree("archive")) == (1, [ARCHIVES[0], *ARCHIVES[2:]])
    assert [line for line in table.splitlines() if line[:1] != b" "][-1].startswith(b"failed")
    assert "1 failed" in err
    assert "truncated" in err
    with pytest.raises(fastdoopy.IncompleteError) as caught:
        fastdoopy.compress_all("run", "archive", pair=True)
    assert sorted(each.status for each in caught.value.outcomes) == ["failed"] + ["kept"] * 5
    (failed,) = (each for each in caught.value.outcomes if each.errors)
    assert (failed.result, type(failed.errors[0])) == (None, fastdoopy.FormatError)
    bad.write_bytes(whole)
    assert [each.records for each in fastdoopy.compress_all("run", "archive", pair=True)] == [30]


@pytest.mark.parametrize("change", ["source", "longer", "shorter", "archive", "md5", "codec"])
def test_a_rerun_keeps_only_an_archive_that_is_what_was_asked_for(change, cli):
    text = fastq(100)
    put("run/a.fq", text)
    fastdoopy.compress_all("run", "archive", block_size=5000)
    changed = {"source": text.replace(b"A", b"C", 900), "longer": text * 2, "shorter": fastq(99)}
    put("run/a.fq", changed.get(change, text))
    stored = bytearray(Path("archive/a.fq.uc").read_bytes())
    stored[len(stored) // 2] ^= change == "archive"
    save("archive/a.fq.uc", bytes(stored))
    options = {"md5": ["--md5"], "codec": ["--codec", "zstd"]}.get(change, [])
    status, table, _ = cli("compress", "run", "-o", "archive", *options)
    assert (status, statuses(table), Path("archive/a.fq.uc").read_bytes()) == (
        1,
        ["failed"],
        stored,
    )
    assert b"--force" in table
    assert cli("compress", "run", "-o", "archive", "--force", *options).status == 0
    fastdoopy.verify("archive", against="run")


def test_a_folder_of_one_file_makes_a_folder(cli):
    put("run/a.fq", fastq(1))
    assert cli("compress", "run", "-o", "x").status == cli("decompress", "x", "-o", "y").status == 0
    assert (tree("x"), tree("y")) == (["a.fq.uc"], ["a.fq", "restored.md5"])
    assert cli("compress", "run", "-o", "z.uc").status == 2
    assert cli("decompress", "x", "-o", "z.fq").status == 2


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["s_R1.fq.gz", "s_R2.fq.gz"], ["s.uc"]),
        (["s.R1.fq", "s.R2.fq.gz"], ["s.uc"]),
        (["R1_R2_S3_R1_001.fq", "R1_R2_S3_R2_001.fq"], ["R1_R2_S3_001.uc"]),
        (["V3_L01_97_1.fq.gz", "V3_L01_97_2.fq.gz"], ["V3_L01_97.uc"]),
        (["V3_L01_read_1.fq.gz", "V3_L01_read_2.fq.gz"], ["V3_L01.uc"]),
        (["s_R1.fq", "s_R2.fq", "s_I1.fq", "s_I2.fq"], ["s.uc"]),
        (["s_R1.fq", "s_R2.fq", "s_R3.fq", "s_I1.fq", "s_I2.fq"], ["s.uc", "s_I2.fq.uc"]),
        (["s_R1.fq", "s_R2.fq", "s_R1.fq.gz", "s_R2.fq.gz"], ["s.fq.gz.uc", "s.fq.uc"]),
        (["s_L001_R1.fq", "s_L002_R2.fq"], ["s_L001_R1.fq.uc", "s_L002_R2.fq.uc"]),
        (["a/s_R1.fq", "b/s_R2.fq"], ["a/s_R1.fq.uc", "b/s_R2.fq.uc"]),
    ],
)
def test_files_are_grouped_by_their_names(names, expected):
    for name in names:
        put(f"run/{name}", fastq(3))
    fastdoopy.compress_all("run", "archive", pair=True)
    fastdoopy.decompress("archive", "back")
    assert (tree("archive"), tree("back")) == (expected, sorted([*names, "restored.md5"]))


def test_numbered_files_that_are_not_mates_stay_apart():
    for number in (1, 2):
        put(f"run/V3_L01_{number}.fq", b"@V3L1C001R00%d7\nAC\n+\nII\n" % (7 * number))
        put(f"run/genome_{number}.fa", texts.genome([50] * number))
    assert len(fastdoopy.compress_all("run", "archive", pair=True)) == 4


LISTS = {
    "md5sum.txt": "{md5}  sub/a.fq.gz\n",
    "MD5.txt": "\ufeff{MD5} *./sub/a.fq.gz\r\n\r\n",
    "SHA256SUMS": "{sha256}  sub/a.fq.gz\n",
    "all.md5": "# made elsewhere\n{md5}  /runs/7/sub/a.fq.gz\n{other}  /runs/7/b/a.fq.gz\n",
    "checksums.txt": "MD5 (sub/a.fq.gz) = {md5}\n",
    "md5.csv": 'file,size,md5\n"sub\\a.fq.gz",12,{md5}\n',
    "md5s.tsv": "a.fq.gz\t{md5}\n",
    "sub/a.fq.gz.md5": "{md5}\n",
    "sub/a.fq.gz.sha256": "{sha256}  renamed.fq.gz\n",
    "sub/a.fq.md5": "{text}  a.fq\n",
    "sub/a.md5": "{md5}  a.fq.gz\n",
}


@pytest.mark.parametrize("name", LISTS)
@pytest.mark.parametrize("is_intact", [True, False])
def test_checksums_are_checked_in_any_usual_form(name, is_intact, cli):
    data = put("run/sub/a.fq.gz", fastq(5)).read_bytes()
    digests = {
        "md5": md5(data),
        "MD5": md5(data).upper(),
        "sha256": hashlib.sha256(data).hexdigest(),
    }
    put(f"run/{name}", LISTS[name].format(**digests, text=md5(fastq(5)), other="0" * 32))
    if not is_intact:
        put("run/sub/a.fq.gz", fastq(4))
    status, table, _ = cli("compress", "run", "-o", "archive")
    assert (status, tree("archive")) == ((0, ["sub/a.fq.gz.uc"]) if is_intact else (1, []))
    assert (b"1 checksum matched" if is_intact else f"run/{name} has".encode()) in table


@pytest.mark.parametrize("container", ["plain", "bgzf", "zstd", "archive"])
def test_a_named_file_is_checked_too(container):
    text = fastq(3000)
    if container == "archive":
        data = Path(fastdoopy.compress(save("old", text)).output).read_bytes()
    else:
        data = through({"plain": ["cat"], "bgzf": ["bgzip"], "zstd": ["zstd"]}[container], text)
    save("in", data), save("in.md5", f"{md5(data)}  in\n")
    (member,) = fastdoopy.compress("in", md5=True).members
    assert (member.md5, member.text_md5) == (
        None if container == "archive" else md5(data),
        md5(text),
    )
    save("in.md5", f"{md5(b'')}  in\n")
    with pytest.raises(fastdoopy.MismatchError, match=f"in: its MD5 is {md5(data)}"):
        fastdoopy.compress("in", "other.uc")
    assert not Path("other.uc").exists()


def test_verify_fails_for_an_original_that_differs_or_has_no_archive(run, cli):
    fastdoopy.compress_all("run", "archive", pair=True)
    os.remove("run/md5sum.txt")
    put("run/late/new.fq", fastq(1))
    put("run/ProjectC/A_S1_L001_R1_001.fastq.gz", fastq(30, seed=9))
    put("run/sra/SRR1_2.fastq", TEXTS["sra/SRR1_2.fastq"][:-1])
    status, out, err = cli("verify", "archive", "--against", "run")
    assert status == 1
    assert "run/late/new.fq: no archive holds this original" in err
    assert "run/ProjectC/A_S1_L001_R1_001.fastq.gz: " in err
    size = len(TEXTS["sra/SRR1_2.fastq"])
    assert (
        f"SRR1_2.fastq: its text differs from that in archive/sra/SRR1.uc, from byte {size:,}"
        in err
    )
    assert b"archive/ProjectB/A_S1_L001_001.uc: OK" in out
    with pytest.raises(fastdoopy.MismatchError):
        fastdoopy.verify("archive", against="run")


def test_originals_may_be_named_one_by_one(cli):
    first, second = save("R1.fq", fastq(9)), save("R2.fq", fastq(9, 2, length=5))
    fastdoopy.compress(first, "s.uc", mates=second)
    save("x", first.read_bytes()), save("y", gzip.compress(second.read_bytes()))
    for originals, status in (("R2.fq R1.fq", 0), ("x y", 0), ("y x", 1), ("R2.fq", 0), ("x", 1)):
        options = [f"--against={name}" for name in originals.split()]
        assert cli("verify", "s.uc", *options).status == status


@pytest.mark.parametrize("program", ["gzip", "bgzip", "zstd", "bzip2", "xz", "lz4", "cat"])
def test_a_file_comes_back_compressed_as_it_came_whatever_its_name(program):
    stored = through([program], fastq(50))
    fastdoopy.compress(save("reads.fq", stored), "a.uc")
    fastdoopy.decompress("a.uc", "back/")
    restored = Path("back/reads.fq").read_bytes()
    assert restored[:2] == stored[:2]
    assert through([program] + ["-d"] * (program != "cat"), restored) == fastq(50)


def test_gzip_is_about_as_small_as_bgzip_makes_it(cli):
    require("bgzip")
    fastdoopy.compress(put("a.fq.gz", fastq(5000)), "a.uc")
    assert cli("decompress", "a.uc", "-o", "usual/").status == 0
    assert cli("decompress", "a.uc", "-o", "fast/", "--level", 1).status == 0
    usual, fast = (os.path.getsize(f"{folder}/a.fq.gz") for folder in ("usual", "fast"))
    assert usual <= 1.03 * len(through(["bgzip"], fastq(5000)))
    assert usual < fast


def test_restoring_resumes_and_replaces_nothing(run, cli):
    fastdoopy.compress_all("run", "archive", pair=True)
    fastdoopy.decompress("archive", "back")
    listed = Path("back/restored.md5").read_bytes()
    os.remove("back/_old/phix.fa")
    save("back/sra/SRR1.fastq", fastq(1))
    status, table, _ = cli("decompress", "archive", "-o", "back")
    assert (status, statuses(table)) == (1, ["failed"] + ["kept"] * 4 + ["restored"])
    assert (text_of("back/sra/SRR1.fastq"), text_of("back/restored.md5")) == (fastq(1), listed)


def test_two_archives_cannot_restore_to_one_name(cli):
    os.mkdir("archive")
    for number in (1, 2):
        fastdoopy.compress(save("reads.fq", fastq(number)), f"archive/{number}.uc")
    status, table, _ = cli("decompress", "archive", "-o", "back", "--force", "-t", 1)
    assert (status, statuses(table)) == (1, ["failed", "restored"])
    assert text_of("back/reads.fq") == fastq(1)


def test_a_listed_file_that_is_absent_is_named(cli):
    os.mkdir("delivery")
    text = fastq(5)
    save("delivery/a.fq", text)
    lines = [f"{hashlib.md5(text).hexdigest()}  /far/a.fq", f"{'0' * 32}  lost.fq.gz"]
    save("delivery/md5sum.txt", "\n".join([*lines, f"{'1' * 32}  report.pdf"]))
    for command in ("compress -q delivery -o archive", "verify -q archive --against delivery"):
        status, _, err = cli(*command.split())
        assert status == 0
        assert err.endswith("delivery/md5sum.txt lists what is not there: lost.fq.gz\n")


def test_every_file_of_a_long_list_is_checked_on_any_thread():
    os.mkdir("delivery")
    for number in range(8):
        save(f"delivery/{number}.fq", fastq(2))
    names = [*(f"other{n}.pdf" for n in range(20_000)), *(f"{n}.fq" for n in range(8))]
    save("delivery/md5sum.txt", "".join(f"{'0' * 32}  {name}\n" for name in names))
    with pytest.raises(fastdoopy.IncompleteError, match=r"^8 failed"):
        fastdoopy.compress_all("delivery", "archive", threads=4)


def deliver():
    os.makedirs("delivery/z")
    return [save(f"delivery/z/s_R{mate}.fq.gz", gzip.compress(fastq(9, mate))) for mate in (1, 2)]


@pytest.mark.parametrize("options", [(["--pair"], []), ([], ["--pair"]), (["--pair"], ["-f"])])
def test_a_rerun_that_groups_otherwise_stores_nothing_twice(options, cli):
    deliver()
    assert cli("compress", "delivery", "-o", "archive", *options[0]).status == 0
    before = os.listdir("archive/z")
    outcome = cli("compress", "delivery", "-o", "archive", *options[1])
    assert (outcome.status, os.listdir("archive/z")) == (1, before)
    assert "--pair" in outcome.err


def test_a_folder_is_stored_under_its_own_name_and_not_a_links():
    deliver(), os.symlink("z", "delivery/a_latest")
    (done,) = fastdoopy.compress_all("delivery", "archive", pair=True)
    assert done.output == "archive/z/s.uc"


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("s_R1.fq.md5", "{text}"),
        ("s_R1.md5", "{first}"),
        ("md5.tsv", "S\ts_R2.fq.gz\t{second}\ts_R1.fq.gz\t{first}"),
        ("md5.csv", "S,s_R2.fq.gz,s_R1.fq.gz,{second},{first}"),
    ],
)
def test_lists_that_name_their_files_loosely(name, line, cli):
    contents = [path.read_bytes() for path in deliver()]
    first, second, text = (hashlib.md5(each).hexdigest() for each in (*contents, fastq(9)))
    for digests, status in (((first, text), 0), (("0" * 32,) * 2, 1)):
        save(f"delivery/z/{name}", line.format(first=digests[0], second=second, text=digests[1]))
        assert cli("compress", "delivery", "-o", "archive", "-f").status == status


@pytest.mark.parametrize("text", ["", "0" * 31 + "  s_R1.fq.gz", "0" * 40 + "  s_R1.fq.gz"])
def test_a_list_that_checks_nothing_is_named(text, cli):
    deliver(), save("delivery/z/checksums.txt", text)
    assert "has no MD5 or SHA-256" in cli("compress", "-q", "delivery", "-o", "archive").err


def test_verify_fails_for_an_archive_that_stayed_among_the_originals(cli):
    deliver(), fastdoopy.compress(save("old.fq", fastq(3)), "delivery/old.uc")
    assert cli("compress", "delivery", "-o", "archive").status == 0
    assert cli("verify", "archive", "--against", "delivery").status == 1
    save("archive/old.uc", Path("delivery/old.uc").read_bytes())
    assert cli("verify", "archive", "--against", "delivery").status == 0
    assert cli("compress", "archive", "-o", "again").status == 2


def test_verify_fails_for_an_earlier_runs_archive_of_files_with_the_same_names(cli):
    reads, mates = deliver()
    fastdoopy.compress_all("delivery", "archive", pair=True)
    stray = fastdoopy.compress(reads, reads.with_name("s.uc"), mates=mates, codec="zstd").output
    assert cli("verify", "archive", "--against", "delivery").status == 0
    Path("earlier").mkdir()
    earlier = [save(f"earlier/{each.name}", gzip.compress(fastq(3))) for each in (reads, mates)]
    fastdoopy.compress(earlier[0], stray, mates=earlier[1], force=True)
    outcome = cli("verify", "archive", "--against", "delivery")
    assert (outcome.status, f"{stray}: no archive holds" in outcome.err) == (1, True)


def test_verify_names_a_member_that_had_no_original(cli):
    _, mates = deliver()
    fastdoopy.compress_all("delivery", "archive", pair=True), mates.unlink()
    out = cli("verify", "archive", "--against", "delivery").out
    assert b"no original was given for s_R2.fq.gz" in out


def test_cat_refuses_pairs_beside_single_reads_before_it_writes(cli):
    deliver(), save("delivery/z/t.fq", fastq(2))
    fastdoopy.compress_all("delivery", "archive", pair=True)
    outcome = cli("cat", "archive")
    assert (outcome.status, outcome.out) == (1, b"")
    assert all(name in outcome.err for name in ("s.uc", "t.fq.uc"))


def test_a_rerun_keeps_only_an_archive_with_the_reference_as_it_was_asked_for(cli):
    genome = texts.genome([20_000])
    ((_, bases, _),) = oracle.parse(genome)
    reads = [(b"r", bases[at : at + 100].upper(), b"I" * 100) for at in range(0, 19_000, 9)]
    os.mkdir("delivery"), save("delivery/a.fq", oracle.clean_text(reads))
    save("one.fa", genome), save("other.fa", texts.genome([20_000], seed=2))
    compress = ["compress", "delivery", "-o", "archive", "--reference"]
    assert cli(*compress, "one.fa", "--no-embed").status == 0
    before = sorted(os.listdir("archive"))
    assert "does not carry" in cli(*compress, "one.fa").err
    assert "another reference" in cli(*compress, "other.fa", "--no-embed").err
    assert cli(*compress, "one.fa", "--no-embed").status == 0
    assert sorted(os.listdir("archive")) == before


def test_verify_says_that_it_passes_over_a_list_of_checksums(cli):
    os.mkdir("delivery")
    save("delivery/a.fq", "@a\nACGT\n+\nIIII\n")
    save("delivery/md5sum.txt", f"{'0' * 32}  a.fq\n")
    status, out, err = cli("verify", "delivery")
    assert (status, out) == (0, b"delivery/a.fq: OK\n")
    assert "delivery/md5sum.txt is not checked" in err
    assert "not checked" not in cli("verify", save("delivery/b.fq", ">b\nACGT\n")).err


@pytest.mark.parametrize("original", ["a.fq", "./a.fq", "link.fq"])
def test_a_file_is_no_archive_of_itself(original):
    os.symlink(save("a.fq", "@a\nACGT\n+\nIIII\n"), "link.fq")
    with pytest.raises(fastdoopy.MismatchError, match="its own original"):
        fastdoopy.verify("a.fq", against=original)


def test_files_that_claim_to_be_the_same_member_are_not_one_sample():
    assert fastdoopy.group_by_name(["s_R1.fq", "s.R1.fq"]) == {}
    assert fastdoopy.group_by_name(["s_R1.fq", "s.R1.fq", "s_R2.fq"]) == {}


def test_restoring_keeps_the_other_lines_of_its_list_of_md5s():
    others = [b"# checked in May", b"1" * 32 + b" *a.fq", b"2" * 32 + b" *b.fq"]
    save("list.md5", b"\n".join([*others, b"3" * 32 + b" *new.fq\n"]))
    save("new.fq", b"")
    update_list("list.md5", {"new.fq": "4" * 32})
    assert Path("list.md5").read_bytes().splitlines() == [*others, b"4" * 32 + b"  new.fq"]


def test_many_files_that_are_passed_over_alike_share_a_row(run, cli):
    for cycle in range(30):
        put(f"run/BaseCalls/C{cycle}.1/s_1.bcl", b"\0\1\2")
    _, table, err = cli("compress", "run", "-o", "archive", "--pair")
    assert (table.count(b"s_1.bcl"), b"and 29 like it" in table) == (1, True)
    assert all(name.encode() in table for name in OTHERS)
    assert "34 passed over" in err
    assert cli("compress", "run", "-o", "archive", "--pair", "-v").out.count(b"s_1.bcl") == 30


def test_a_shared_row_hides_no_other_kind_of_compressed_file(run, cli):
    for name in [*(f"s_{number}.bcl.gz" for number in range(12)), "tumour.sam.gz"]:
        put(f"run/other/{name}", b"\0\1\2")
    table = cli("compress", "run", "-o", "archive", "--pair").out
    assert (table.count(b".bcl.gz"), b"tumour.sam.gz" in table) == (1, True)


def test_verify_says_which_originals_it_has_not_compared(cli):
    first, second = save("a_1.fq", fastq(3)), save("a_2.fq", fastq(3, 2))
    fastdoopy.compress(first, "a.uc", mates=second)
    forgotten = cli("verify", "a.uc", first, second).err
    assert forgotten == "not compared with any archive: a_1.fq and 1 more; that needs --against\n"
    assert "a_2.fq; repeat --against" in cli("verify", "a.uc", "--against", first, second).err
    assert cli("verify", "a.uc", "--against", first, "--against", second).err == ""
    assert cli("verify", first, second).err == ""
