"""Compression ratios."""

import fastdoopy
from benchmarks import datasets
from benchmarks.measure import header, output_size, row, verdict


def main() -> None:
    header("Set", "Text", "fastdoopy", "CRAM 3.1", "zstd -3", "bgzip", "Target")
    for name in ("sra", "hiseq", "nanopore", "pacbio", "art30", "novaseq", "chrX"):
        text, archive = datasets.text(name), datasets.archive(name)
        size, ours = text.stat().st_size, archive.stat().st_size
        if name == "chrX":
            bits = 8 * ours / sum(fastdoopy.count(archive).values())
            cram, target = None, verdict(f"{bits:.2f} bits a base, for 2", bits <= 2)
        else:
            cram = output_size("samtools", "import", "-@2", "-0", text, "-O", "cram,version=3.1")
            target = verdict("no larger than CRAM" * (name in datasets.REAL), ours <= cram)
        stored = (
            ours,
            cram,
            output_size("zstd", "-3", "-T2", "-c", text),
            datasets.bgzipped(name).stat().st_size,
        )
        row(
            name,
            f"{size / 1e6:.0f} MB",
            *(f"{size / each:.2f}" if each else "" for each in stored),
            target,
        )
