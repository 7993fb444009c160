"""Heaps among a trace's events: the CLR's snapshots and JavaScript heap dumps."""
import struct

from support.cli import Scenario, notes, result, rows, strata
from support.etl_writer import MS, ZERO, Etl, wstr
from support.heap_writers import (FINALIZER, HANDLE, INTERIOR, STACK, WEAK, ClrTrace, amounts,
                                  by_type, outline)


def leaves(name, count):
    objects = [(0x1000 * (i + 1), name, 10, []) for i in range(count)]
    return objects, [(address, HANDLE, 0, 1) for address, *_ in objects]


class Clr(Scenario):
    def test_roots_generations_and_weak_tables(self):
        for is_etl, pointer_size in ((False, 8), (True, 8), (True, 4), (False, 4)):
            trace = ClrTrace(is_etl, pointer_size)
            trace.start()
            trace.ranges([(0, 0x1000, 0x9000)])
            trace.static(0x1000, "Cache")
            trace.nodes([(0x1000, "List`1[Key[]]", 10, [0x2000, 0]), (0x2000, "Key", 20, [])])
            trace.bulk(17, "PPP", [(0x2000, 0x3000, 1), (0x6000, 0x7000, 2)])
            trace.nodes([(0x3000, "Value", 30, []), (0x4000, "Local", 40, []),
                         (0x5000, "Dying", 50, []), (0x6000, "Watched", 60, []),
                         (0x7000, "Orphan", 70, [])], index=1)
            trace.roots([(0x4010, STACK, INTERIOR, 0), (0x5000, FINALIZER, 0, 0),
                         (0x6000, HANDLE, WEAK, 1), (0x9999, STACK, 0, 0)])
            trace.edges([0x2000, 0])
            trace.ranges([(2, 0x1000, 0x1000), (1, 0x2000, 0x1000)])
            trace.end()
            path = self.write("a", trace.build())
            answer = result("heap", "dominators", path)
            self.assertEqual(outline(answer["rows"]), [
                "[static vars]", " [static var Cache]", "  List<Key[]>", "   Key",
                "    Value via (weak table value)", "[finalizer queue]", " Dying", "[local vars]",
                " Local", "(unreachable)", " Orphan", " Watched"])
            self.assertEqual(answer["notes"], [])
            objects = by_type("heap", "objects", path)
            generations = {"List<Key[]>": 2, "Key": 1, "Value": None}
            self.assertEqual({name: objects[name]["generation"] for name in generations},
                             generations)

    def test_references_are_linked_across_pieces(self):
        trace, count = ClrTrace(), 1500
        trace.start()
        objects = [(0x100 * i, f"T{i % 2}", 10, [0x100, 0x77] * 25 + [0x100 * (i + 1)])
                   for i in range(1, count + 1)]
        for index in range(count // 100):
            part = objects[100 * index:100 * index + 100]
            trace.nodes(part, index)
            trace.edges([target for item in part for target in item[3]], index)
        trace.roots([(0x100, HANDLE, 0, 1)])
        trace.end()
        path = self.write("a", trace.build())
        for jobs in (1, 3):
            self.assertEqual([row["retained_bytes"] for row in rows("heap", "objects", path,
                                                                    "--jobs", jobs)],
                             list(range(10 * count, 0, -10)))

    def test_heaps_respell_types_and_allocations_do_not(self):
        trace = ClrTrace()
        trace.allocate(0x1000, "Map`2[Key[],List`1[Value]]", "Fill")
        trace.snapshot(*leaves("Map`2[Key[],List`1[Value]]", 1))
        path = self.write("a", trace.build())
        self.assertEqual(list(by_type("heap", "types", path)), ["Map<Key[],List<Value>>"])
        self.assertEqual([row["name"] for row in rows("top", path, "-m", "alloc", "--by", "type")],
                         ["Map`2[Key[],List`1[Value]]"])

    def test_choosing_among_snapshots(self):
        trace = ClrTrace(is_etl=True)
        trace.writer.process(ZERO, 200, "other.exe")
        for trace.pid, count in ((100, 1), (200, 2), (100, 3)):
            trace.collect()
            trace.snapshot(*leaves("Leaf", count))
        path = self.write("a.etl", trace.build())
        facts = {row["key"]: row["value"] for row in rows("info", path)}
        self.assertEqual(facts["heap_snapshots"], 3)
        self.assertEqual(facts["snapshot_2"], ".NET heap of 2 objects, process 200, at 11 ms")
        for count, options in ((1, ()), (3, ("--snapshot", 3)), (2, ("-p", "other")),
                               (3, ("-p", 100, "--start", 5))):
            self.assertEqual(rows("heap", "types", path, *options)[0]["count"], count)
            top = rows("top", path, "-m", "retained", *options)
            self.assertEqual(top[0]["exclusive"], 10 * count)
        self.assertIn("snapshot 1 of 3", notes(result("heap", "types", path), "info"))
        self.assertEqual(rows("heap", "diff", path)[0]["delta_count"], 2)
        self.assertEqual(rows("heap", "diff", path, "--old-snapshot", 2)[0]["delta_count"], 1)
        strata("heap", "types", path, "--start", 1000, status=2)

    def test_after_a_gap_references_do_not_go_to_the_wrong_objects(self):
        trace = ClrTrace()
        trace.start()
        trace.nodes([(0x1000, "First", 10, [0x2000]), (0x2000, "Second", 10, [])])
        trace.nodes([(0x4000, "Innocent", 10, [0x2000]), (0x5000, "Big", 1000, [])], index=2)
        trace.edges([0x2000, 0x5000, 0x2000])
        trace.roots([(0x1000, HANDLE, 0, 1), (0x4000, HANDLE, 0, 2)])
        trace.end()
        answer = result("heap", "types", self.write("a", trace.build()))
        self.assertEqual({row["type"]: row["retained_bytes"] for row in answer["rows"]},
                         {"First": 20, "Second": 10, "Innocent": 10, "Big": 1000})
        self.assertRegex(notes(answer, "lost_events"), "lower bounds.*unreliable")

    def test_native_types_go_by_their_offsets(self):
        trace = ClrTrace()
        trace.snapshot(*leaves("Leaf", 2))
        trace.event(15, struct.pack("<IHQQIIBHI", 1, 0, 0x100, 0x550000, 0x38BF98, 0x10, 0, 0, 0))
        answer = result("heap", "types", self.write("a", trace.writer.build()))
        self.assertEqual(answer["rows"][0]["type"], "TypeID(0x38bf98)")
        self.assertIn("ahead of time", notes(answer, "unresolved"))
        self.assertNotIn("lost", notes(answer, "unresolved"))

    def test_a_snapshot_without_its_end_or_its_types(self):
        trace = ClrTrace()
        trace.start()
        trace.nodes(leaves("Leaf", 2)[0])
        answer = result("heap", "types", self.write("a", trace.writer.build()))
        self.assertEqual(answer["rows"][0]["type"], "TypeID(0x100)")
        self.assertIn("lower bounds", notes(answer, "truncated"))
        self.assertIn("no names", notes(answer, "unresolved"))


ROOT, EXTERNAL = 0x2, 0x8
STRINGS = ["Window", "FunctionObject", "ScopeObject", "HTMLDivElement", "handler", "onTick", "id",
           "menu", "ArrayObject"]


class JavaScript(Scenario):
    def dump(self, etl, time_ms, pid, window_size=100, totals=None, has_end=True):
        """Every queue is cut into events at places that have nothing to do with the nodes."""
        base = 0x7F00000000 * (etl.pointer_size == 8)
        nodes = [(0x10, window_size, 0, ROOT, 0, 4), (0x20, 20, 1, 0, 2, 0), (0x30, 30, 2, 0, 0, 1),
                 (0x40, 40, 3, EXTERNAL, 1, 1), (0x40, 40, 3, EXTERNAL, 0, 1),
                 (0x50, 50, 8, 0, 0, 0), (0x60, 60, -1, 0, 0, 0)]
        edges = [(3, 3, 4, base + 0x20), (4, 4, 7, base + 0x40), (3, 0, 6, 0), (3, 2, 6, 7),
                 (2, 3, 0, base + 0x50), (6, 2, 6, 7), (3, 3, 6, base + 0x60)]
        attributes = [(7, 5), (5, 0x30), (8, 5)]

        def event(event_id, payload):
            etl.event(ZERO + time_ms * MS, "7f8e35ca-68e8-41b9-86fe-d6adc5b327e7", event_id,
                      payload, pid, 1)

        def bulk(event_id, items):
            for index, part in enumerate((items[:2], items[2:])):
                event(event_id, struct.pack("<II", index, len(part)) + b"".join(part))

        def pack(layout, *values):
            return struct.pack("<" + layout.replace("P", "IQ"[etl.pointer_size == 8]), *values)

        event(1, b"\0" * 28)
        bulk(5, [pack("BBIP", *edge) for edge in edges])
        bulk(3, [pack("PIPiIHI", 1, size, base + at, *rest) for at, size, *rest in nodes])
        bulk(4, [pack("HP", *attribute) for attribute in attributes])
        bulk(7, [pack("d", 1.5)])
        bulk(6, [wstr(text) for text in STRINGS])
        if has_end:
            event(2, pack("6I", *(totals or (0, 7, 7, 3, 1, 9))))

    def test_graph(self):
        for pointer_size in (4, 8):
            etl = Etl(pointer_size)
            self.dump(etl, 1, 7)
            path = self.write("a.etl", etl.build())
            answer = result("heap", "dominators", path)
            self.assertEqual(list(zip(outline(answer["rows"]), map(amounts, answer["rows"]))), [
                ("[JS roots]", (0, 0, 245)), (" Window", (1, 100, 245)),
                ("  FunctionObject onTick via handler", (1, 20, 100)),
                ("   ScopeObject via (scope)", (1, 30, 80)),
                ("    ArrayObject via (internal)", (1, 50, 50)),
                ("  HTMLDivElement via [7]", (1, 45, 45)),
                ("(unreachable)", (0, 0, 60)), (" (unnamed)", (1, 60, 60))])
            self.assertEqual(answer["notes"], [])
            self.assertEqual(rows("heap", "objects", path, "-t", "Div")[0]["value"], "id:menu")

    def test_the_first_dump_at_or_after_the_start(self):
        etl = Etl()
        for time_ms, pid in ((10, 7), (20, 8), (30, 7)):
            self.dump(etl, time_ms, pid, window_size=time_ms)
        path = self.write("a.etl", etl.build())
        for size, options in ((10, ()), (20, ("--start", 20)), (30, ("--start", 11, "-p", 7))):
            self.assertEqual(by_type("heap", "types", path, *options)["Window"]["bytes"], size)

    def test_closing_totals_are_checked(self):
        cases = (("lost_events", "7 of 9 edges", dict(totals=(0, 7, 9, 3, 1, 9))),
                 ("lost_events", "1 of 2 numbers", dict(totals=(0, 7, 7, 3, 2, 9))),
                 ("lost_events", "error 0x5", dict(totals=(5, 7, 7, 3, 1, 9))),
                 ("truncated", "closing event", dict(has_end=False)))
        for kind, cause, options in cases:
            etl = Etl()
            self.dump(etl, 1, 7, **options)
            answer = result("heap", "types", self.write("a.etl", etl.build()))
            self.assertRegex(notes(answer, kind), cause + ".*lower bounds")
