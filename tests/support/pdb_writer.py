"""Writes the kinds of Windows PDB that no tool on Linux makes, and repacks those that one does."""
import random
import struct
import uuid
import zlib

MAGIC = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0"
NO_STREAM = 0xFFFF


def padded(data, boundary=4):
    return data + bytes(-len(data) % boundary)


def numbers(values):
    return struct.pack(f"<{len(values)}I", *values)


def read_streams(data):
    size, _, _, directory_size, _, map_block = struct.unpack_from("<6I", data, 32)

    def gather(source, at, length):
        count = -(-length // size)
        blocks = struct.unpack_from(f"<{count}I", source, at)
        return b"".join(data[i * size:(i + 1) * size] for i in blocks)[:length], at + 4 * count

    directory, _ = gather(data, map_block * size, directory_size)
    count, = struct.unpack_from("<I", directory)
    streams, at = [], 4 + 4 * count
    for length in struct.unpack_from(f"<{count}I", directory, 4):
        stream, at = gather(directory, at, 0 if length == 0xFFFFFFFF else length)
        streams.append(stream)
    return streams


def pack_streams(streams, size=4096):
    """Each stream's blocks are out of order, as they are after incremental linking."""
    blocks, shuffler = [b"", b"", b""], random.Random(1)

    def place(data):
        pieces = list(enumerate(data[at:at + size] for at in range(0, len(data), size)))
        shuffler.shuffle(pieces)
        places = {index: len(blocks) + i for i, (index, _) in enumerate(pieces)}
        blocks.extend(piece for _, piece in pieces)
        return numbers([places[index] for index in range(len(pieces))])

    directory = numbers([len(streams), *map(len, streams)]) + b"".join(map(place, streams))
    block_map = place(place(directory))
    blocks[0] = MAGIC + numbers([size, 1, len(blocks), len(directory), 0]) + block_map
    return b"".join(block.ljust(size, b"\0") for block in blocks)


def record(kind, body):
    body = padded(body)
    return struct.pack("<HH", len(body) + 2, kind) + body


def public(name, section, offset):
    return record(0x110E, struct.pack("<IIH", 2, offset, section) + name.encode() + b"\0")


def procedure(name, section, offset, size, token=0):
    """With a token, a method of an assembly's IL."""
    fields = struct.pack("<8IHB", 0, 0, 0, size, 0, 0, token, offset, section, 0)
    start = record(0x112A if token else 0x1110, fields + bytes(2 * bool(token)) + name.encode()
                   + b"\0")
    return start + record(0x0006, b"")


def separated_code(section, offset, size, parent_offset):
    fields = struct.pack("<6I2H", 0, 0, size, 0, offset, parent_offset, section, section)
    return record(0x1132, fields) + record(0x0006, b"")


def subsection(kind, body):
    return padded(numbers([kind, len(body)]) + body)


def lines(section, offset, size, entries, are_il_offsets=False):
    """`entries` are pairs of an offset and a line in the PDB's one source file."""
    block = numbers([0, len(entries), 12 + 8 * len(entries), *sum(entries, ())])
    return subsection(0xF9 if are_il_offsets else 0xF2,
                      struct.pack("<IHHI", offset, section, 0, size) + block)


def section_headers(sections):
    return b"".join(struct.pack("<8s2I24x", b".text", size, start) for start, size in sections)


def pdb(guid, sections, age=1, publics=(), compilands=(), source="a.c", has_headers=True,
        address_map=(), moved_sections=(), token_map=()):
    """`sections` are pairs of an address and a size. A compiland is its contribution (section,
    offset, size), its symbol records and its line tables. `address_map` has pairs of an address in
    the optimised image, whose sections are `moved_sections`, and the original one."""
    info = (numbers([20000404, 0, age]) + uuid.UUID(guid).bytes_le + numbers([7]) + b"/names\0"
            + numbers([1, 1, 1, 1, 0, 0, 5]))
    names = b"\0" + source.encode() + b"\0"
    streams = [b"", info, b"", b"", b"", numbers([0xEFFEEFFE, 1, len(names)]) + names,
               b"".join(publics)]

    def add_stream(data):
        streams.append(data)
        return len(streams) - 1

    listing, contributions = b"", numbers([0xEFFE0000 + 19970605])
    for index, ((section, offset, size), symbols, tables) in enumerate(compilands):
        symbols = numbers([4]) + symbols
        tables += subsection(0xF4, numbers([1, 0])) if tables else b""
        contribution = struct.pack("<H2x3IH10x", section, offset, size, 0x60000020, index)
        contributions += contribution
        listing += padded(bytes(4) + contribution + struct.pack(
            "<2H3I16x", 0, add_stream(symbols + tables + bytes(4)), len(symbols), 0, len(tables))
            + b"a.obj\0a.obj\0")
    section_map = struct.pack("<2H", len(sections), len(sections)) + b"".join(
        struct.pack("<6H2I", 0x10D, 0, 0, number, 0xFFFF, 0xFFFF, 0, size)
        for number, (_, size) in enumerate(sections, 1))
    extra = [NO_STREAM] * 11
    if has_headers:
        extra[5] = add_stream(section_headers(moved_sections or sections))
    if token_map:
        extra[6] = add_stream(numbers(token_map))
    if address_map:
        extra[3] = add_stream(numbers(sum(address_map, ())))
        extra[10] = add_stream(section_headers(sections))
    streams[3] = (numbers([0xFFFFFFFF, 19990903, age])
                  + struct.pack("<6H", NO_STREAM, 0x8E00, NO_STREAM, 0, 6, 0)
                  + numbers([len(listing), len(contributions), len(section_map), 0, 0, 0, 22, 0])
                  + struct.pack("<2HI", 0, 0x8664, 0)
                  + listing + contributions + section_map + struct.pack("<11H", *extra))
    return pack_streams(streams, 1024)


def cabinet(name, data):
    """A .pd_ file, with MSZIP compression."""
    blocks = []
    for at in range(0, len(data), 32768):
        piece, packer = data[at:at + 32768], zlib.compressobj(wbits=-15)
        packed = b"CK" + packer.compress(piece) + packer.flush()
        blocks.append(struct.pack("<IHH", 0, len(packed), len(piece)) + packed)
    entry = struct.pack("<2I4H", len(data), 0, 0, 0x21, 0, 0x20) + name.encode() + b"\0"
    start, body = 44 + len(entry), b"".join(blocks)
    return (struct.pack("<4s5I2B5H", b"MSCF", 0, start + len(body), 0, 44, 0, 3, 1, 1, 1, 0, 0, 0)
            + struct.pack("<I2H", start, len(blocks), 1) + entry + body)
