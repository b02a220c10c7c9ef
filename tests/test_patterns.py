"""Patterns are read as they were meant, or refused."""

import gzip
import subprocess

import pytest
from conftest import COMMAND, save

import fastdoopy
from fastdoopy.codecs import Codecs
from fastdoopy.errors import FormatError, UsageError
from fastdoopy.jobs.search.patterns import gather_patterns

NAMED = [("EcoRI", "GAATTC"), ("Bam", "GGATCC")]
UNNAMED = [("GAATTC", "GAATTC"), ("GGATCC", "GGATCC")]


def gathered(text=None, sequences=(), literal=False):
    files = [] if text is None else [str(save("patterns", text))]
    names, letters = gather_patterns(files, sequences, literal, Codecs())
    return [(name.decode(), each.decode()) for name, each in zip(names, letters, strict=True)]


@pytest.mark.parametrize(
    "text",
    [
        "> EcoRI first\nGAA\nTTC\n>Bam\nggatcc\n",
        "@EcoRI\nGAATTC\n+\nIIIIII\n@Bam\nGGATCC\n+\nIIIIII\n",
        gzip.compress(b"My sites\n>EcoRI\nGAATTC\n>Bam\nGGATCC\n"),
        "\ufeff# sites\r\nEcoRI\tGAATTC \r\n\r\nBam\tggatcc",
        "name\tseq\nEcoRI\tGAATTC\nBam\tGGATCC\n",
        "enzyme\tsite\nEcoRI\tGAATTC\nBam\tGGATCC\n",
        "sample\ttag\nEcoRI\tGAATTC\nBam\tGGATCC\n",
        "NAME\tTAG\nEcoRI\tGAATTC\nBam\tGGATCC\n",
        '"Name"\t"Sequence"\r\n"EcoRI"\t"GAATTC"\r\n"Bam"\t"GGATCC"\r\n',
        "GAATTC\tEcoRI\nGGATCC\tBam\n",
        "EcoRI,GAATTC,NEB\nBam,GGATCC,\n",
        "EcoRI   GAATTC\nBam     GGATCC\n",
        'Sites, 2024;;\n;;\nSequence Name;Sequence;Tm\nEcoRI;GAA TTC;"1,5"\nBam;GGA TCC;2,5\n;;\n',
        "No,Batch,Oligo (5'-3'),ID\n1,x,5'-GAATTC-3',EcoRI\n2,y,5'-GGATCC-3',Bam\n",
        "pattern\tsequence\tstrand\nEcoRI\tGAATTC\t+\nBam\tGGATCC\t-\n",
    ],
)
def test_named_patterns(text):
    assert gathered(text) == NAMED


@pytest.mark.parametrize(
    "heading", ["", "pattern\n", "Sequences\n", "BARCODE\n", "my list\n", "#\n"]
)
def test_lists(heading):
    assert gathered(f"{heading}GAATTC\nGGATCC\n") == UNNAMED


@pytest.mark.parametrize("heading", ["tag", "Tag", "TAG", "tags", "gRNA", "strand", "hash"])
def test_a_heading_of_iupac_letters_is_not_searched_for(heading, caplog):
    assert gathered(f"{heading}\nGAATTC\nGGATCC\n") == UNNAMED
    assert f"'{heading}' is taken for a heading" in caplog.text


@pytest.mark.parametrize("text", ["TAG", "TAG TAA TGA", "tag taa", "gatc GGATCC", "ccwgg GGATCC"])
def test_a_first_pattern_is_not_taken_for_a_heading(text):
    assert [name for name, _ in gathered("\n".join(text.split()))] == text.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("GAATTC\tBam\n", [("Bam", "GAATTC")]),
        ("A\tMKVL\nC\tRGD\n", [("A", "MKVL"), ("C", "RGD")]),
        ("name,peptide\nKDEL,KDEL\n", [("KDEL", "KDEL")]),
        ("stop\tTAG\nBam\tGGATCC\n", [("stop", "TAG"), NAMED[1]]),
        ("p53\tRRRCWWGYYY\n", [("p53", "RRRCWWGYYY")]),
        ("my site\tGAATTC\nGGATCC\n", [("my site", "GAATTC"), UNNAMED[1]]),
        (",GAATTC\nBam,GGATCC\n", [UNNAMED[0], NAMED[1]]),
        ('"two\nlines",GAATTC,"a\nnote"\nBam,GGATCC\n', [("two lines", "GAATTC"), NAMED[1]]),
        ("sequence,tm\nGAATTC,12.5\n", UNNAMED[:1]),
        ("GAA TTC GG\n", [("GAATTCGG", "GAATTCGG")]),
        ("name\tsequence\nGATA\tWGATAR\n", [("GATA", "WGATAR")]),
    ],
)
def test_other_tables(text, expected):
    assert gathered(text) == expected


def test_a_column_that_is_passed_over_is_named(caplog):
    assert gathered("EcoRI,GAATTC,ACGTAC\nBam,GGATCC,TTGACA\n") == NAMED
    assert "column 3 are not searched for" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("EcoRI\tGAATTC\nBam\t\n", "line 2: the sequence is missing"),
        ("Bam,,x\nEcoRI,GAATTC,y\n", "line 1: the sequence is missing"),
        ("EcoRI,GAATTC\nBam,NA\nPst,CTGCAG\n", "line 2: the sequence is missing"),
        ("EcoRI\tGAATTC\nBam\n", "line 2: expected a sequence"),
        ("GAATTC\nGGATCC\nHindIII\n", "line 3: expected a sequence"),
        ("a\tG^AATTC\nb\tGGATCC\n", "line 1: expected a sequence"),
        ('"EcoRI,GAATTC\nBam,GGATCC\n', "line 1: the quotes do not match"),
        ("GAATTC GGATCC\n", "two columns hold sequences"),
        ("GAATTC,GGATCC\n", "two columns hold sequences"),
        ("pair,forward,reverse\nV4,GAATTC,GGATCC\n", "two columns hold sequences"),
        ("GAATTC\nGA.TC\n", "line 2: .* a dot is no wildcard"),
        (">a\nAC\n>b\n>c\nA\n", r"pattern 2 \('b'\) must be one or more letters"),
        ("name,sequence\n", "there are no patterns"),
        ("\n", "there are no patterns"),
    ],
)
def test_bad_files(text, message):
    with pytest.raises(FormatError, match=message):
        gathered(text)


@pytest.mark.parametrize(
    ("sequence", "message"),
    [
        ("primers.fa", "use --patterns"),
        ("tags.csv", "use --patterns"),
        ("primers", "use --patterns"),
        ("GAATTC GGATCC", "holds a blank"),
        ("GA.TC", "a dot is no wildcard"),
        ("GGITGGACIGTTTA", "write N for inosine"),
        ("G^AATTC", "must be one or more letters"),
        ("", "must be one or more letters"),
    ],
)
def test_bad_sequences(sequence, message):
    save("primers", "ACGT\n")
    with pytest.raises(UsageError, match=message):
        gathered(sequences=sequence)


def test_sequences_that_are_accepted():
    save("ACGT", "")
    assert gathered(sequences=[" ACGT ", "GAA TTC G"]) == [("ACGT",) * 2, ("GAATTCG",) * 2]
    assert gathered(sequences={"my\tsite": "GAA TTC"}) == [("my site", "GAATTC")]
    assert gathered(sequences="GA.TC", literal=True) == [("GA.TC",) * 2]


def test_several_files_and_sequences_together():
    files = [save("a.fa", ">a\nAAC\n"), save("b.csv", "b,CCA\n")]
    hits = fastdoopy.search_batches(save("in", ">r\nAACCAG\n"), patterns=files, sequences="CAG")
    assert hits.read_all()["pattern"].to_pylist() == ["a", "b", "CAG"]


@pytest.mark.parametrize("patterns", ["-", "/dev/stdin"])
def test_standard_input_is_read_only_once(patterns):
    command = [*COMMAND, "search", "-", "--patterns", patterns]
    done = subprocess.run(command, input=">r\nACGT\n", capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert "standard input can be read only once" in done.stderr


@pytest.mark.parametrize("cell", ["to be ordered", "**ACGTTGCA** (see mail)", "siehe Müller"])
def test_a_bad_first_row_is_not_taken_for_a_second_heading(cell, cli):
    table = f"name,sequence\np1,{cell}\np2,GGATCCAA\np3,GAATTCAA\n"
    status, _, err = cli("search", save("in", ">a\nACGT\n"), "--patterns", save("p.csv", table))
    assert (status, "p.csv, line 2" in err) == (1, True)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("**ACGT**", "holds *"),
        ("*RYNN", "holds *"),
        ("A*C*GTTGCA", "holds *"),
        ("ACGTTGCA*", "holds *"),
        ("ACXTG", "holds X"),
        ("NNNNNNNNACGTXACGT", "holds X"),
        ("ACGTTGCAOGT", "holds O"),
        ("ACGTTGCAFGT", "holds F"),
        ("ACGTTGCA-TTGACCAA", "a hyphen"),
    ],
)
def test_bases_with_a_letter_that_matches_no_base_are_refused(pattern, cause, cli):
    save("in", f">a\nGG{pattern}GG\n")
    save("p.csv", f"name,sequence\np1,GGATCCAA\np2,{pattern}\np3,GAATTCAA\n")
    for given in (["-p", pattern], ["--patterns", "p.csv"]):
        status, out, err = cli("search", "in", *given)
        assert (status > 0, out, cause in err, "--literal" in err) == (True, b"", True, True), err
        found = cli("search", "in", *given, "--literal", "--strand", "forward", "--counts")
        assert found.out.count(b"\t1\n") == 1


@pytest.mark.parametrize(
    "peptides", [["MKVLE*"], ["RGD*"], ["GPAGAAGAPGA"], ["NXS"], ["MKVLE", "GAGAGXG", "EEFLK"]]
)
def test_peptides_need_no_literal(peptides):
    protein = save("in", f">p\nEEFLPQ{''.join(peptides)}\n")
    hits = fastdoopy.search_batches(protein, sequences=peptides).read_all()
    assert hits["pattern"].to_pylist() == peptides
