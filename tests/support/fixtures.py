"""Every fixture as bytes, for the tests and the fuzzer that damage them."""
import gzip
import io
import tarfile

from support.cli import FIXTURES


def packed(folder):
    """An archive with no checksum over its files, so that damage reaches their reader."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for path in sorted(folder.iterdir()):
            entry = tarfile.TarInfo(path.name)
            entry.size = path.stat().st_size
            archive.addfile(entry, io.BytesIO(path.read_bytes()))
    return data.getvalue().rstrip(b"\0") + bytes(2 * tarfile.BLOCKSIZE)


def all_fixtures():
    """Names and contents. A compressed file also comes expanded, and a session's folder packed."""
    for path in sorted(FIXTURES.rglob("*")):
        if path.suffix == ".cps":
            yield path.parent.name + ".tar", packed(path.parent)
        if path.is_file() and path.suffix != ".md":
            yield path.name, path.read_bytes()
        if path.suffix == ".gz":
            yield path.stem, gzip.decompress(path.read_bytes())
