"""Small compressed files that start as `head` and go on with 4 GB of line feeds."""
import functools
import gzip
import struct
import zlib

PIECE = b"\n" * (8 << 20)
PIECES = 500


def deflated(data):
    """Whole blocks, so that they can be joined."""
    packer = zlib.compressobj(wbits=-15)
    return packer.compress(data) + packer.flush(zlib.Z_FULL_FLUSH)


@functools.lru_cache
def deflated_piece():
    return deflated(PIECE)


def gzip_bomb(head):
    return gzip.compress(b"")[:10] + deflated(head) + deflated_piece() * PIECES


def zip_bomb(head):
    """Its size is not declared, as in a zip that was written to a pipe."""
    header = struct.pack("<4s5H3I2H", b"PK\3\4", 20, 8, 8, 0, 0, 0, 0, 0, 1, 0)
    return header + b"t" + deflated(head) + deflated_piece() * PIECES


def zstd_bomb(head, size=PIECES * len(PIECE), window_bits=20):
    """`size` is a multiple of 128 KiB."""
    def block(kind, length, data):
        return (length << 3 | kind << 1).to_bytes(3, "little") + data

    return (b"\x28\xb5\x2f\xfd\0" + bytes([window_bits - 10 << 3]) + block(0, len(head), head) +
            block(1, 1 << 17, b"\n") * (size >> 17) + b"\1\0\0")
