"""Whatever the names, letters and qualities of its input, every mapper gives the same answer."""

import random
import subprocess
from pathlib import Path

import mapping
import pytest
from conftest import require, save
from mapping import view
from test_mate_rule import NAMINGS

import fastdoopy
from fastdoopy import FormatError, JobError, UsageError
from fastdoopy.jobs.align.mappers import define

PROGRAMS = {"bwa-mem": "bwa", "bwa-aln": "bwa", "star": "STAR"}
MAPPERS = ["minimap2", "bwa-mem", "bwa-aln", "bowtie", "bowtie2", "star", "gsnap"]
GENOME = "".join(random.Random(1).choices("ACGT", k=20_000))
PAIRS, LENGTH, STEP = 60, 80, 300
SHARED_IDS = [
    *("r7", "r7", "r_7", "SRR1.7", "SRR1.7", "SRR1.7_CAG", "HS2:1:12:47:7#CGATGT;1"),
    *("M1:2:FC:1:1101:15:7:N:0:15#0", "M1:2:FC:1:1101:15:7", "M1:2:FC:1:1101:15:7:N:0:15"),
    *("V300012345L1C001R0010000007", "fragment7", "fragment7", "fragment_7", "c7"),
]


@pytest.fixture(autouse=True)
def reference(workspace):
    require("samtools", "minimap2")
    save("ref.fa", f">one\n{GENOME}\n")


@pytest.fixture(params=MAPPERS)
def mapper(request):
    require(PROGRAMS.get(request.param, request.param))
    return request.param


def simulated(mate=1):
    """Lists of a name, bases and qualities. Read `n` starts at `n * STEP`."""
    reads = []
    for number in range(PAIRS):
        fragment = GENOME[number * STEP :][: 200 + number % 20]
        if mate == 2:
            fragment = fragment[::-1].translate(str.maketrans("ACGT", "TGCA"))
        reads.append([f"r{number}", fragment[:LENGTH], "5?FI" * (LENGTH // 4)])
    return reads


def align(*members, **options):
    """The fields of the primary records."""
    paths = [
        save(f"{number}.fq", "".join("@{}\n{}\n+\n{}\n".format(*read) for read in reads))
        for number, reads in enumerate(members, 1)
    ]
    usual = {"reference": "ref.fa", "mapper": "minimap2", "output": "out.bam", "force": True}
    fastdoopy.align(*paths, **usual | {"threads": 1} | options)
    return view("out.bam", "-F0x900")


@pytest.mark.slow
def test_mates_are_paired_under_one_name(mapper):
    members = simulated(1), simulated(2)
    for mate, reads in enumerate(members, 1):
        for read, naming in zip(reads[::4], NAMINGS, strict=True):
            read[0] = naming.format(read=7, mate=mate)
    rows = align(*members, mapper=mapper)
    assert [row[0] for row in rows[::8]] == [row[0] for row in rows[1::8]] == SHARED_IDS
    assert sum(int(row[1]) & 3 == 3 for row in rows) == 2 * PAIRS


def test_unusual_reads_come_back_as_they_were(mapper):
    reads, mates = simulated(1), simulated(2)
    reads[0][1:] = mates[1][1:] = reads[2][1:] = mates[2][1:] = "", ""
    names = ["é1", "^0", "x" * 254, "movie/12/ccs", ""]
    for row, name in enumerate(names, 3):
        reads[row][0] = mates[row][0] = name
    reads[8][0] += "\tMM:Z:C+m?,0;\tML:B:C,200\tCO:Z:two words\tqs:f:1.5\tRG:Z:run\tnot a tag"
    reads[9][0] += " 1:N:0:ACGT BX:Z:AAC-1 ch:i:7 XX:i:seven"
    mates[9][0] += " RX:Z:GG"
    reads[10][1] = reads[10][1].replace("T", "U")
    reads[11][1] = f"{reads[11][1][:40]}.{reads[11][1][41:]}"
    for members in ([reads], [reads, mates]):
        rows = align(*members, mapper=mapper)
        assert len(rows) == PAIRS * len(members)
        firsts = [row for row in rows if not int(row[1]) & 0x80]
        assert [row[0] for row in firsts[:10]] == ["r0", "r1", "r2", *names[:-1], "*", "r8", "r9"]
        assert [(int(firsts[n][1]) & 4, *firsts[n][9:11]) for n in (0, 2)] == [(4, "*", "*")] * 2
        assert [int(row[3]) for row in firsts[3:]] == [n * STEP + 1 for n in range(3, PAIRS)]
        assert firsts[8][-5:] == reads[8][0].split("\t")[1:6]
        assert firsts[9][-2:] == ["BX:Z:AAC-1", "ch:i:7"]
        assert [firsts[10][9], firsts[11][9][40]] == [GENOME[10 * STEP :][:LENGTH], "N"]
        assert ["@RG", "ID:run"] in view("out.bam", "-H")
    assert view("out.bam", "-dRX:GG")[0][:2] == ["r9", "147"]


@pytest.mark.slow
def test_a_reference_is_cleaned(mapper, caplog):
    names = ["é\xa0x".encode(), b"caf\xe9"]
    halves = GENOME[:9000].replace("T", "U").encode(), GENOME[9000:].encode()
    save("ref.fa", b">e\n> %s text\n%s\n>f\n>%s\n%s\n" % (names[0], halves[0], names[1], halves[1]))
    save("1.fq", "".join("@{}\n{}\n+\n{}\n".format(*read) for read in simulated()))
    fastdoopy.align("1.fq", reference="ref.fa", mapper=mapper, output="out.bam", sort=True)
    counts = subprocess.check_output(["samtools", "idxstats", "out.bam"])
    assert counts == b"%s\t9000\t30\t0\n%s\t11000\t30\t0\n*\t0\t0\t0\n" % tuple(names)
    assert "left out 2 records without bases, such as 'e'" in caplog.text


def test_tags_are_those_that_minimap2_copies_itself():
    reads = simulated()
    for number, read in enumerate(reads):
        read[0] += f"\tMM:Z:C+m,{number % 5};\tML:B:C,{number}"
    rows = align(reads, chunk_size=25)
    assert rows == view(save("y.sam", subprocess.getoutput("minimap2 -yax sr ref.fa 1.fq 2>log")))
    assert align(reads, mapper_args="-y") == rows


def test_old_tags_and_clipped_modifications_are_left_out():
    bases = GENOME[1000:3000] + GENOME[15_000:16_000][::-1].translate(str.maketrans("ACGT", "TGCA"))
    align([["r\tNM:i:99\tMM:Z:C+m,0;\tch:i:3", bases, "I" * 3000]], mapper="minimap2-ont")
    primary, clipped = view("out.bam")
    assert [tag for tag in primary if tag.startswith(("NM", "MM"))] == ["NM:i:0", "MM:Z:C+m,0;"]
    assert "H" in clipped[5]
    assert [tag for tag in clipped if tag.startswith(("MM", "ch"))] == ["ch:i:3"]


def test_tags_pass_through_a_mapper_that_writes_bam():
    commands = ["minimap2 -ax sr {reference} {reads} > o.sam", "samtools sort -o o.bam o.sam"]
    own = define("own", {"single": commands, "output": "o.bam"}, "")
    reads = [[f"{name} ch:i:{name[1:]}", *rest] for name, *rest in reversed(simulated())]
    rows = align(reads, mapper="own", mappers=[own])
    assert [(row[0], row[-1]) for row in rows] == [(f"r{n}", f"ch:i:{n}") for n in range(PAIRS)]


@pytest.mark.parametrize(
    ("mapper", "arguments"), [("minimap2", ""), ("bowtie2", "--phred64"), ("bwa-aln", "-I")]
)
def test_phred64_is_converted_once(mapper, arguments, caplog):
    require(PROGRAMS.get(mapper, mapper))
    reads = [[name, bases, "T^eh" * (LENGTH // 4)] for name, bases, _ in simulated()]
    rows = align(reads, mapper=mapper, mapper_args=arguments, chunk_size=25)
    assert {row[10] for row in rows} == {"5?FI" * (LENGTH // 4)}
    assert caplog.text.count("Phred+64") == (not arguments)


@pytest.mark.parametrize("qualities", ["II", "~~", "S]", "#h"])
def test_high_phred33_is_left_alone(qualities):
    qualities *= LENGTH // 2
    assert align([["r", GENOME[:LENGTH], qualities]])[0][10] == qualities


@pytest.mark.parametrize(
    ("read", "message"),
    [
        (["x" * 255, "A", "I"], r"1.fq: record 31 \('xxx.*255 characters"),
        (["@r", "A", "I"], r"record 31 \('@r'\).*starts with @"),
        (["p", "MEEPQ", "IIIII"], r"record 31 \('p'\).*not DNA"),
    ],
)
def test_a_read_that_cannot_be_mapped_is_named(read, message):
    with pytest.raises(FormatError, match=message):
        align([*simulated()[:30], read], chunk_size=25)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (f">{'x' * 256}\nA", r"record 2 \('xxx.*256 characters"),
        ("> one again\nA", r"record 2 \('one'\).*same name"),
        (">\nA", "record 2.*no name"),
        (">p\nMEEPQ", "record 'p'.*not DNA"),
    ],
)
def test_a_record_that_cannot_be_in_a_reference_is_named(record, message):
    save("ref.fa", f">one\n{GENOME}\n{record}\n")
    with pytest.raises(FormatError, match=message):
        align(simulated())


def test_the_record_on_which_a_mapper_fails_is_named():
    script = mapping.wrapper("grep -qs ^@r37$ reads.fq && echo out of luck >&2 && exit 3")
    with pytest.raises(JobError, match=r"record 38 alone \('r37', 80 bases\).*out of luck"):
        align(simulated(), mapper_path=script)
    with pytest.raises(JobError, match=r"records 1 to 60 of 1.fq: .*no-such"):
        align(simulated(), mapper_args="--no-such")


@pytest.mark.parametrize("arguments", ["--un un.fq", "--un-conc-gz=un%.gz", "--al {}/1.fq"])
def test_options_that_write_files_are_refused(arguments, tmp_path):
    require("bowtie2")
    with pytest.raises(UsageError, match="once for each chunk"):
        align(simulated(), mapper="bowtie2", mapper_args=arguments.format(tmp_path))
    assert Path("1.fq").stat().st_size > 0


@pytest.mark.parametrize("arguments", ["--un-conc un.fq", "--un={}/un.fq", "--met-file figures"])
def test_so_are_those_of_a_mapper_that_does_not_list_them(arguments, tmp_path):
    require("bowtie2")
    unlisted = define("bowtie2", {"file-args": ""}, "")
    options = {"mapper": "bowtie2", "mappers": [unlisted]}
    with pytest.raises(UsageError, match="once for each chunk"):
        align(simulated(1), simulated(2), mapper_args=arguments.format(tmp_path), **options)


@pytest.mark.parametrize(
    ("mapper", "arguments", "message"),
    [
        ("bowtie2", "--upto=100", "cannot choose or parse"),
        ("bowtie", "-s5", "cannot choose or parse"),
        ("bwa-mem", "-p", "cannot choose or parse"),
        ("minimap2", "-x map-ont", "clashes with the arguments"),
        ("star", "--outFilterType BySJout", "clashes with the arguments"),
        ("minimap2", "-k15", "give it in --index-args too"),
        ("minimap2-ont", "-x splice", "give it in --index-args too"),
    ],
)
def test_options_that_would_act_otherwise_than_in_one_run_are_refused(mapper, arguments, message):
    with pytest.raises(UsageError, match=message):
        align(simulated(), mapper=mapper, mapper_args=arguments)


def test_another_preset_of_minimap2_gives_what_it_does_alone():
    spliced = [["r", GENOME[1000:1400] + GENOME[6000:6400], "I" * 800]]
    found = align(spliced, mapper="minimap2-ont", mapper_args="-x splice", index_args="-x splice")
    alone = subprocess.check_output(["minimap2", "-ax", "splice", "ref.fa", "1.fq"])
    assert found == view(save("alone.sam", alone))
    assert "N" in found[0][5]


@pytest.mark.parametrize(("arguments", "records"), [("-k 2", PAIRS + 2), ("-m 1", PAIRS - 2)])
def test_bowtie_may_report_a_read_twice_or_not_at_all(arguments, records):
    require("bowtie")
    save("ref.fa", f">one\n{GENOME}\n>copy\n{GENOME[: STEP + LENGTH]}\n")
    assert len(align(simulated(), mapper="bowtie", mapper_args=arguments)) == records


def test_a_mappers_own_read_group_and_comment_are_kept():
    require("bwa")
    arguments = ["-R", r"@RG\tID:a\tSM:b", "-H", r"@CO\tmine"]
    found = align(simulated(), mapper="bwa-mem", mapper_args=arguments, chunk_size=40)
    assert all("RG:Z:a" in row for row in found)
    kept = [row for row in view("out.bam", "-H") if row[0] in ("@RG", "@CO")]
    assert kept == [["@RG", "ID:a", "SM:b"], ["@CO", "mine"]]


def test_star_indexes_many_contigs_in_little_room():
    require("STAR")
    rng = random.Random(2)
    scraps = "".join(f">s{n}\n{''.join(rng.choices('ACGT', k=30))}\n" for n in range(5100))
    save("ref.fa", f">one\n{GENOME}\n{scraps}")
    found = align(simulated(), mapper="star", index_dir="indexes")
    assert [int(row[3]) for row in found] == list(range(1, PAIRS * STEP, STEP))
    assert fastdoopy.cache(index_dir="indexes")[0].size < 20e6  # and not 5,100 times 256 KiB
    assert not any("reads.fq" in "".join(row) for row in view("out.bam", "-H"))


@pytest.mark.parametrize(("members", "flags"), [(1, [0, 16]), (2, [99, 147, 65])])
def test_soaps_reads_are_paired_only_if_they_are(members, flags):
    """Debian cannot build SOAP2's index, so a script writes the hits for samtools to convert."""
    require("soap2sam.pl")

    def hit(name, mate, strand, position):
        return f"{name}\tACGT\tIIII\t1\t{mate}\t4\t{strand}\tone\t{position}\t0\t4M\t4\n"

    save("hits.soap", hit("r0", "a", "+", 1) + hit("r1", "a", "-", 9))
    save("pairs.soap", hit("r0", "a", "+", 1) + hit("r0", "b", "-", 9))
    save("singles.soap", hit("r1", "a", "+", 1))
    Path("bin").mkdir()
    save("bin/soap", f"#!/bin/sh\ncp {Path.cwd()}/*.soap .\n").chmod(0o755)
    save("bin/2bwt-builder", "#!/bin/sh\n").chmod(0o755)
    found = align(*[simulated()[:2]] * members, mapper="soap2", mapper_path="bin")
    assert [int(row[1]) for row in found] == flags


def test_bowtie_loses_none_of_a_few_reads():
    require("bowtie")
    assert [len(align(simulated()[:2], mapper="bowtie", threads=2)) for _ in range(5)] == [2] * 5


def test_an_option_may_drop_reads():
    assert len(align([*simulated(), ["n", "NNNN", "IIII"]], mapper_args="--sam-hit-only")) == PAIRS


def test_read_groups_that_differ_need_different_ids():
    align(simulated())
    options = {"reference": "ref.fa", "mapper": "minimap2", "output": "two.bam"}
    with pytest.raises(UsageError, match="'ID:a SM:x' and 'ID:a SM:y' have the same ID"):
        fastdoopy.align(
            ["1.fq", save("none.fq", "")], read_groups=["ID:a\tSM:x", "ID:a\tSM:y"], **options
        )
