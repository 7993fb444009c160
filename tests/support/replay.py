"""Runs a fuzz target of tests/fuzz on files."""
import subprocess

from support.cli import STRATA


def replay(target, paths):
    done = subprocess.run([STRATA.with_name("fuzz_replay"), target, *paths], capture_output=True)
    report = done.stderr.decode(errors="replace")
    if done.returncode or not report.endswith(f"{paths[-1]}\n"):
        raise AssertionError(f"{target} ended with {done.returncode}:\n{report[-6000:]}")
