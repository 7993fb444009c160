"""Events against the real runtime, and against TraceEvent's reading of the same file."""
import itertools
import json
import os
import struct
import subprocess
import tempfile
import uuid
from pathlib import Path

from support import toolchain
from support.cli import ROOT, Scenario, result, rows, strata
from support.etl_writer import wstr
from support.nettrace_writer import CLR, Nettrace

PROVIDERS = ["Test-Manifest:0xffffffffffffffff:5", "Test-Dynamic:0xffff:5",
             f"{CLR}:0x7fff3f7bfcbf:5", "System.Threading.Tasks.TplEventSource:0x80:4"]
# TraceEvent reads these at other offsets than the runtime's own list gives, or masks their bits.
READ_OTHERWISE = {"LoaderModuleID", "TypeParameters", "MethodFlags", "CompactMechanisms",
                  "ExpandMechanisms", "JitInstrumentationDataVerbose/InstrumentationData"}
PACKING = dict(Byte="B", Int16="h", UInt16="H", Int32="i", UInt32="I", Int64="q", UInt64="Q",
               IntPtr="Q", Double="d", Boolean="I")


def number(value):
    return int(value, 16) if isinstance(value, str) and value.startswith("0x") else value


@toolchain.needs_dotnet
class RealRuntime(Scenario):
    @classmethod
    def setUpClass(cls):
        cls.program = toolchain.build_dotnet(ROOT / "tests/programs/event_peer")
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.trace, cls.manifest = Path(folder.name, "a.nettrace"), Path(folder.name, "a.man")
        subprocess.run(["dotnet", cls.program, "emit"], check=True, env=dict(
            os.environ, DOTNET_EnableEventPipe="1", DOTNET_EventPipeConfig=",".join(PROVIDERS),
            DOTNET_EventPipeOutputPath=cls.trace, MANIFEST_PATH=cls.manifest))

    def fields(self, pattern, *options):
        return [row["fields"] for row in rows("events", self.trace, "-e", pattern, *options)]

    def test_a_budget_that_records_pairs_spans_across_threads(self):
        done = strata("check", "--expect", "span_count('Test-Manifest/Request') = 3",
                      "--", "dotnet", self.program, "emit",
                      env=dict(os.environ, MANIFEST_PATH=self.folder / "a.man"))
        self.assertIn("3 = 3", done.stdout)

    def test_both_encodings_of_event_source(self):
        self.assertEqual(self.fields("Kinds"), [dict(
            letter="é", small=-5, port=443, first=True, second=False, text="abc", real=0.1)])
        self.assertEqual(self.fields("Test-Dynamic/Flags"),
                         [dict(first=True, second=False, text="abc")])
        self.assertEqual(self.fields("Test-Dynamic/Nested"),
                         [dict(point=dict(X=3, Y=0.25), amount=1.5, letter="x")])
        self.assertEqual([row["event"] for row in rows("events", self.trace, "-e", "*/Restart")],
                         ["Restart"])

    def test_the_generated_manifest_supplies_what_the_trace_lacks(self):
        self.assertEqual(self.fields("Mixed"), [{"_bytes": "0900000000000000020000000102"}])
        self.assertEqual(self.fields("Mixed", "--manifest", self.manifest),
                         [dict(number=9, dataSize=2, data="0102")])
        rule = ("check", self.trace, "--expect", "event_count('Test-Manifest/Never') = 0")
        rows(*rule, status=4)
        rows(*rule, "--manifest", self.manifest)

    def test_overlapping_spans_pair_by_activity(self):
        stops = {row["fields"]["number"]: row["time_ms"]
                 for row in rows("events", self.trace, "-e", "RequestStop")}
        spans = rows("spans", self.trace, "-e", "Test-Manifest/Request", "--each")
        self.assertEqual([span["fields"]["number"] for span in spans], [0, 1, 2, 3])
        for i, span in enumerate(spans[:3]):
            self.assertAlmostEqual(span["start_ms"] + span["duration_ms"], stops[i], places=4)
        self.assertIsNone(spans[3]["duration_ms"])

    def test_every_runtime_payload_fits_and_agrees_with_trace_event(self):
        answer = result("events", self.trace, "-e", CLR + "*")
        self.assertEqual([row for row in answer["rows"]
                          if {"_bytes", "_rest"} & set(row["fields"])][:3], [])
        ours = {(round(row["time_ms"] * 1e6), row["tid"], row["id"]): row for row in answer["rows"]}
        compared = set()
        for line in toolchain.peer("dotnet", self.program, "fields", self.trace).splitlines():
            theirs = json.loads(line)
            row = ours.get((round(theirs["time_ms"] * 1e6), theirs["tid"], theirs["id"]))
            for name in set(theirs["fields"]) & set(row["fields"] if row else ()):
                mine, expected = number(row["fields"][name]), theirs["fields"][name]
                if {row["event"], name} & READ_OTHERWISE:
                    continue
                if isinstance(expected, int) and expected < 0 <= mine:
                    expected %= 2**32 if mine < 2**32 else 2**64
                self.assertEqual(mine, expected, (row["event"], name))
                compared.add((row["event"], name))
        self.assertGreater(len(compared), 200)

    def test_the_table_agrees_with_the_runtime_on_every_event(self):
        trace, expected, values = Nettrace(), [], itertools.cycle(range(3, 120))
        for line in toolchain.check("dotnet", self.program, "layouts").splitlines():
            event, payload, fields = json.loads(line), b"", {}
            for name, kind in event["fields"]:
                is_count = name.endswith(("Count", "Entries", "DataSize", "ChunkLength"))
                value = fields[name] = 0 if is_count else 1 if kind == "Boolean" else next(values)
                if kind == "String":
                    fields[name] = f"text {value}"
                    payload += wstr(fields[name])
                elif kind == "Guid":
                    fields[name] = str(uuid.UUID(int=value))
                    payload += uuid.UUID(int=value).bytes_le
                else:
                    payload += struct.pack("<" + PACKING[kind], value)
            # The runtime's list stops before an array, so zeros stand in for what follows.
            trace.event(len(expected), CLR, event["id"], payload + b"\0" * 64,
                        version=event["version"])
            expected.append(fields)
        found = rows("events", self.write("all.nettrace", trace.build()))
        self.assertGreater(len(found), 130)
        for row, fields in zip(found, expected):
            with self.subTest(row["event"]):
                self.assertNotIn("EventID", row["event"])
                self.assertEqual({name: number(row["fields"].get(name)) for name in fields}, fields)
