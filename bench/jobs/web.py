"""The web page on the large trace, timed in Chromium from an action to its answer on the screen."""
import json
import tempfile
from pathlib import Path
from typing import Iterator

from harness import STRATA, Comparison, Cost, compiler_trace, measure, measure_peer
from support.browser import run_script
from support.toolchain import ROOT, dotnet_tool


def run() -> Iterator[Comparison]:
    trace = compiler_trace()
    cold_tree = measure(STRATA, "tree", trace)
    seconds = json.loads(run_script(ROOT / "bench/programs/time_page.mjs", trace))
    with tempfile.TemporaryDirectory() as name:
        # The peer writes a file beside its input, and can end early with status 0.
        link = Path(name) / trace.name
        link.symlink_to(trace)
        convert = measure_peer(dotnet_tool("dotnet-trace"), "convert", link,
                               "--format", "speedscope")
        if not link.with_suffix(".speedscope.json").exists():
            raise RuntimeError("dotnet-trace convert wrote nothing")
    yield Comparison("`view`, from its start to the first flame graph",
                     Cost(seconds.pop("first"), 0), "dotnet-trace convert",
                     Cost(convert.seconds, 0), least_speed=10)
    for action, taken in seconds.items():
        yield Comparison(f"`view`: {action}", Cost(taken, 0), "a cold `strata tree`",
                         Cost(cold_tree.seconds, 0), least_speed=2)
