"""A reader of archives that follows docs/format.md, and shares nothing with the product."""

import gzip
import hashlib
import io
import itertools
import json
import lzma
import struct

from xxhash import xxh3_64_intdigest as checksum
from zstandard import decompress as unzstd

WHOLE_FILE_CODECS = {"zstd": unzstd, "gzip": gzip.decompress, "xz": lzma.decompress}


def take(file, layout):
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def read_archive(data, methods_seen):
    root_checksum, root_size, version, magic = struct.unpack("<QIH8s", data[-34:-12])
    assert (version, magic) == (1, b"FDPYINDX")
    root = io.BytesIO(data[-34 - root_size : -34])
    assert checksum(root.getvalue(), seed=1) == root_checksum
    _, _, text_size, footer_checksum, rows = take(root, "<BIQQI")
    table = [take(root, "<5Q") for _ in range(rows)]
    codecs = [codec["name"] for codec in json.load(root)]
    blocks, footer = table[-1][:2]
    pages = footer + 4 * blocks + 2
    assert data[:17] == b"\xa1" + hashlib.md5(codecs[0].upper().encode()).digest()
    assert struct.unpack(">iq", data[-12:]) == (blocks, footer)
    assert checksum(data[footer:pages]) == footer_checksum

    text, stored = b"", io.BytesIO(data[17:footer])
    for row, following in itertools.pairwise(table):
        frame = data[pages + row[3] : pages + following[3]]
        assert (checksum(frame), 17 + stored.tell()) == (row[4], row[1])
        page = io.BytesIO(unzstd(frame))
        for _ in range(following[0] - row[0]):
            text += read_block(page, stored, codecs, methods_seen)
    assert len(text) == text_size
    return text


def read_block(page, stored, codecs, methods_seen):
    start = page.tell()
    codec, flags, count, _, size, _, text_checksum, _, name_size = take(page, "<BBBQIIQQI")
    page.read(name_size)
    facts = [take(page, "<IQ") for _ in range(count)]
    if flags & 16:
        label = b"\x89FDPYBLK" + page.getvalue()[start : page.tell()]
        assert stored.read(len(label) + 8) == label + struct.pack("<Q", checksum(label))
    streams = [stored.read(size) for size, _ in facts]
    assert [checksum(stream) for stream in streams] == [expected for _, expected in facts]
    if codecs[codec] == "columnar":
        text = read_columnar([stream and Bundle(stream, methods_seen) for stream in streams], flags)
    else:
        text = WHOLE_FILE_CODECS[codecs[codec]](streams[0])
    assert (len(text), checksum(text)) == (size, text_checksum)
    return text


class Bundle:
    def __init__(self, stream, methods_seen):
        self.attachments, self.methods_seen = io.BytesIO(stream), methods_seen
        self.sections = io.BytesIO(unzstd(self.attachments.read(*take(self.attachments, "<I"))))
        self.number = iter(take(self.sections, f"<{take(self.sections, '<I')[0]}I")).__next__

    def method(self):
        self.methods_seen.add(method := self.number())
        return method

    def section(self):
        return self.sections.read(self.number())

    def attachment(self):
        return self.attachments.read(self.number())

    def column(self):
        count, differs, base, planes = (self.number() for _ in range(4))
        planes = [self.section() for _ in range(planes)]
        residues = [sum(plane[i] << 8 * k for k, plane in enumerate(planes)) for i in range(count)]
        if not differs:
            return [(base + residue) % 2**32 for residue in residues]
        sums = itertools.accumulate((r >> 1) ^ -(r & 1) for r in residues)
        return [(base + total) % 2**32 for total in sums]

    def string(self, lengths, method=None):
        method = self.method() if method is None else method
        if method == 2:
            return read_model(self, lengths)
        return {0: bytes, 1: unzstd}[method](self.attachment())


def read_columnar(bundles, flags):
    names, lengths, bases, qualities, layout = bundles
    assert (lengths.method(), layout.method()) == (5, 6)
    lengths, names = lengths.column(), read_names(names)
    columns = {1: read_bases(bases, lengths), 2: qualities and qualities.string(lengths)}
    steps, literals = layout.column(), io.BytesIO(layout.section())
    ends = list(itertools.accumulate(lengths))
    row, used, text = 0 if flags & 2 else -1, {1: 0, 2: 0}, []
    for step in steps:
        action, count = step >> 2 & 7, step >> 8
        if action == 0:
            row += 1
            text += [b"@" if flags & 1 else b">", names[row]]
        elif action in columns:
            end = used[action] + count if count else ends[row]
            text.append(columns[action][used[action] : end])
            used[action] = end
        elif action == 5:
            text.append(literals.read(count))
        else:
            text += [b"+", names[row] if action == 4 else b""]
        text.append([b"", b"\n", b"\r\n", b"\r"][step & 3])
    return b"".join(text)


def read_names(bundle):
    if bundle.method() == 5:
        lengths = bundle.column()
        joined = io.BytesIO(bundle.string(lengths))
        return [joined.read(length) for length in lengths]
    _, count, labels = bundle.number(), bundle.number(), io.BytesIO(bundle.section())
    columns = [iter(bundle.column()) for _ in range(count)]
    fields, names = [[b"", 0, 0] for _ in range(32)], []
    for count, new_labels, new_numbers in zip(*columns[:3], strict=True):
        for place, field in enumerate(fields[:count]):
            if new_labels >> place & 1:
                field[0] = b""
                while not (byte := labels.read(1)).isdigit():
                    field[0] += byte
                field[1] = int(byte)
            if new_numbers >> place & 1:
                field[2] = next(columns[3 + place])
        spelt = (
            label + (b"%0*d" % (width, n) if width else b"") for label, width, n in fields[:count]
        )
        names.append(b"".join(spelt))
    return names


def read_bases(bundle, lengths):
    if (method := bundle.method()) != 3:
        return bundle.string(lengths, method)
    letters, size = b"AC%cG" % bundle.number(), sum(lengths)
    lower_case = list(zip(bundle.column(), bundle.column(), itertools.repeat(None)))
    others = list(zip(bundle.column(), bundle.column(), bundle.column(), strict=True))
    packed = bundle.string([(size + 3) // 4])
    bases = bytearray(letters[packed[i // 4] >> 2 * (i % 4) & 3] for i in range(size))
    for runs in (lower_case, others):
        end = 0
        for gap, length, letter in runs:
            end += gap + length
            for i in range(end - length, end):
                bases[i] = letter or bases[i] | 32
    return bytes(bases)


def read_model(bundle, lengths):
    width, bits = bundle.number(), bundle.number()
    letters, classes, zones = (bundle.section() for _ in range(3))
    shares, code = bundle.column(), bundle.attachment()
    bundle.methods_seen.update({f"width {width}", "zones" if max(zones) else "no zones"})
    tuples = [bytes(each) for each in itertools.product(letters, repeat=width)]
    tables = []
    for first in range(0, len(shares), len(tuples)):
        slots = [
            (t, s, k) for t, s in enumerate(shares[first : first + len(tuples)]) for k in range(s)
        ]
        tables.append(sorted(slots, key=lambda slot: wish(*slot[1:], bits)))

    zone_at = [zones[min(p, len(zones) - 1)] for length in lengths for p in range(length)]
    steps, tail = divmod(sum(lengths), 8 * width)
    states, before = list(struct.unpack_from("<8H", code, 1)), [0] * 8
    position, lanes = 8 * 17 + code[0], [[] for _ in range(8)]
    for step, lane in itertools.product(range(steps), range(8)):
        context = zone_at[(lane * steps + step) * width] * (max(classes) + 1) + before[lane]
        t, s, k = tables[context][states[lane]]
        n = bits - (s + k).bit_length() + 1
        fresh = int.from_bytes(code[position // 8 : position // 8 + 3], "little") >> position % 8
        states[lane], before[lane] = ((s + k) << n) - 2**bits + fresh % 2**n, classes[t]
        position += n
        lanes[lane].append(tuples[t])
    assert position == 8 * (len(code) - 16 - tail)
    return b"".join(itertools.chain(*lanes)) + code[position // 8 : -16]


def wish(share, k, bits):
    distance = 2 ** (16 + bits) // share
    return (distance // 2 + k * distance) >> 16
