"""Heaps against other programs: V8 snapshots as memlab reads them, and .gcdump files as
dotnet-gcdump's classes write them."""
import json
import unittest

from support.cli import FIXTURES, IS_SANITIZED, ROOT, Scenario, notes, result, rows
from support.heap_writers import by_type, compact
from support.toolchain import (build_dotnet, check, dotnet_tool, needs_dotnet, needs_node,
                               npm_package, peer)

PROGRAMS = ROOT / "tests/programs/heaps"


class Graph:
    """Each node's edges are lists of kind, name and target."""

    def __init__(self, path):
        self.snapshot = json.loads(path.read_text())
        meta, numbers = self.snapshot["snapshot"]["meta"], iter(self.snapshot["edges"])
        self.kinds, self.width = meta["edge_types"][0], len(meta["node_fields"])
        self.count_field = meta["node_fields"].index("edge_count")
        self.edges = [[[self.kinds[next(numbers)], next(numbers), next(numbers) // self.width]
                       for _ in range(count)]
                      for count in self.snapshot["nodes"][self.count_field::self.width]]

    def reached_from(self, nodes, skipped_kinds):
        reached, pending = set(nodes), list(nodes)
        while pending:
            for kind, _, target in self.edges[pending.pop()]:
                if kind not in skipped_kinds and target not in reached:
                    reached.add(target)
                    pending.append(target)
        return reached

    def let_weak_maps_hold_their_values(self):
        for edge in (edge for edges in self.edges for edge in edges if edge[0] == "internal"):
            if "pair in WeakMap" in self.snapshot["strings"][edge[1]]:
                edge[0] = "property"

    def ignore_references_into_the_page(self):
        """Those from what only the root's shortcuts reach, meant for a debugger's objects."""
        page = self.reached_from([target for kind, _, target in self.edges[0]
                                  if kind != "shortcut"], {"weak"})
        for node in set(range(1, len(self.edges))) - page:
            for edge in self.edges[node]:
                edge[0] = "weak" if edge[2] in page else edge[0]

    def hang_the_unreachable_from_the_root(self):
        weak = {"weak", "shortcut"}
        alive = self.reached_from([0] + [edge[2] for edge in self.edges[0]], weak)
        held = {target for edges in self.edges for kind, _, target in edges if kind not in weak}
        orphans = sorted(set(range(len(self.edges))) - alive - held)
        self.edges[0] += [["element", 0, node] for node in orphans]

    def text(self):
        self.snapshot["nodes"][self.count_field::self.width] = map(len, self.edges)
        self.snapshot["edges"] = [number for edges in self.edges for kind, name, target in edges
                                  for number in (self.kinds.index(kind), name, target * self.width)]
        return compact(self.snapshot)


@needs_node
@unittest.skipIf(IS_SANITIZED, "it mostly runs the peer")
class Memlab(Scenario):
    """memlab has three rules of its own. Each is written into the snapshot here by changing edges;
    with all three, every object's size must be equal, so no other kind of difference remains."""

    def test_every_difference_is_one_of_its_rules(self):
        snapshot, sizes = self.folder / "a.heapsnapshot", self.folder / "sizes.json"
        check("node", PROGRAMS / "weak_references.js", snapshot)
        modules = npm_package("@memlab/heap-analysis", "2.0.7")
        peer("node", PROGRAMS / "load_with_memlab.js", modules, snapshot, sizes)
        theirs = json.loads(sizes.read_text())

        def differing(path):
            ours = rows("heap", "objects", path)
            self.assertEqual(len(ours), len(theirs))
            return [row for row in ours if row["retained_bytes"] != theirs[row["address"][1:]]]

        types = by_type("heap", "types", snapshot)
        self.assertEqual(types["Key"]["retained_bytes"],
                         types["Key"]["bytes"] + types["Value"]["retained_bytes"])
        different = differing(snapshot)
        self.assertEqual(sum(row["type"] == "Key" for row in different), 10)
        self.assertLess(len(different), len(theirs) / 20)

        graph = Graph(snapshot)
        graph.let_weak_maps_hold_their_values()
        graph.ignore_references_into_the_page()
        graph.hang_the_unreachable_from_the_root()
        self.assertEqual(differing(self.write("as-memlab", graph.text())), [])


@needs_dotnet
class DotnetGcdump(Scenario):
    def test_sampled_native_and_very_large_graphs(self):
        source = FIXTURES / "recorded/heap-after.gcdump"
        peer("dotnet", build_dotnet(ROOT / "tests/programs/graph_peer"),
             next(dotnet_tool("dotnet-gcdump").parent.rglob("dotnet-gcdump.dll")), source,
             self.folder)

        whole = by_type("heap", "types", source)
        sampled = result("heap", "types", self.folder / "sampled.gcdump", "--strict")
        self.assertIn("sample", notes(sampled, "estimated"))
        counts = {row["type"]: row["count"] for row in sampled["rows"]}
        for name in ("HeapDemo.LeakedView", "HeapDemo.BigHolder", "System.Action"):
            self.assertEqual(counts[name], whole[name]["count"])

        for name in ("ids.gcdump", "very-large.gcdump"):
            answer = result("heap", "objects", self.folder / name, "--strict")
            self.assertEqual(
                [(row["address"], row["type"], row["bytes"]) for row in answer["rows"]],
                [("0x6400", "TypeID(0x1f)", 100), ("0x1800", "TypeID(0x1f)", 24)])
            self.assertIn("ahead of time", notes(answer, "unresolved"))
