"""Flame graphs and exports of the large trace."""
import json
import math
import tempfile
from pathlib import Path
from typing import Iterator

from harness import STRATA, Comparison, compiler_trace, measure, measure_peer
from support.toolchain import check, dotnet_tool


def check_same_length(ours: Path, theirs: Path) -> None:
    """A peer that stopped early would look fast. The totals cannot be compared, since the peer
    stretches a sample over the time in which its thread has no others."""
    def longest_thread(path: Path) -> float:
        answer = check(STRATA, "top", path, "--by", "thread", "--strict", "--format", "json")
        return float(json.loads(answer)["rows"][0]["inclusive"])

    lengths = longest_thread(ours), longest_thread(theirs)
    if not math.isclose(*lengths, rel_tol=0.02):
        raise RuntimeError(f"the two exports differ: their longest threads take {lengths} ms")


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
        check_same_length(folder / "ours.json", folder / "theirs.speedscope.json")
        yield Comparison("`export --to speedscope`, large nettrace", ours, "dotnet-trace convert",
                         theirs, least_speed=15)
