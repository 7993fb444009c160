"""Images of tests/programs/native, what LLVM's tools say about them, and traces of them."""
import collections
import hashlib
import json
import os
import re
import unittest.mock
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Sequence

from support.cli import Scenario, rows
from support.etl_writer import MS, ZERO, Etl
from support.toolchain import ROOT, cached, check, peer

SOURCES = ROOT / "tests/programs/native"
BASE = 0x10000000
FLAGS = ["-fno-exceptions", "-fno-rtti", "-fno-stack-protector", "-ffunction-sections"]


def build(name: str, compiler_flags: list[str], linker: list[str]) -> Path:
    """A folder with the linker's output. "{}" in its words stands for that folder."""
    def make(folder: Path) -> None:
        objects = [folder / f"{source.stem}.o" for source in sorted(SOURCES.glob("*.cpp"))]
        for path in objects:
            check("clang++", *FLAGS, *compiler_flags, "-c", SOURCES / f"{path.stem}.cpp",
                  "-o", path)
        check(*(word.format(folder) for word in linker), *objects)

    contents = b"".join(path.read_bytes() for path in sorted(SOURCES.iterdir()))
    digest = hashlib.sha256(contents + repr((SOURCES, compiler_flags, linker)).encode())
    return cached(f"native-{name}-{digest.hexdigest()[:12]}", make)


@dataclass
class WindowsImage:
    path: Path
    pdb: Path
    guid: str
    age: int
    functions: list[tuple[str, range]]  # by relative address, according to llvm-pdbutil

    @property
    def identity(self) -> tuple[str, int, str]:
        return self.guid, self.age, rf"C:\build\{self.pdb.name}"

    def address_of(self, function: str) -> int:
        return dict(self.functions)[function].start + 1

    @property
    def key(self) -> str:
        """Where a symbol store keeps its PDB."""
        return f"{self.pdb.name}/{self.guid.replace('-', '')}{self.age:X}/{self.pdb.name}"


def describe_image(path: Path) -> WindowsImage:
    pdb = path.with_suffix(".pdb")
    text = check("llvm-pdbutil", "dump", "--summary", "--section-headers", "--symbols", pdb)
    guid, age, start = (re.findall(pattern, text)[0] for pattern in (
        r"GUID: \{(.*)\}", r"Age: (\d+)", r"(\w+) virtual address"))
    functions = []
    for name, offset, size in re.findall(
            r"PROC32 \[.*?\] `(.*)`\n.*addr = 0001:(\d+), code size = (\d+)", text):
        first = int(start, 16) + int(offset)
        functions.append((name, range(first, first + int(size))))
    return WindowsImage(path, pdb, guid, int(age), functions)


def line_of_each_byte(image: WindowsImage) -> dict[int, str]:
    """FILE:LINE by relative address, from llvm-pdbutil's listing of the line tables."""
    base = min(code.start for _, code in image.functions) & ~0xFFF
    entries = []
    for text in check("llvm-pdbutil", "dump", "-l", image.pdb).splitlines():
        if text.startswith("/"):
            file = text.rsplit(" (", 1)[0]
        elif table := re.match(r" +0001:\w+-(\w+),", text):
            end = base + int(table[1], 16)
        else:
            entries += [(base + int(offset, 16), end, f"{file}:{line}")
                        for line, offset in re.findall(r"(\d+) ([0-9A-F]{8})\b", text)]
    return {address: line for start, end, line in sorted(entries, key=lambda entry: entry[0])
            for address in range(start, end)}


def windows_image(machine: str = "x86_64", level: str = "-O0",
                  has_private_symbols: bool = True) -> WindowsImage:
    flags = [f"--target={machine}-pc-windows-msvc", level]
    folder = build("windows", flags + ["-g", "-gcodeview"] * has_private_symbols,
                   ["lld-link", "/debug", "/nodefaultlib", "/entry:start", "/subsystem:console",
                    "/out:{}/Shapes.exe"])
    return describe_image(folder / "Shapes.exe")


def symbolize(image: Path, addresses: list[int], *options: str) -> list[tuple[str, str, int]]:
    """The function, file and line of each address, according to llvm-symbolizer."""
    answers = json.loads(peer("llvm-symbolizer", f"--obj={image}", "--output-style=JSON",
                              "--no-inlines", *options, *map(hex, addresses)))
    frames = (answer["Symbol"][0] for answer in answers)
    return [(frame["FunctionName"], frame["FileName"], frame["Line"]) for frame in frames]


def windows_trace(stacks: Iterable[Sequence[int]], *modules: dict[str, Any],
                  pointer_size: int = 8) -> bytes:
    """One sample for each stack, leaf first. Each module has the keywords for Etl.image(). The
    first is at BASE, the next at twice that, and addresses count from BASE."""
    etl = Etl(pointer_size, buffer_size=65536)
    etl.process(ZERO, 10, "app.exe")
    etl.thread(ZERO, 10, 11)
    for number, module in enumerate(modules, 1):
        etl.image(ZERO, 10, number * BASE, BASE, **{"path": r"C:\app\Shapes.exe", **module})
    for number, stack in enumerate(stacks, 1):
        etl.sample_with_stack(ZERO + number * MS, 10, 11, [BASE + address for address in stack])
    return bytes(etl.build())


class SymbolScenario(Scenario):
    """Runs with a default cache of its own, and none of the user's symbol path or proxies."""

    def setUp(self) -> None:
        super().setUp()
        kept = {name: value for name, value in os.environ.items()
                if not re.search("_proxy$|^_NT_SYMBOL", name, re.IGNORECASE)}
        patch = unittest.mock.patch.dict(os.environ, kept, clear=True,
                                         XDG_CACHE_HOME=str(self.folder / "default"))
        patch.start()
        self.addCleanup(patch.stop)

    def counts(self, trace: Path, *options: Any, **settings: Any) -> dict[str, int]:
        """How many samples end in each function, or each row of --by."""
        return collections.Counter({
            row["name"]: row["exclusive"]
            for row in rows("top", trace, "--metric", "samples", *options, **settings)
            if row["exclusive"]})

    def verdict(self, trace: Path, *options: Any, **settings: Any) -> Any:
        """The first row of `strata symbols`."""
        return rows("symbols", trace, *options, **settings)[0]
