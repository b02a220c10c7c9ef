"""Tells what the name of an output promises that it holds.

A name that promises a format gets that format or is refused. A name that promises nothing, such as
`out` or `sample.v2`, gets the default of its kind of output.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

from fastdoopy import storage
from fastdoopy.errors import UsageError
from fastdoopy.storage import Path

SEQUENCE_FORMATS = ("fasta", "fastq")
TABLE_FORMATS = ("tsv", "csv", "json", "jsonl", "parquet")
PICTURE_FORMATS = ("png", "svg", "pdf")
ALIGNMENT_FORMATS = ("sam", "bam")

COMPRESSIONS = ("gz", "zst", "bz2", "xz", "lz4")
# The formats that may be compressed, and that a name ending in .txt may hold.
_TEXT_FORMATS = {*SEQUENCE_FORMATS, "tsv", "csv", "json", "jsonl", "bed"}

_OTHER_SPELLINGS = {
    "fasta": "fa fna faa ffn frn fas fsa mfa",
    "fastq": "fq",
    "tsv": "tab",
    "jsonl": "ndjson",
    "parquet": "pq parq",
    "gz": "bgz bgzf gzip",
    "zst": "zstd",
    "bz2": "bzip2",
}
_USUAL_SPELLING = {
    other: usual for usual, others in _OTHER_SPELLINGS.items() for other in others.split()
}
# Formats of other programs, which no output has.
_FOREIGN = {
    "sequences": "2bit ab1 aln embl fast5 gb gbff gbk genbank gfa phy pod5 qual sff sra sto",
    "genomics": "bai bb bcf bedgraph bedpe bigbed bigwig biom bw cram csi fai gff gff3 gtf gzi "
    "jf maf msh paf psl tbi ubam vcf wig",
    "data": "arrow avro db duckdb feather h5 h5ad hdf5 ipc mat npy npz orc pickle pkl rda rdata "
    "rds sqlite toml xml yaml yml",
    "documents": "doc docx htm html md numbers ods odt ppt pptx rtf tex xls xlsb xlsm xlsx",
    "pictures": "bmp eps gif jpeg jpg ps svgz tif tiff webp",
    "compression": "4mc 4mz 7z br bz deflate dsrc fqz genozip lz lzma lzo mfc ora rar snappy "
    "spring sz tar tbz tbz2 tgz txz z zip zz",
}
_KNOWN = {
    *_TEXT_FORMATS,
    *TABLE_FORMATS,
    *PICTURE_FORMATS,
    *ALIGNMENT_FORMATS,
    *COMPRESSIONS,
    *(extension for kind in _FOREIGN.values() for extension in kind.split()),
    "txt",
    "uc",
}


class Promise(NamedTuple):
    """This is what a name says. Each part is an extension in its usual spelling, or None."""

    format: str | None
    compression: str | None

    @property
    def suffix(self) -> str:
        """A name that ends in this makes the same promise."""
        return "".join(f".{extension}" for extension in self if extension)


def suffixes_of(format: str) -> list[str]:
    """Return every suffix that promises a format: for "fastq", those are .fastq and .fq."""
    return [f".{each}" for each in (format, *_OTHER_SPELLINGS.get(format, "").split())]


def promise_of(name: Path) -> Promise:
    """Read the last extensions of a name: `reads.FQ.bgz` promises "fastq" and "gz"."""
    _, *spelled = os.path.basename(storage.as_text(name)).lower().split(".")
    extensions = [_USUAL_SPELLING.get(each, each) for each in spelled]
    compression = extensions.pop() if extensions and extensions[-1] in COMPRESSIONS else None
    is_known = bool(extensions) and extensions[-1] in _KNOWN
    return Promise(extensions[-1] if is_known else None, compression)


def choose_format(name: Path, formats: Sequence[str]) -> str:
    """Return the one of `formats` that a name promises, or the first if it promises nothing.

    Raises UsageError if it promises another format, or compression of a format that is not text.
    """
    promised, compression = promise_of(name)
    format = promised or formats[0]
    if format == "txt" and formats[0] in _TEXT_FORMATS:
        format = formats[0]
    if format == "uc" and format not in formats:
        problem = "a name that ends in .uc is for an archive"
    elif format not in formats:
        problem = f"this output cannot be .{format}"
    elif compression and format not in _TEXT_FORMATS:
        problem = f"a .{format} file cannot be compressed as .{compression}"
    else:
        return format
    advice = f"end its name in {_one_of(formats)}"
    if formats[0] in _TEXT_FORMATS:
        advice += f"; text may then have {_one_of(COMPRESSIONS)}"
    raise UsageError(f"{storage.as_text(name)}: {problem}; {advice}")


def names_an_archive(name: Path) -> bool:
    """Tell whether a name ends in .uc."""
    return promise_of(name) == ("uc", None)


def check_archive_name(name: Path) -> None:
    """Raise UsageError if a name promises anything but an archive."""
    choose_format(name, ["uc"])


def _one_of(extensions: Sequence[str]) -> str:
    *others, last = (f".{extension}" for extension in extensions)
    return f"{', '.join(others)} or {last}" if others else last
