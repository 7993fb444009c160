"""Exports as other people's readers see them."""
import json
from collections import Counter

from support.cli import FIXTURES, ROOT, Scenario, strata
from support.folded import folded
from support.toolchain import needs_node, npm_package, peer

PROGRAMS = ROOT / "tests/programs/exchange"
CPU = FIXTURES / "recorded/cpu.nettrace"
CASES = [(CPU, "cpu"), (CPU, "samples"), (FIXTURES / "recorded/alloc-after.nettrace", "alloc"),
         (FIXTURES / "profiles/perf.script.txt.gz", "cpu")]


@needs_node
class Peers(Scenario):
    def export(self, path, metric, to):
        out = self.folder / f"{path.name}.{metric}.{to}"
        strata("export", path, "-m", metric, "--to", to, "-o", out)
        return out

    def assertSameStacks(self, stacks, path, metric):
        expected = folded(path, "-m", metric)
        self.assertEqual(set(stacks), set(expected))
        for stack, count in expected.items():
            self.assertAlmostEqual(stacks[stack], count, delta=1 if metric == "cpu" else 0)
        self.assertAlmostEqual(sum(stacks.values()), sum(expected.values()), delta=0.5)

    def test_speedscope_loads_them(self):
        cases = [(*case, "speedscope") for case in CASES]
        cases += [(CPU, "cpu", to) for to in ("chrome", "pprof", "folded")]
        results = json.loads(peer("node", PROGRAMS / "read_with_speedscope.mjs",
                                  npm_package("speedscope", "1.25.0"),
                                  *(self.export(*case) for case in cases)))
        self.assertEqual(len(results), len(cases))
        for (path, metric, to), loaded in zip(cases, results):
            with self.subTest(to, path=path.name, metric=metric):
                self.assertEqual(loaded["warnings"], [])
                stacks = Counter()
                for profile in loaded["profiles"]:
                    scale = {"milliseconds": 1e3, "nanoseconds": 1e-3}.get(profile["unit"], 1)
                    for names, weight in profile["stacks"].items():
                        stacks[";".join(json.loads(names))] += weight * scale
                self.assertSameStacks(stacks, path, metric)

    def test_a_pprof_reader_loads_them(self):
        types = {"cpu": ["cpu", "nanoseconds"], "samples": ["samples", "count"],
                 "alloc": ["alloc_space", "bytes"]}
        for path, metric in CASES:
            with self.subTest(path.name, metric=metric):
                loaded = json.loads(peer("node", PROGRAMS / "read_with_pprof_format.mjs",
                                         npm_package("pprof-format", "2.3.2"),
                                         self.export(path, metric, "pprof")))
                self.assertEqual(loaded["types"], [types[metric]])
                stacks = Counter()
                for sample in loaded["samples"]:
                    self.assertIn("tid", sample["labels"])
                    stacks[";".join(sample["stack"])] += sample["value"] / (
                        1000 if metric == "cpu" else 1)
                self.assertSameStacks(stacks, path, metric)
                if metric == "alloc":
                    self.assertIn("estimated", " ".join(loaded["comments"]))
