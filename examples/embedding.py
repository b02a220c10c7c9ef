"""fastdoopy inside another framework, here a process pool. Usage: embedding.py READS OUT.uc"""

import sys
from concurrent.futures import ProcessPoolExecutor

import fastdoopy


def reads_without_n(split):
    return [record for record in split if "N" not in record.sequence]


if __name__ == "__main__":
    reads, output = sys.argv[1:]
    with ProcessPoolExecutor() as pool, fastdoopy.Writer(output) as writer:
        for records in pool.map(reads_without_n, fastdoopy.splits(reads, size="4M")):
            writer.write_all(records)
    print(fastdoopy.open(output).count(), "reads kept")
