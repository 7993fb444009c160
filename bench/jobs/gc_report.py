"""`gc` on the large trace, beside the same report made with TraceEvent."""
from typing import Iterator

from harness import STRATA, Comparison, compiler_trace, measure, measure_peer
from support.toolchain import ROOT, build_dotnet, check


def run() -> Iterator[Comparison]:
    trace = compiler_trace()
    found = len(check(STRATA, "gc", trace, "--format", "tsv").splitlines()) - 1
    counted = int(trace.with_name("collections.txt").read_text())
    if found != counted:
        raise RuntimeError(f"strata finds {found} collections; the program counted {counted}")
    yield Comparison("`gc`, compiler trace", measure(STRATA, "gc", trace), "TraceEvent",
                     measure_peer("dotnet", build_dotnet(ROOT / "tests/programs/collector"), trace,
                                  runs=3), least_speed=8)
