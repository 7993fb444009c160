"""Heap snapshots beside dotnet-gcdump, and what the pin profiler library costs its target."""
import contextlib
import json
import signal
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

from harness import STRATA, Comparison, Cost, measure, measure_peer
from support import targets
from support.toolchain import check, dotnet_tool


@contextlib.contextmanager
def target_with(nodes: int) -> Iterator[targets.Target]:
    with tempfile.TemporaryDirectory(prefix="strata-bench-") as folder:
        target = targets.Target(["dotnet", targets.program()], Path(folder))
        with contextlib.closing(target):
            target.step(f"heap={nodes}")
            target.step("gc=2")
            yield target


def snapshot(target: targets.Target, nodes: int, runs: int) -> tuple[Cost, Cost]:
    """Ours, checked to be complete, and the part of it for which the runtime was collecting."""
    path = target.folder / "heap.nettrace"
    costs, pauses = [], []
    for _ in range(runs):
        path.unlink(missing_ok=True)
        costs.append(measure(STRATA, "snapshot", "-p", str(target.pid), "-o", path, runs=1))
        collections = json.loads(check(STRATA, "gc", path, "--format", "json"))["rows"]
        pauses.append(max(row["pause_ms"] for row in collections) / 1000)
    result = json.loads(check(STRATA, "heap", "types", path, "--format", "json", "--strict"))
    counts = [row["count"] for row in result["rows"] if row["type"] == "Targets.Node"]
    if counts != [nodes] or any(note["kind"] != "info" for note in result["notes"]):
        raise RuntimeError(f"the snapshot has {counts} of {nodes} nodes: {result['notes']}")
    costs.sort(key=lambda cost: cost.seconds)
    return costs[runs // 2], Cost(statistics.median(pauses), 0)


def snapshots() -> Iterator[Comparison]:
    with target_with(5_000_000) as target:
        ours, pause = snapshot(target, 5_000_000, runs=3)
        peer = measure_peer("env", f"TMPDIR={target.folder}", dotnet_tool("dotnet-gcdump"),
                            "collect", "-p", str(target.pid), "-o", target.folder / "peer.gcdump")
    job = "`snapshot` of 5 million objects"
    yield Comparison(job, ours, "dotnet-gcdump collect", peer, least_speed=2, most_memory=0.1)
    yield Comparison(job, ours, "the runtime's own pause", pause)
    with target_with(20_000_000) as target:
        ours, pause = snapshot(target, 20_000_000, runs=1)
    yield Comparison("`snapshot` of 20 million objects, complete", ours,
                     "the runtime's own pause", pause)


def profiler_cost() -> Iterator[Comparison]:
    """The same events are recorded with the library and without it."""
    jobs = {"100,000 pinned handles made and freed": "handles=100000",
            "500 young collections beside 1 million objects": "collections=500",
            "3 forced full collections of 1 million objects": "full=3"}
    times: dict[str, list[Cost]] = {job: [] for job in jobs}
    for events in (["--profile", "pins"],
                   ["--providers", "Microsoft-Windows-DotNETRuntime:0x378001b:5"]):
        with target_with(1_000_000) as target, subprocess.Popen(
                [str(STRATA), "record", "-p", str(target.pid), *events, "-o", "/dev/null"],
                stderr=subprocess.PIPE) as recorder:
            assert recorder.stderr
            recorder.stderr.readline()
            for job, step in jobs.items():
                ticks = statistics.median(int(target.step(step)) for _ in range(3))
                times[job].append(Cost(ticks / 1e7, 0))
            recorder.send_signal(signal.SIGINT)
            recorder.communicate()
    for job, (loaded, absent) in times.items():
        yield Comparison(f"target with the pin profiler: {job}", loaded, "without it", absent)


def run() -> Iterator[Comparison]:
    yield from snapshots()
    yield from profiler_cost()
