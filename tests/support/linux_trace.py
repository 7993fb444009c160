"""Recordings as `dotnet-trace collect-linux` writes them, of a library that is really loaded."""
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from support.native import build
from support.nettrace_writer import MS, Nettrace
from support.toolchain import check

KERNEL = 0xFFFFFFFF81000000
LOAD_AND_MAP = "import ctypes, sys; ctypes.CDLL(sys.argv[1]); print(open('/proc/self/maps').read())"


@dataclass
class Library:
    path: Path
    build_id: str
    functions: dict[str, range]  # by mangled name, at the addresses in the file
    segment: dict[str, str]  # of its code, as the metadata gives it
    mapping: tuple[int, int, int]  # of its code: start, end and offset in the file
    load_bias: int

    def address_of(self, function: str) -> int:
        return self.load_bias + self.functions[function].start + 1


def linux_library(linker: str = "lld", *flags: str) -> Library:
    return describe_library(build(
        "linux", ["-O0", "-g", "-fPIC", *flags],
        ["clang", "-shared", "-nostdlib", f"-fuse-ld={linker}", "-Wl,--build-id=sha1",
         "-o", "{}/libshapes.so"]) / "libshapes.so")


def describe_library(path: Path) -> Library:
    text = check("llvm-readelf", "--notes", "--program-headers", "--symbols", path)
    offset, address = re.findall(r"LOAD +(\w+) (\w+) .* R E", text)[0]
    functions = {name: range(int(start, 16), int(start, 16) + int(size))
                 for start, size, name in re.findall(r": (\w+) +(\d+) FUNC .* (\S+)$", text, re.M)}
    maps = re.findall(r"(\w+)-(\w+) (\S+) (\w+) .*libshapes.so",
                      check(sys.executable, "-c", LOAD_AND_MAP, path))
    start, end, _, file_offset = next(entry for entry in maps if "x" in entry[2])
    return Library(path, re.findall(r"Build ID: (\w+)", text)[0], functions,
                   {"p_vaddr": address, "p_offset": offset},
                   (int(start, 16), int(end, 16), int(file_offset, 16)), int(maps[0][0], 16))


class LinuxTrace(Nettrace):
    def __init__(self):
        super().__init__(6, properties={"SystemPageSize": 4096})
        self.time = self.ids = 0

    def log(self, name, pid, *values, **options):
        self.time += MS
        self.universal(self.time, name, pid, *values, **options)

    def process(self, pid, name):
        self.log("ExistingProcess", pid, pid, name, "Unknown")

    def map(self, pid, path, start, end, file_offset=0, mapping=None, **metadata):
        """Gives the mapping's id."""
        self.ids += 1
        if metadata:
            self.log("ProcessMappingMetadata", pid, self.ids, json.dumps(metadata), "{}")
        self.log("ProcessMapping", pid, mapping or self.ids, start, end, file_offset, str(path),
                 self.ids if metadata else 0)
        return mapping or self.ids

    def map_library(self, pid, library, path="/absent/libshapes.so", **metadata):
        return self.map(pid, path, *library.mapping, type="ELF",
                        **{"build_id": library.build_id, **metadata})

    def symbol(self, pid, mapping, start, size, name):
        self.ids += 1
        self.log("ProcessSymbol", pid, self.ids, mapping, start, start + size, name)

    def cpu(self, pid, *stack):
        """`stack` is leaf first."""
        self.log("cpu", pid, 1, stack=stack)
