"""Simulates examples/run, the folder that the tutorial follows. Run it from the top of the clone.

Both samples are pairs from one random genome, which is written beside the folder. The second has
short inserts, so many of its reads run on into the adapter.
"""

import gzip
import hashlib
import random
import textwrap
from pathlib import Path

FOLDER = Path("examples/run")
PAIRS, LENGTH = 1500, 101
ADAPTERS = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC", "AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGT"
SAMPLES = {"Liver_S1": ("ATCACG", 320), "Lung_S2": ("CGATGT", 130)}  # barcode and mean insert
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def sequenced(template, rng):
    """Return the bases and the binned qualities of a read, which get worse towards its end."""
    bases, qualities = [], []
    for cycle, base in enumerate(template.ljust(LENGTH, "G")[:LENGTH]):
        (quality,) = rng.choices("F:,", [100, 2 + cycle / 15, 1 + cycle / 25])
        is_wrong = rng.random() < 10 ** ((33 - ord(quality)) / 10)
        bases.append(rng.choice("ACGT".replace(base, "")) if is_wrong else base)
        qualities.append(quality)
    return "".join(bases), "".join(qualities)


def mates(genome, barcode, mean_insert, rng):
    texts, y = ["", ""], 1000
    for _ in range(PAIRS):
        size = max(30, round(rng.gauss(mean_insert, 45)))
        start = rng.randrange(len(genome) - size)
        insert = genome[start : start + size]
        y += rng.randrange(20)
        name = f"A00123:45:HXYZ2DSXX:1:1101:{rng.randrange(1000, 32000)}:{y}"
        for mate, strand in enumerate([insert, insert[::-1].translate(COMPLEMENT)]):
            bases, qualities = sequenced(strand + ADAPTERS[mate], rng)
            texts[mate] += f"@{name} {mate + 1}:N:0:{barcode}\n{bases}\n+\n{qualities}\n"
    return texts


def main():
    rng = random.Random(1)
    genome = "".join(rng.choices("ACGT", [29, 21, 21, 29], k=500_000))
    fasta = f">chr1 simulated\n{textwrap.fill(genome, 80)}\n"
    FOLDER.with_name("genome.fa.gz").write_bytes(gzip.compress(fasta.encode(), mtime=0))
    FOLDER.mkdir(exist_ok=True)
    sheet, checksums = "[Data]\nSample_ID,index\n", ""
    for sample, (barcode, mean_insert) in SAMPLES.items():
        sheet += f"{sample.split('_')[0]},{barcode}\n"
        for mate, text in enumerate(mates(genome, barcode, mean_insert, rng), 1):
            name, packed = f"{sample}_R{mate}_001.fastq.gz", gzip.compress(text.encode(), mtime=0)
            (FOLDER / name).write_bytes(packed)
            checksums += f"{hashlib.md5(packed).hexdigest()}  {name}\n"
    (FOLDER / "SampleSheet.csv").write_text(sheet)
    (FOLDER / "md5sum.txt").write_text(checksums)


if __name__ == "__main__":
    main()
