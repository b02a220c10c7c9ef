"""A codec in Python. Usage: custom_codec.py READS ARCHIVE

To make it known to the command line, name the class in your package's pyproject.toml:

    [project.entry-points."fastdoopy.codecs"]
    deflate9 = "custom_codec:Deflate9"
"""

import sys
import zlib

import fastdoopy


class Deflate9(fastdoopy.Codec):
    name = "deflate9"
    block_size = 4 << 20

    def compress(self, text):
        return zlib.compress(text, 9)

    def decompress(self, data):
        return zlib.decompress(data)


if __name__ == "__main__":
    reads, archive = sys.argv[1:]
    done = fastdoopy.compress(reads, archive, codec=Deflate9())
    print(f"ratio {done.text_size / done.stored_size:.2f}")
    print(fastdoopy.count(archive, codecs=[Deflate9()]))
