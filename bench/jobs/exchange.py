"""Flame graphs and exports of the large trace."""
import json
import math
import tempfile
from pathlib import Path
from typing import Iterator

from harness import STRATA, Comparison, compiler_trace, measure, measure_peer
from support.toolchain import check, dotnet_tool


def check_same_total(ours: Path, theirs: Path) -> None:
    """A peer that stopped early would look fast."""
    totals = []
    for path in ours, theirs:
        facts = json.loads(check(STRATA, "info", path, "--strict", "--format", "json"))["rows"]
        totals += [fact["value"] for fact in facts if fact["key"] == "total_wall"]
    if len(totals) != 2 or not math.isclose(*totals, rel_tol=0.02):
        raise RuntimeError(f"the two exports differ: their totals are {totals} ms")


def run() -> Iterator[Comparison]:
    trace, peer = compiler_trace(), dotnet_tool("dotnet-trace")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield Comparison("`flame`, large nettrace",
                         measure(STRATA, "flame", trace, "-o", folder / "flame.svg"),
                         "dotnet-trace report topN", measure_peer(peer, "report", trace, "topN"),
                         least_speed=30)
        # The peer weighs the time of all threads, so strata is given the same job.
        ours = measure(STRATA, "export", trace, "--to", "speedscope", "--metric", "wall",
                       "-o", folder / "ours.json")
        theirs = measure_peer(peer, "convert", trace, "--format", "speedscope",
                              "-o", folder / "theirs")
        check_same_total(folder / "ours.json", folder / "theirs.speedscope.json")
        yield Comparison("`export --to speedscope`, large nettrace", ours, "dotnet-trace convert",
                         theirs, least_speed=15)
