import gzip
import os
import shutil
import subprocess
from pathlib import Path

import mapping
import pytest
from conftest import require, save
from mapping import PAIRS, view
from rehearsal import Rehearsal

import fastdoopy
from fastdoopy import FastdoopyError
from fastdoopy.jobs.align import chunk_sizes, workflow
from fastdoopy.jobs.align.planning import MappingSetup

both_ways = pytest.mark.parametrize("mates", [None, "2.fq"], ids=["single", "paired"])
COMMAND = ["align", "1.fq", "2.fq", "--reference=ref.fa", "--chunk-size=400"]
INDEXED = [(2, "I1"), (1, "R1"), (2, "R2")]


@pytest.fixture(autouse=True)
def reads(workspace):
    require("samtools", "minimap2")
    mapping.simulate()


def align(reads="1.fq", mates="2.fq", **options):
    usual = {"reference": "ref.fa", "mapper": "minimap2", "output": "out.bam", "chunk_size": 400}
    return fastdoopy.align(reads, mates, **usual | {"force": True} | options)


def leftovers():
    return list(Path().glob(".fastdoopy*"))


@both_ways
@pytest.mark.parametrize("mapper", ["bowtie", "bowtie2", "minimap2"])
def test_records_equal_a_whole_file_run(mapper, mates):
    require(mapper)
    done = align(mates=mates, mapper=mapper)
    assert view("out.bam") == mapping.direct(mapper, mates)
    subprocess.run(["samtools", "quickcheck", "out.bam"], check=True)
    filters = [("-F0x900",), ("-F0x904",), ("-F0x904", "-f2")]
    assert done == fastdoopy.Alignment(*(len(view("direct.sam", *f)) for f in filters), 3, 0)
    assert not leftovers()


@both_ways
@pytest.mark.parametrize("mapper", ["bwa-mem", "bwa-aln"])
def test_bwa_places_sure_reads_as_in_a_whole_file_run(mapper, mates):
    require("bwa")
    align(mates=mates, mapper=mapper)
    pairs = list(zip(view("out.bam"), mapping.direct(mapper, mates), strict=True))
    assert all(ours[0] == theirs[0] for ours, theirs in pairs)
    sure = [(a[2:4], b[2:4]) for a, b in pairs if max(int(a[4]), int(b[4])) >= 20]
    assert len(sure) > 0.8 * len(pairs)
    assert all(ours == theirs for ours, theirs in sure)


@both_ways
@pytest.mark.parametrize(
    ("mapper", "program"), [("gsnap",) * 2, ("star", "STAR"), ("soap2", "soap"), ("bismark",) * 2]
)
@pytest.mark.slow
def test_other_mappers_find_where_reads_came_from(mapper, program, mates):
    if mapper == "soap2" and not shutil.which("2bwt-builder"):
        pytest.skip("SOAP2's 2bwt-builder is not installed; see docs/mapping.md")
    if mapper == "bismark" and not shutil.which(program):
        pytest.skip("Bismark is not installed; see docs/mapping.md")
    require(program)
    align(mates=mates, mapper=mapper)
    found = [row for row in view("out.bam", "-F0x984") if row[0].endswith(f"_{row[2]}_{row[3]}")]
    assert len(found) > 0.85 * PAIRS
    subprocess.run(["samtools", "quickcheck", "out.bam"], check=True)


@pytest.mark.parametrize("mapper", ["bwa-mem", "bwa-aln", "bowtie2"])
def test_the_bytes_do_not_depend_on_the_threads(mapper):
    require(mapper.split("-")[0])
    for threads in (1, 5):
        align(mapper=mapper, threads=threads, output=f"{threads}.bam")
    assert Path("1.bam").read_bytes() == Path("5.bam").read_bytes()


def test_any_input_gives_the_same_records():
    expected = mapping.direct("minimap2", True)
    fastdoopy.compress("1.fq", "1.uc", block_size="7K")
    fastdoopy.compress("2.fq", "2.uc", block_size="11K", codec="zstd")
    save("2.gz", gzip.compress(Path("2.fq").read_bytes()))
    save("typed.fq", b"\xef\xbb\xbf" + Path("1.fq").read_bytes().replace(b"\n", b"\r\n"))
    fastdoopy.compress("ref.fa", "ref.uc", block_size="7K")
    for inputs in [("1.uc", "2.uc"), ("typed.fq", "2.gz"), ("both.fq", None)]:
        align(*inputs, interleaved=not inputs[1], reference="ref.uc")
        assert view("out.bam") == expected, inputs


def test_fasta_reads_and_no_reads():
    require("bowtie2")
    with fastdoopy.open("1.fq") as records:
        save("1.fa", "".join(f">{each.name}\n{each.sequence}\n" for each in records))
    assert align("1.fa", None, mapper="bowtie2").mapped > 0.9 * PAIRS
    assert align(save("none.fq", ""), None).reads == 0
    assert [row[1] for row in view("out.bam", "-h")] == [
        "VN:1.6",
        "SN:one",
        "SN:two",
        "ID:fastdoopy",
    ]


def test_read_sets_get_their_groups_under_one_header():
    groups = [r"@RG\tID:a\tSM:x y", "SM:z\tID:b"]
    align(["1.fq", "2.fq"], None, read_groups=groups, mapper_args="-N 5")
    header = view("out.bam", "-H")
    assert [row[0] for row in header] == ["@HD", "@SQ", "@SQ", "@RG", "@RG", "@PG", "@PG"]
    assert header[3:5] == [["@RG", "ID:a", "SM:x y"], ["@RG", "ID:b", "SM:z"]]
    assert header[-1][-1] == "CL:minimap2 -N 5"
    assert [row[-1] for row in view("out.bam", "-F0x900")] == ["RG:Z:a"] * PAIRS + [
        "RG:Z:b"
    ] * PAIRS


def test_sorted_output_has_a_working_index():
    align(sort=True)
    expected = mapping.direct("minimap2", True)
    assert view("out.bam", "-H")[0][-1] == "SO:coordinate"
    assert sorted(view("out.bam")) == sorted(expected)
    in_two = subprocess.check_output(["samtools", "view", "-c", "out.bam", "two"])
    assert int(in_two) == sum(row[2] == "two" for row in expected)


def test_a_replaced_file_keeps_no_index_of_the_old_one():
    align(sort=True)
    align()
    assert not Path("out.bam.bai").exists()


def test_the_command_prints_sam_and_a_summary(cli):
    outcome = cli(*COMMAND, "--mapper=minimap2", "-o-")
    assert view(save("out.sam", outcome.out)) == mapping.direct("minimap2", True)
    assert f"1,800 reads, {len(view('direct.sam', '-F0x904')):,} (" in outcome.err


def test_paths_with_blanks_and_quotes(monkeypatch):
    require("bowtie2")
    expected, odd = mapping.direct("bowtie2", True), Path("""it's a "$(path)" {reads}""").absolute()
    odd.mkdir()
    monkeypatch.setenv("TMPDIR", str(odd))
    monkeypatch.setattr("tempfile.tempdir", None)
    one, two, reference = (shutil.move(name, odd) for name in ("1.fq", "2.fq", "ref.fa"))
    align(one, two, reference=reference, mapper="bowtie2", output=odd / "o 1.bam", index_dir=odd)
    assert view(odd / "o 1.bam") == expected


def test_a_failure_is_told_and_a_rerun_redoes_only_what_is_missing(tmp_path):
    broken = save(tmp_path / "broken", "")
    script = mapping.wrapper(
        f"[ -e {broken} ] && grep -qs ^@r899_ reads.fq && echo out of luck >&2 && exit 3"
    )
    with pytest.raises(fastdoopy.JobError, match=r"(?s)records 801 to 900 of 1.fq.*out of luck"):
        align(mapper_path=script, threads=1)
    assert not Path("out.bam").exists()
    broken.unlink()
    assert align(mapper_path=script).reused_chunks == 2
    assert view("out.bam") == mapping.direct("minimap2", True)
    assert not leftovers()


@pytest.mark.parametrize("change", ["reads", "reference", "arguments", "program", "group", "size"])
def test_chunks_of_other_input_or_settings_are_not_reused(change):
    options = {"mapper_path": mapping.wrapper(""), "steps": ["index", "stage", "map", "merge"]}
    assert [align(**options).reused_chunks for _ in range(2)] == [0, 3]
    if path := {"reads": "2.fq", "reference": "ref.fa"}.get(change):
        before = os.stat(path)
        save(path, Path(path).read_text().replace("ACGTA", "TTGCA"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    if change == "program":
        mapping.wrapper("# a new version")
    options |= {
        "arguments": {"mapper_args": "-A3"},
        "group": {"read_groups": "ID:a"},
        "size": {"chunk_size": 399},
    }.get(change, {})
    assert align(**options).reused_chunks == 0


def test_steps_run_singly_and_the_index_is_built_once(cli, tmp_path):
    script = mapping.wrapper(f'case "$*" in *" -d "*) echo >> {tmp_path}/builds;; esac')
    command = [*COMMAND, "--mapper=minimap2", "--mapper-path=bin", "-oout.bam"]
    for step, too_early in [("stage", "map"), ("index", "map"), ("map", "merge")]:
        assert f"run the step '{step}' first" in cli(*command, "--step", too_early).err
        assert cli(*command, "--step", step).status == 0
    assert cli(*command, "--step=merge", "--step=clean").status == 0
    assert view("out.bam") == mapping.direct("minimap2", True)
    align(mapper_path=script, reference=shutil.copy("ref.fa", "renamed.fa"))
    assert Path("builds").read_text() == "\n"
    assert not leftovers()


def test_a_mapper_that_drops_reads_fails_the_job():
    script = mapping.wrapper("[ -e reads.fq ] && sed -i 1,4d reads.fq")
    with pytest.raises(fastdoopy.JobError, match="given 400 reads, but reported 399"):
        align(mates=None, mapper_path=script)


def test_two_runs_that_print_do_not_clean_up_for_each_other(cli):
    usual = "align", "1.fq", "--reference", "ref.fa", "--mapper", "minimap2", "-o", "-"
    assert cli(*usual, "--step", "index", "--step", "stage", "--step", "map").status == 0
    assert cli(*usual, "--mapper-args", "-N 3").status == 0
    assert cli(*usual, "--step", "merge", "--step", "clean").status == 0
    assert not leftovers()


@pytest.mark.parametrize("form", ["--junc-bed {}", "--junc-bed={}"])
def test_a_chunk_is_mapped_again_if_a_file_in_the_arguments_has_changed(form):
    junctions = save("junctions.bed", "one\t10\t90\tj\t0\t+\n").absolute()
    options = {"mapper_args": form.format(junctions), "steps": ["index", "stage", "map", "merge"]}
    assert [align(**options).reused_chunks for _ in range(2)] == [0, 3]
    save(junctions, "two\t10\t90\tj\t0\t+\n")
    assert align(**options).reused_chunks == 0


def test_a_mapper_without_a_command_to_map_is_refused_and_not_listed(monkeypatch):
    save("bowtie.yaml", "index: bowtie-build {reference} {index}/ref\n")
    monkeypatch.setenv("FASTDOOPY_MAPPERS", os.getcwd())
    with pytest.raises(fastdoopy.UsageError, match="bowtie has no command to map"):
        align(mapper="bowtie")
    assert {"bowtie", "minimap2"}.intersection(fastdoopy.list_mappers()) == {"minimap2"}


def test_a_mapper_of_the_users_own(cli):
    job = """
task: align
input: 1.fq
reference: ref.fa
output: out.sam
mapper: mine
mappers:
  mine:
    single: minimap2 -ax sr -o found.sam {reference} {reads}
    output: "*.sam"
"""
    assert cli(save("job.yaml", job)).status == 0
    assert view("out.sam") == mapping.direct("minimap2", False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mapper": "bowtie3"}, "no mapper is called bowtie3.*bowtie"),
        ({"mapper_path": "nowhere/minimap2"}, "needs the program minimap2"),
        ({"mates": "both.fq"}, "1.fq and both.fq"),
        ({"reference": "1.fq"}, "must be FASTA"),
        ({"output": "out.cram"}, "must end in .bam or .sam"),
        ({"output": "taken.bam", "force": False}, "exists"),
        ({"read_groups": "ID:a\n@SQ\tSN:x"}, "not a read group"),
        ({"final_args": "-a 500"}, "no {final-args}"),
        ({"mapper_args": "--no-such-option"}, "no-such-option"),
    ],
)
def test_mistakes_are_named(options, message):
    taken = save("taken.bam", "mine")
    with pytest.raises(FastdoopyError, match=message):
        align(**options)
    assert not Path("out.bam").exists()
    assert taken.read_text() == "mine"


def test_mates_out_of_step_are_refused():
    lines = Path("2.fq").read_text().splitlines(keepends=True)
    save("2.fq", "".join(lines[:2000] + lines[2004:] + lines[2000:2004]))
    with pytest.raises(fastdoopy.FormatError, match=r"r500_.*r501_"):
        align()


@pytest.mark.parametrize("mapper", ["minimap2-ont", "minimap2-hifi"])
def test_long_reads(mapper):
    bases = fastdoopy.open("ref.fa")[1].sequence
    align(save("long.fa", f">long\n{bases[500:9500]}\n"), None, mapper=mapper)
    assert [row[2:6] for row in view("out.bam")] == [["two", "501", "60", "9000M"]]


@pytest.mark.parametrize("interleaved", [False, True])
def test_chunks_of_long_reads_have_fewer_of_them(monkeypatch, interleaved):
    monkeypatch.setattr(chunk_sizes, "FEWEST_READS", 100)  # and so 40,000 bases
    bases = fastdoopy.open("ref.fa")[1].sequence
    lengths = [100] * 200 + [4000] * 100
    reads = "".join(f">r{n // 2}\n{bases[n : n + size]}\n" for n, size in enumerate(lengths))
    fastdoopy.compress(save("long.fa", reads), "long.uc", block_size="8K")
    options = {"chunk_size": None, "steps": ["index", "map"], "interleaved": interleaved}
    seen = []
    monkeypatch.setattr(MappingSetup, "run", lambda _, reads, chunks, *rest: seen.extend(chunks))
    monkeypatch.setattr(workflow, "as_fragments", lambda reads, _: reads)
    align("long.uc", None, **options)
    bounds = [0, *(chunk.stop for chunk in seen)]
    assert [chunk.first for chunk in seen] == bounds[:-1]
    if interleaved:  # pairs are judged by their mean length
        assert (bounds[-1], len(seen)) == (150, 6)
    else:
        assert bounds[:3] + bounds[-1:] == [0, 100, 200, 300]
        assert all(10_000 < sum(lengths[each.first : each.stop]) <= 40_000 for each in seen[2:])


def test_no_chunk_is_left_with_too_few_pairs_to_estimate_insert_sizes(monkeypatch):
    require("bwa")
    monkeypatch.setattr(chunk_sizes, "FEWEST_READS", PAIRS - 5)
    assert align(mapper="bwa-mem", chunk_size=None).chunks == 2
    flags = [
        [row[1] for row in rows[-10:]]
        for rows in (view("out.bam"), mapping.direct("bwa-mem", True))
    ]
    assert flags[0] == flags[1]


def test_tasks_stage_all_samples_in_one_job_which_resumes(monkeypatch):
    for name in ("a", "b"):
        for mate in (1, 2):
            shutil.copy(f"{mate}.fq", f"{name}{mate}.fq")
    inputs, expected = ("[ab]1.fq", "[ab]2.fq"), 2 * mapping.direct("minimap2", True)
    jobs, execute = [], Rehearsal._execute
    monkeypatch.setattr(
        Rehearsal, "_execute", lambda *values: jobs.append(values[1].work.name) or execute(*values)
    )
    with pytest.raises(fastdoopy.JobError, match="went away"):
        align(*inputs, engine=Rehearsal(dies_after=3))
    assert jobs == ["ReadReference", "Compress"]
    align(*inputs, engine=(engine := Rehearsal()))
    assert (jobs.count("Compress"), engine.tasks_run["Compress"]) == (2, 2)  # of four files
    assert view("out.bam") == expected
    assert not leftovers()


def test_a_folder_gets_parts_and_is_checked_before_mapping():
    align(output="out/", sort=True)
    assert sorted(os.listdir("out")) == ["_SUCCESS", "part-00000.bam", "part-00000.bam.bai"]
    assert sorted(view("out/part-00000.bam")) == sorted(mapping.direct("minimap2", True))
    with pytest.raises(fastdoopy.StorageError, match="already exists"):
        align(output="out", force=False, mapper_path=mapping.wrapper("exit 1"))
    assert not leftovers()


def test_a_job_files_paths_may_start_at_home(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    mapping.wrapper("")
    keys = "input=~/1.fq reference=~/ref.fa output=~/o.bam mapper-path=~/bin index-dir=~/indexes"
    assert cli(save("uc.conf", f"task=align mapper=minimap2 {keys}".replace(" ", "\n"))).status == 0
    assert len(fastdoopy.cache(index_dir="indexes")) == 1


@pytest.mark.parametrize("command", ["align", "bin"])
def test_mates_that_a_glob_takes_in_are_not_treated_as_single_reads(command, cli):
    options = ["--reference=ref.fa", "--mapper=minimap2"] if command == "align" else []
    outcome = cli(command, "[12].fq", "-o", "out.bam" if command == "align" else "out", *options)
    assert outcome.status == 2
    assert "1.fq and 2.fq hold mates" in outcome.err


def test_interleaved_mates_and_a_samples_archive_are_mapped_as_pairs():
    expected = align(), view("out.bam")
    assert (align("both.fq", None), view("out.bam")) == expected
    files = [shutil.copy(f"{n}.fq", f"s_S1_L001_{read}_001.fastq") for n, read in INDEXED]
    fastdoopy.compress(files[0], "s.uc", mates=files[1:])
    assert (align("s.uc", None), view("out.bam")) == expected
