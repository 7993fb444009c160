"""Naming 100,000 addresses in a PDB with 200,000 functions, beside llvm-symbolizer."""
import collections
import json
import random
from pathlib import Path
from typing import Iterator

from harness import STRATA, Comparison, measure, measure_peer
from support.native import describe_image, windows_trace
from support.toolchain import cached, check

FILES, FUNCTIONS_PER_FILE, ADDRESSES = 200, 1000, 100_000


def source(file: int) -> str:
    return "".join(f"namespace part{file} {{\nint step{number}(int value)\n{{\n"
                   f"    value *= {number + 3};\n    return value ^ {file};\n}}\n}}\n"
                   for number in range(FUNCTIONS_PER_FILE))


def make(folder: Path) -> None:
    for file in range(FILES):
        path = folder / f"part{file}.cpp"
        path.write_text(source(file))
        check("clang++", "--target=x86_64-pc-windows-msvc", "-g", "-gcodeview", "-c", path,
              "-o", path.with_suffix(".obj"))
    check("lld-link", "/debug", "/dll", "/noentry", f"/out:{folder}/large.dll",
          *sorted(folder.glob("*.obj")))
    image = describe_image(folder / "large.dll")
    assert len(image.functions) == FILES * FUNCTIONS_PER_FILE
    chance = random.Random(1)
    addresses = [chance.choice(code) for _, code in chance.sample(image.functions, ADDRESSES)]
    (folder / "addresses.txt").write_text("".join(f"{address:#x}\n" for address in addresses))
    (folder / "large.etl").write_bytes(windows_trace(
        ([address] for address in addresses), {"path": "large.dll", "pdb": image.identity}))


def check_answers(folder: Path, ours: list[str]) -> None:
    answers = (folder / "answers.txt").read_text().strip().split("\n\n")
    expected = collections.Counter(
        ("large!" + name.removesuffix("(int)"), place.rsplit(":", 1)[0])
        for name, place in (answer.splitlines() for answer in answers))
    found = {(row["function"], row["name"]): row["exclusive"]
             for row in json.loads(check(*ours, "--format", "json"))["rows"]}
    assert found == expected, "strata and llvm-symbolizer disagree"


def run() -> Iterator[Comparison]:
    folder = cached("large-pdb", make)
    # strata does more than the peer: it also reads the addresses from a trace, and ranks them.
    ours = [str(STRATA), "top", f"{folder}/large.etl", "--by", "line", "--metric", "samples"]
    # The peer takes over a minute, so one run gives both its time and its answers.
    theirs = measure_peer("sh", "-c", 'exec llvm-symbolizer --obj="$0/large.dll" --no-inlines '
                          '--relative-address <"$0/addresses.txt" >"$0/answers.txt"', folder)
    check_answers(folder, ours)
    yield Comparison("Name and line of 100,000 addresses in a PDB of 200,000 functions",
                     measure(*ours, "--format", "tsv"), "llvm-symbolizer", theirs, least_speed=5)
