"""Flame graphs and exports of the large trace."""
import tempfile
from pathlib import Path
from typing import Iterator

from harness import STRATA, Comparison, compiler_trace, measure, measure_peer
from support.toolchain import dotnet_tool


def run() -> Iterator[Comparison]:
    trace, peer = compiler_trace(), dotnet_tool("dotnet-trace")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield Comparison("`flame`, large nettrace",
                         measure(STRATA, "flame", trace, "-o", folder / "flame.svg"),
                         "dotnet-trace report topN", measure_peer(peer, "report", trace, "topN"),
                         least_speed=30)
        # The peer weighs the time of all threads, so strata is given the same job.
        yield Comparison("`export --to speedscope`, large nettrace",
                         measure(STRATA, "export", trace, "--to", "speedscope", "--metric", "wall",
                                 "-o", folder / "ours.json"),
                         "dotnet-trace convert",
                         measure_peer(peer, "convert", trace, "--format", "speedscope",
                                      "-o", folder / "theirs"),
                         least_speed=15)
