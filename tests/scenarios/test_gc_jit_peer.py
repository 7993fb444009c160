"""Collections and compilations in fresh recordings, against TraceEvent and the program itself."""
import json
import os
import subprocess

from support.cli import ROOT, Scenario, rows
from support.toolchain import build_dotnet, needs_dotnet, peer

PROGRAM = ROOT / "tests/programs/collector"


def differences(mine, theirs):
    def agree(a, b):
        return a == b or (a is not None and not isinstance(a, str) and abs(a - b) < 1e-3)

    return {name: (mine[name], value) for name, value in theirs.items()
            if not agree(mine[name], value)}


@needs_dotnet
class FreshRecordings(Scenario):
    def compare(self, **settings):
        program, trace = build_dotnet(PROGRAM), self.folder / "t.nettrace"
        counted = subprocess.run(["dotnet", program], capture_output=True, check=True, env={
            **os.environ, **settings, "DOTNET_EnableEventPipe": "1",
            "DOTNET_EventPipeOutputPath": str(trace),
            "DOTNET_EventPipeConfig": "Microsoft-Windows-DotNETRuntime:0x19:5"}).stdout
        theirs = json.loads(peer("dotnet", program, trace))

        ours = {row["number"]: row for row in rows("gc", trace)}
        self.assertEqual(list(ours), list(range(1, int(counted) + 1)))
        self.assertLessEqual({"BackgroundGC", "NonConcurrentGC"},
                             {row["type"] for row in ours.values()})
        # For server GC, TraceEvent closes a background collection before its history is logged,
        # and estimates the size before.
        for row in theirs["collections"]:
            if row["type"] == "BackgroundGC" and settings["DOTNET_gcServer"] == "1":
                self.assertNear(ours[row["number"]]["before_bytes"], row.pop("before_bytes"), 0.5)
        # It loses a collection or its pause when suspensions overlap, and most of the pause of a
        # background collection that the runtime ends up running in the foreground.
        agreeing = [row for row in theirs["collections"]
                    if not differences(ours[row["number"]], row)]
        self.assertGreater(len(agreeing), len(ours) * 0.75)
        self.assertIn("BackgroundGC", {row["type"] for row in agreeing})
        self.assertNotIn(None, [row[name] for row in ours.values()
                                for name in ("pause_ms", "before_bytes", "after_bytes")])

        by_start = sorted(theirs["compilations"], key=lambda row: row["start_ms"])
        self.assertGreater(len(by_start), 5)
        for mine, row in zip(rows("jit", trace), by_start, strict=True):
            self.assertEqual(differences(mine, row), {})

    def test_workstation_with_background_collections(self):
        self.compare(DOTNET_gcServer="0")

    def test_server_with_background_collections(self):
        self.compare(DOTNET_gcServer="1", DOTNET_GCDynamicAdaptationMode="0")
