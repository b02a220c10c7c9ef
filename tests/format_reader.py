"""A reader of archives that follows docs/format.md, and shares nothing with the product."""

import gzip
import hashlib
import io
import itertools
import json
import lzma
import re
import struct
from collections import Counter
from pathlib import Path

from xxhash import xxh3_64_intdigest as checksum, xxh3_128_digest
from zstandard import decompress as unzstd

WHOLE_FILE_CODECS = {"zstd": unzstd, "gzip": gzip.decompress, "xz": lzma.decompress}


def take(file, layout):
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def flag_names(owner, flags):
    return [f"{owner} flag {2**bit}" for bit in range(8) if flags >> bit & 1]


def read_archive(data, methods_seen):
    """The text of an archive of one file."""
    ((text, _),) = read_members(data, methods_seen)
    return text


def read_members(data, methods_seen, folder="."):
    """The text and the provenance of each member. A reference may be in the archive's `folder`."""
    root_checksum, root_size, version, magic = struct.unpack("<QIH8s", data[-34:-12])
    assert version in (1, 2)
    assert magic == b"FDPYINDX"
    root = io.BytesIO(data[-34 - root_size : -34])
    assert checksum(root.getvalue(), seed=version) == root_checksum
    root_flags, _, text_size, footer_checksum, rows = take(root, "<BIQQI")
    table = [take(root, "<5Q") for _ in range(rows)]
    member_count, section_count = take(root, "<BB") if version == 2 else (1, 0)
    text_sizes = take(root, f"<{member_count}Q") if version == 2 else (text_size,)
    section_table = [take(root, "<4sQQ") for _ in range(section_count)]
    codecs = [codec["name"] for codec in json.load(root)]
    blocks, footer = table[-1][:2]
    pages = footer + 4 * blocks + 2
    assert data[:17] == b"\xa1" + hashlib.md5(codecs[0].upper().encode()).digest()
    assert struct.unpack(">iq", data[-12:]) == (blocks, footer)
    assert checksum(data[footer:pages]) == footer_checksum
    assert member_count == 1 or data[footer] == 0xA3
    methods_seen.update(flag_names("root", root_flags), [f"marker {data[footer]:X}"])
    methods_seen.update(f"section {name.decode()}" for name, _, _ in section_table)
    if len(table) > 2:
        methods_seen.add("several pages")

    sections, rest = {}, io.BytesIO(data[pages + table[-1][3] : -34 - root_size])
    for name, size, expected in section_table:
        sections[name] = rest.read(size)
        assert checksum(sections[name]) == expected
    assert not rest.read()
    reference = read_reference(sections, folder)

    texts, stored = [b""] * member_count, io.BytesIO(data[17:footer])
    for row, following in itertools.pairwise(table):
        frame = data[pages + row[3] : pages + following[3]]
        assert (checksum(frame), 17 + stored.tell()) == (row[4], row[1])
        page = io.BytesIO(unzstd(frame))
        for _ in range(following[0] - row[0]):
            block, starts = read_block(page, stored, codecs, reference, methods_seen)
            assert starts == list(map(len, texts)) or (version == 1 and root_flags & 4)
            texts = [text + more for text, more in zip(texts, block, strict=True)]
    assert (tuple(map(len, texts)), sum(text_sizes)) == (text_sizes, text_size)
    provenance = io.BytesIO(sections.get(b"PROV", bytes(10 * member_count)))
    return [(text, read_provenance(provenance)) for text in texts]


def with_header(size, body):
    hashes = [xxh3_128_digest(body[at : at + 2**22]) for at in range(0, len(body), 2**22)]
    digest = xxh3_128_digest(struct.pack("<Q", size) + b"".join(hashes))
    return b"\x89FDPYREF" + struct.pack("<Q16s32x", size, digest) + body


def packed_reference(sequences):
    """The packed reference of the sequences in a FASTA file."""

    def packed(codes):
        fours = (codes[at : at + 4] for at in range(0, len(codes), 4))
        return bytes(sum(code << 2 * k for k, code in enumerate(four)) for four in fours)

    code_of = dict(zip(b"CTUG", (1, 2, 2, 3), strict=True))
    contigs = [
        [code_of.get(letter, 0) for letter in sequence.upper().replace(b"N", b"")]
        for sequence in sequences
    ]
    contigs.sort(key=lambda codes: (len(codes), packed(codes)))
    codes = list(itertools.chain(*contigs))
    return with_header(len(codes), bytes(64) + packed(codes) + bytes(64))


def read_reference(sections, folder):
    """The codes of the archive's reference, or None if it has none."""
    if b"REFN" not in sections:
        return None
    size, digest = struct.unpack_from("<Q16s", sections[b"REFN"])
    data = sections.get(b"REFP") or Path(folder, f"{digest.hex()}.ucref").read_bytes()
    assert (data, data[16:32]) == (with_header(size, data[64:]), digest)
    return [data[128 + at // 4] >> 2 * (at % 4) & 3 for at in range(size)]


def read_provenance(section):
    name, kind, size, md5, text_md5 = (section.read(*take(section, "<H")) for _ in range(5))
    size = struct.unpack("<Q", size)[0] if size else None
    return name or None, kind.decode() or None, size, md5.hex() or None, text_md5.hex() or None


def read_block(page, stored, codecs, reference, methods_seen):
    """The text of each member, and the offset that the index gives for it."""
    flags, entries, starts, label = 32, [], [], b"\x89FDPYBLK"
    while flags & 32:
        start = page.tell()
        codec, flags, count, at, size, _, text_checksum, _, name_size = take(page, "<BBBQIIQQI")
        methods_seen.update(flag_names("entry", flags), [f"codec {codec}"])
        starts.append(at)
        page.read(name_size)
        entries.append(((size, text_checksum), [take(page, "<IQ") for _ in range(count)]))
        entry = page.getvalue()[start : page.tell()]
        label += bytes([codec, flags & ~8, count, *bytes(8)]) + entry[11:] if flags & 64 else entry
    if flags & 16:
        assert stored.read(len(label) + 8) == label + struct.pack("<Q", checksum(label))
    members = [[stored.read(size) for size, _ in facts] for _, facts in entries]
    if codecs[codec] in ("columnar", "columnar-max"):
        bundles = [[stream and Bundle(stream, methods_seen) for stream in each] for each in members]
        texts = read_columnar(bundles, flags, reference)
    else:
        texts = [WHOLE_FILE_CODECS[codecs[codec]](streams[0]) for streams in members]
    for text, streams, (text_facts, facts) in zip(texts, members, entries, strict=True):
        assert [(len(stream), checksum(stream)) for stream in streams] == facts
        assert (len(text), checksum(text)) == text_facts
    return texts, starts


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
        return values_of(residues, differs, base)

    def coded_column(self):
        count, differs, longest = (self.number() for _ in range(3))
        return values_of(read_residues(self.attachment(), count, longest), differs, 0)

    def binned_column(self):
        differs, magnitudes, bits = self.number(), self.section(), self.attachment()
        residues, used = [], 0
        for magnitude in magnitudes:
            width = max(0, magnitude // 8 - 1)
            low = int.from_bytes(bits[used // 8 : used // 8 + 5], "little") >> used % 8
            residues.append((magnitude - 8 * width) * 2**width + low % 2**width)
            used += width
        assert (used + 7) // 8 == len(bits)
        return values_of(residues, differs, 0)

    def tagged_column(self):
        self.methods_seen.add(f"kind {(kind := self.number())}")
        return [self.binned_column, self.coded_column, self.column][kind]()

    def wide_number(self):
        return self.number() + 2**32 * self.number()

    def string(self, lengths, method=None):
        method = self.method() if method is None else method
        if method in (2, 8):
            return (read_model if method == 2 else read_history)(self, lengths)
        return {0: bytes, 1: unzstd}[method](self.attachment())


def values_of(residues, differs, base):
    if differs:
        residues = itertools.accumulate((r >> 1) ^ -(r & 1) for r in residues)
    return [(base + residue) % 2**32 for residue in residues]


def read_residues(code, count, longest):
    source, nodes = io.BytesIO(code + bytes(3)), {}
    low, high, x = 0, 2**32 - 1, int.from_bytes(source.read(4))

    def bit(node):
        nonlocal low, high, x
        p, n = nodes.get(node, (2**21, 0))
        middle = low + (high - low) * (p // 64) // 2**16
        value = x <= middle
        low, high = (low, middle) if value else (middle + 1, high)
        target = 2**22 - 2**11 if value else 2**11
        nodes[node] = p + (target - p) * (2**16 // (n + 2)) // 2**16, min(n + 1, 254)
        while low >> 24 == high >> 24:
            low, high = low % 2**24 * 256, high % 2**24 * 256 + 255
            x = x % 2**24 * 256 + source.read(1)[0]
        return value

    residue = 0
    for _ in range(count):
        context, length = residue if residue < 16 else 11 + residue.bit_length(), 0
        for place in range(longest.bit_length()):
            length = 2 * length + bit(("length", context, place, length))
        residue = min(length, 1)
        for place in range(length - 1):
            node = (context if length <= 6 else None, length, residue)
            residue = 2 * residue + bit(node if place < 12 else object())
        yield residue
    assert not source.read()


def read_columnar(members, flags, reference):
    """The text of each member, from its five bundles."""
    names, lengths, bases, qualities, layouts = zip(*members, strict=True)
    lengths, counts = zip(*map(read_lengths, lengths), strict=True)
    bases, earlier, texts = read_bases(bases, lengths, reference), [], []
    for member, own in enumerate(lengths):
        earlier.append({"names": read_names(names[member], earlier, own)})
        columns = {1: bases[member], 2: qualities[member] and qualities[member].string(own)}
        assert counts[member] in (None, [Counter(columns[each] or b"") for each in (1, 2)])
        texts.append(read_layout(layouts[member], flags, earlier[-1]["names"], own, columns))
    return texts


def read_lengths(bundle):
    """The lengths, and any counts of the bases and of the qualities."""
    method, lengths = bundle.method(), bundle.column()
    if method == 5:
        return lengths, None
    assert method == 13
    return lengths, [{letter: bundle.number() for letter in bundle.section()} for _ in range(2)]


def read_layout(layout, flags, names, lengths, columns):
    assert layout.method() == 6
    steps, literals = layout.column(), io.BytesIO(layout.section())
    ends = list(itertools.accumulate(lengths))
    row, used, text = 0 if flags & 2 else -1, {1: 0, 2: 0}, []
    for step in steps:
        action, count = step >> 2 & 7, step >> 8
        layout.methods_seen.update([f"layout {action}", f"line end {step & 3}"])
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


def read_edits(bundle, first_names, lengths):
    size, uses_lengths, script = bundle.number(), bundle.number(), io.BytesIO(bundle.section())
    names = []
    for first_name, length in zip(first_names, lengths, strict=True):
        words, name = iter(re.findall(rb"(?s).[^\x00- ]*", first_name)), b""
        while step := take(script, "B")[0]:
            bundle.methods_seen.add(f"edit {step}")
            word = next(words, b"")
            if step == 2:
                assert uses_lengths
                word = word.rstrip(b"0123456789") + b"%d" % length
            elif step in (3, 4):
                kept, removed, added = take(script, "<3H")
                start = kept if step == 3 else len(word) - kept - removed
                old = word[start : start + removed].ljust(added, b"\0")
                new = bytes(a ^ b for a, b in zip(script.read(added), old, strict=False))
                word = word[:start] + new + word[start + removed :]
            name += word
        names.append(name)
    assert (sum(map(len, names)), script.read()) == (size, b"")
    return names


def read_names(bundle, earlier, read_lengths):
    if (method := bundle.method()) == 10:
        return read_edits(bundle, earlier[0]["names"], read_lengths)
    if method == 5:
        lengths = bundle.column()
        joined = io.BytesIO(bundle.string(lengths))
        return [joined.read(length) for length in lengths]
    _, count, labels = bundle.number(), bundle.number(), io.BytesIO(bundle.section())
    columns = [
        iter(bundle.column() if method == 4 else bundle.coded_column()) for _ in range(count)
    ]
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


def read_bases(bundles, lengths, reference=None):
    """The bases of each member, given the codes of any reference."""
    bundles, lengths, methods, placed = list(bundles), list(lengths), [], {}
    for member, bundle in enumerate(bundles):
        if (method := bundle.method()) == 12:
            placed[member] = Placed(bundle, lengths[member], placed)
            # From here on, its literals stand in for its bases.
            bundles[member] = Bundle(bundle.attachment(), bundle.methods_seen)
            lengths[member], method = placed[member].literal_lengths, bundles[member].method()
        methods.append(method)
    bases = read_unplaced(bundles, methods, lengths)
    return bases | {member: own.bases(reference, bases[member]) for member, own in placed.items()}


class Placed:
    """A stream of method 12, up to its literals."""

    def __init__(self, bundle, lengths, earlier):
        self.steps, mate, column = set(), bundle.number(), bundle.tagged_column
        letters = b"AC%cG" % bundle.number()
        lower_case = list(zip(column(), column(), itertools.repeat(None)))
        self.runs = letters, lower_case, list(zip(column(), column(), column(), strict=True))
        self.size, self.checksum = bundle.wide_number(), bundle.wide_number()
        self.adapter = [letter >> 1 & 3 for letter in bundle.section()]
        self.columns = [iter(column()) for _ in range(7)]
        self.substitutions = zip(column(), column(), strict=True)
        self.positions, self.origins, self.literal_lengths = [], [], []
        for row, length in enumerate(lengths):
            mates = earlier[mate].origins[row : row + 1] if mate in earlier else self.origins[-1:]
            self.read_row(length, *mates)
        if mate not in earlier and {"step 2", "step 3"} & self.steps:
            bundle.methods_seen.add("placed by the row before")
        bundle.methods_seen.update(self.steps)
        assert not any(map(list, self.columns))

    def read_row(self, length, mate=None):
        """Notes the position of each base, which is None for a literal."""
        steps, low, high, distances, skips, literal_lengths, stretch_lengths = self.columns
        row, origin, cursor, last = [], None, None, 2 * self.size - 1
        while len(row) < length:
            step = next(steps)
            self.steps.add(f"step {(action := step // 4)}")
            if action == 0:
                row += [None] * (length - len(row))
                break
            literals = next(literal_lengths) if step & 2 else 0
            row += [None] * literals
            if action == 1:
                forward, is_reverse = divmod(next(low) + 2**32 * next(high), 2)
                start = last - forward if is_reverse else forward
            elif action in (2, 3):
                start = last - mate + len(row) + (-1 if action == 2 else 1) * next(distances)
            elif action in (4, 5):
                start = cursor + (1 if action == 4 else -1) * next(skips)
            else:
                start = cursor + literals if action == 6 else 2 * self.size
            if origin is None and action != 7:
                origin = start - len(row)
            cursor = start + (next(stretch_lengths) if step & 1 else length - len(row))
            row += range(start, cursor)
        self.positions += row
        self.origins.append(origin)
        self.literal_lengths.append(row.count(None))

    def bases(self, reference, literals):
        assert len(reference) == self.size
        literals, codes = iter(literals), []
        for position in self.positions:
            if position is None:
                codes.append(next(literals) >> 1 & 3)
            elif position < self.size:
                codes.append(reference[position])
            elif position < 2 * self.size:
                codes.append(reference[2 * self.size - 1 - position] ^ 2)
            else:
                codes.append(self.adapter[position - 2 * self.size])
        at = -1
        for gap, change in self.substitutions:
            at += gap + 1
            codes[at] ^= change
        bases = spell(codes, *self.runs)
        assert checksum(bases) == self.checksum
        return bases


def read_unplaced(bundles, methods, lengths):
    bases, assemblies, runs, rows = {}, {}, {}, {}
    for member, (bundle, method) in enumerate(zip(bundles, methods, strict=True)):
        if method not in (3, 7, 11):
            bases[member] = bundle.string(lengths[member], method)
            continue
        first = min(member, bundle.number()) if method == 11 else member
        letters = b"AC%cG" % bundle.number()
        column = bundle.column if method == 3 else bundle.coded_column
        lower_case = list(zip(column(), column(), itertools.repeat(None)))
        runs[member] = letters, lower_case, list(zip(column(), column(), column(), strict=True))
        if method == 3:
            rows[member] = [read_codes(bundle, sum(lengths[member]))]
        else:
            assembly = assemblies.setdefault(first, Assembly())
            rows[member] = read_matches(bundle, lengths[member], assembly, member != first)
    codes = {member: [] for member in rows}
    for row_of_each in itertools.zip_longest(*rows.values(), fillvalue=()):  # mates take turns
        for member, row in zip(rows, row_of_each, strict=True):
            codes[member] += row
    assert all(len(each.cells) == each.stated_cells for each in assemblies.values())
    bases |= {member: spell(codes[member], *runs[member]) for member in rows}
    return bases


def spell(codes, letters, lower_case, others):
    bases = bytearray(letters[code] for code in codes)
    for runs in (lower_case, others):
        end = 0
        for gap, length, letter in runs:
            end += gap + length
            for i in range(end - length, end):
                bases[i] = letter or bases[i] | 32
    return bytes(bases)


def read_codes(bundle, size):
    packed = bundle.string([(size + 3) // 4])
    return (packed[i // 4] >> 2 * (i % 4) & 3 for i in range(size))


class Assembly:
    def __init__(self):
        self.cells, self.links, self.stated_cells, self.origin = [], {}, 0, None

    def after(self, pointer):
        following = pointer + (-2 if pointer & 1 else 2)
        return following if self.cells[following // 2] else self.links.get(pointer)

    def go_to(self, a, b):
        for end, target in [(a, b), (b ^ 1, a ^ 1)] if a else []:
            if not self.after(end):
                self.links[end] = target

    def near_read(self, distance):
        pointer, place = self.origin
        assert abs(distance - place) <= 1023
        pointer ^= distance < place
        for _ in range(abs(distance - place)):
            pointer = self.after(pointer)
        return pointer ^ (distance >= place)


def read_matches(bundle, lengths, assembly, is_second):
    """Yields the codes of each row."""
    actions, pointers, first_runs, later_runs, sizes = (
        iter(bundle.coded_column()) for _ in range(5)
    )
    distances = iter(bundle.coded_column() if is_second else [])
    assembly.stated_cells += bundle.number()
    literals = read_codes(bundle, bundle.number())
    cells, after, go_to = assembly.cells, assembly.after, assembly.go_to
    for length in lengths:
        row, cursor, last, origin = [], None, None, None
        while len(row) < length:
            bundle.methods_seen.add(f"action {(action := next(actions))}")
            if action in (6, 7):
                size = next(sizes) or length - len(row)
                row += [next(literals) if action == 6 else 0 for _ in range(size)]
                if action == 6:
                    cells += [None] * 5 + [[code, 0] for code in row[-size:]] + [None] * 5
                    go_to(last, start := 2 * (len(cells) - 5 - size))
                    origin = origin or (start, len(row) - size)
                last = 2 * (len(cells) - 6) if action == 6 else None
                continue
            if action == 0:
                go_to(last, cursor := next(pointers))
                origin = cursor, len(row)
            elif action == 8:
                distance = next(distances)
                bundle.methods_seen.add("behind" if distance < assembly.origin[1] else "ahead")
                go_to(last, cursor := assembly.near_read(distance))
            elif action == 4:
                row.append(next(literals))
            elif action == 5:
                cursor = after(cursor)
            else:
                code, votes = cells[cursor // 2]
                row.append(code ^ 2 * (cursor & 1) ^ action)
                cells[cursor // 2] = [code, votes - 1] if votes else [code ^ action, 0]
                last, cursor = cursor, after(cursor)
            run = next(first_runs if action in (0, 8) else later_runs)
            for _ in range(run - 1 if run else length):
                if not cursor or len(row) == length:
                    break
                cell = cells[cursor // 2]
                row.append(cell[0] ^ 2 * (cursor & 1))
                cell[1] = min(cell[1] + 1, 3)
                last, cursor = cursor, after(cursor)
        assembly.origin = origin
        yield row


def read_model(bundle, lengths):
    width, bits = bundle.number(), bundle.number()
    letters, classes, zones = (bundle.section() for _ in range(3))
    bundle.methods_seen.update({f"width {width}", "zones" if max(zones) else "no zones"})
    tuples = [bytes(each) for each in itertools.product(letters, repeat=width)]
    class_of, class_count = dict(zip(tuples, classes, strict=True)), max(classes) + 1

    def context(lane, zone, before):
        return zone * class_count + class_of.get(before, 0)

    return read_lanes(bundle, lengths, tuples, bits, zones, context)


def read_history(bundle, lengths):
    bits, (letters, zones, groups) = bundle.number(), (bundle.section() for _ in range(3))
    peak_bounds, trend_bounds, pasts = bundle.column(), bundle.column(), [(0, 0, 0, 0)] * 8

    def context(lane, zone, before):
        if before:
            last, second, _, total = pasts[lane]
            pasts[lane] = before[0], last, max(last, second), total + 4 * last - total // 8
        last, _, peak, total = pasts[lane]
        place = zone * len(letters) + max(letters.find(last), 0)
        for bounds, value in ((peak_bounds, peak), (trend_bounds, total // 8)):
            place = place * (len(bounds) + 1) + sum(bound <= value for bound in bounds)
        return groups[place]

    return read_lanes(bundle, lengths, [bytes([each]) for each in letters], bits, zones, context)


def read_lanes(bundle, lengths, tuples, bits, zones, context):
    frequencies, code, width = bundle.column(), bundle.attachment(), len(tuples[0])
    tables = []
    for first in range(0, len(frequencies), len(tuples)):
        slots = [
            (t, s, k)
            for t, s in enumerate(frequencies[first : first + len(tuples)])
            for k in range(s)
        ]
        tables.append(sorted(slots, key=lambda slot: slot_order(*slot[1:], bits)))

    zone_at = [zones[min(p, len(zones) - 1)] for length in lengths for p in range(length)]
    steps, tail = divmod(sum(lengths), 8 * width)
    states = list(struct.unpack_from("<8H", code, 1))
    position, lanes = 8 * 17 + code[0], [[b""] for _ in range(8)]
    for step, lane in itertools.product(range(steps), range(8)):
        table = tables[context(lane, zone_at[(lane * steps + step) * width], lanes[lane][-1])]
        t, s, k = table[states[lane]]
        n = bits - (s + k).bit_length() + 1
        fresh = int.from_bytes(code[position // 8 : position // 8 + 3], "little") >> position % 8
        states[lane] = ((s + k) << n) - 2**bits + fresh % 2**n
        position += n
        lanes[lane].append(tuples[t])
    assert position == 8 * (len(code) - 16 - tail)
    return b"".join(itertools.chain(*lanes)) + code[position // 8 : -16]


def slot_order(frequency, k, bits):
    distance = 2 ** (16 + bits) // frequency
    return (distance // 2 + k * distance) >> 16
