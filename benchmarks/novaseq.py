"""Writes reads shaped like a NovaSeq's: Casava names, four quality values and no overlaps.

Usage: novaseq.py COUNT
"""

import sys

import numpy as np

LENGTH, AT_ONCE = 151, 50_000
BARCODES = (b"ATCACGTT+AGGCTATA", b"ATCACGTT+AGGCTNTA")


def simulate(rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
    shape = count, LENGTH
    bases = rng.choice(np.frombuffer(b"ACGT", np.uint8), shape, p=[0.295, 0.205, 0.205, 0.295])
    # Most reads are clean and a few are poor; all worsen towards their end.
    risk = rng.beta(0.7, 12, (count, 1)) * np.linspace(0.6, 1.6, LENGTH)
    luck = rng.random(shape)
    qualities = np.select([luck < 0.4 * risk, luck < risk], list(b",:"), ord("F")).astype(np.uint8)
    uncalled = rng.random(shape) < 1e-4
    bases[uncalled], qualities[uncalled] = ord("N"), ord("#")
    return bases, qualities


def main(total: int) -> None:
    rng, well = np.random.default_rng(1), 0
    for first in range(0, total, AT_ONCE):
        count = min(AT_ONCE, total - first)
        gaps, misread = rng.geometric(1 / 14, count).tolist(), (rng.random(count) < 0.03).tolist()
        for gap, barcode, bases, qualities in zip(
            gaps, misread, *simulate(rng, count), strict=True
        ):
            well += gap
            line, column = divmod(well, 1772)
            tile, line = divmod(line, 2250)
            place = 1101 + tile, 1000 + 18 * column, 1000 + 16 * line, BARCODES[barcode]
            name = b"A00123:45:HXXXXDSXY:1:%d:%d:%d 1:N:0:%s" % place
            sys.stdout.buffer.write(
                b"@%s\n%s\n+\n%s\n" % (name, bases.tobytes(), qualities.tobytes())
            )


if __name__ == "__main__":
    main(int(sys.argv[1]))
