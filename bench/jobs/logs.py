"""`top` on a 500 MB log of each kind, against reading the same file once with md5sum."""
import subprocess
from pathlib import Path
from typing import Iterator

from harness import STRATA, Comparison, measure
from support.toolchain import ROOT, cached, check

SIZE = 500_000_000


def large_log(kind: str, size: int = SIZE) -> Path:
    def generate(folder: Path) -> None:
        check("cc", "-O2", "-o", folder / "generate", ROOT / "bench/programs/logs/generate.c")
        with open(folder / "large.log", "wb") as log:
            subprocess.run([str(folder / "generate"), kind, str(size)], stdout=log, check=True)

    return cached(f"generated-{kind}-{size}", generate) / "large.log"


def run() -> Iterator[Comparison]:
    for kind in ("clrprofiler", "cperf", "uprof"):
        log = large_log(kind)
        peer = measure("md5sum", log)
        yield Comparison(f"`top`, 500 MB {kind} log", measure(STRATA, "top", log), "md5sum", peer,
                         least_speed=1 / 3)
