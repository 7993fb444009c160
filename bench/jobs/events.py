"""`events --stats` on the large trace, beside the same count made with TraceEvent."""
from typing import Iterator

from harness import STRATA, Comparison, compiler_trace, measure, measure_peer
from support.toolchain import ROOT, build_dotnet, check, peer


def total(lines: list[str]) -> int:
    return sum(int(line.rsplit("\t", 1)[1]) for line in lines)


def run() -> Iterator[Comparison]:
    trace, program = compiler_trace(), build_dotnet(ROOT / "tests/programs/event_peer")
    ours = total(check(STRATA, "events", trace, "--stats", "--format", "tsv").splitlines()[1:])
    theirs = total(peer("dotnet", program, "stats", trace).splitlines())
    if ours != theirs:
        raise RuntimeError(f"strata counts {ours} events and TraceEvent {theirs}")
    yield Comparison("`events --stats`, compiler trace",
                     measure(STRATA, "events", trace, "--stats"), "TraceEvent",
                     measure_peer("dotnet", program, "stats", trace, runs=3), least_speed=8)
