"""Allocation stacks stay right through the real runtime's collections, of every kind."""
import os
import re
import unittest
from collections import Counter

from support.cli import IS_SANITIZED, ROOT, Scenario, rows, strata
from support.toolchain import build_dotnet, needs_dotnet


@needs_dotnet
@unittest.skipIf(IS_SANITIZED, "it mostly runs .NET")
class Churn(Scenario):
    def judge_makers(self, *options, **settings):
        trace = self.folder / "trace"
        strata("record", *options, "--until", "Churn/Ready", "-o", trace, "--", "dotnet",
               build_dotnet(ROOT / "tests/programs/churn"), env={**os.environ, **settings})
        verdicts = Counter()
        for row in rows("pins", trace):
            if row["type"] == "System.Int16[]":
                maker = re.search(r"Program\.Make(\d)", row["allocated_at"] or "")
                verdicts[maker and int(maker[1]) == (row["bytes"] - 24) // 8 % 3] += 1
        return verdicts

    def test_workstation_collector(self):
        self.assertEqual(self.judge_makers("--profile", "pins"), {True: 3000})

    def test_server_collector(self):
        self.assertEqual(self.judge_makers("--profile", "pins", DOTNET_gcServer="1"), {True: 3000})

    def test_background_collections_and_logged_pins(self):
        # The profiler of --profile pins turns background collections off.
        verdicts = self.judge_makers("--providers", "Microsoft-Windows-DotNETRuntime:0x368001b:5")
        self.assertIn("BackgroundGC", {row["type"] for row in rows("gc", self.folder / "trace")})
        # What is allocated while one runs may become unknown, but never wrong.
        self.assertEqual(verdicts[False], 0)
        self.assertGreater(verdicts[True], 2500)
