"""`heap types` on generated heaps of 10 and 100 million objects. It needs 7 GB of memory."""
from pathlib import Path
from typing import Iterator

from harness import STRATA, Comparison, Cost, measure
from support.toolchain import ROOT, build_dotnet, cached, check

SMALL, LARGE = 10_000_000, 100_000_000
BYTES_EACH = 64


def generated_heap(count: int) -> Path:
    return cached(f"generated-heap-{count}", lambda folder: check(
        "dotnet", build_dotnet(ROOT / "bench/programs/heaps"), "generate", str(count),
        folder / "heap.gcdump")) / "heap.gcdump"


def run() -> Iterator[Comparison]:
    small = measure(STRATA, "heap", "types", generated_heap(SMALL), runs=3)
    large = measure(STRATA, "heap", "types", generated_heap(LARGE), runs=3)
    allowance = Cost(small.seconds * LARGE / SMALL, BYTES_EACH * LARGE / 1e6)
    yield Comparison("`heap types`, 100 million objects with two references each", large,
                     f"10 times the time for 10 million, and {BYTES_EACH} bytes an object",
                     allowance, least_speed=10 / 12, most_memory=1)
