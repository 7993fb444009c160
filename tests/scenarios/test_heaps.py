"""The heap commands, on snapshots of a program whose objects are known, and on made-up heaps."""
from support.cli import FIXTURES, Scenario, notes, result, rows, strata
from support.heap_writers import amounts, by_type, compact, gcdump, outline, v8_snapshot

RECORDED = FIXTURES / "recorded"
KINDS = ("gcdump", "nettrace")


class KnownProgram(Scenario):
    def test_totals_and_retained_sizes(self):
        cases = (("before", 2590, 1209682, 10, 20, 300), ("after", 6917, 1991992, 510, 15, 0))
        for when, objects, size, views, keys, jobs in cases:
            for kind in KINDS:
                with self.subTest(when=when, kind=kind):
                    types = by_type("heap", "types", RECORDED / f"heap-{when}.{kind}")
                    self.assertEqual(sum(row["count"] for row in types.values()), objects)
                    self.assertEqual(sum(row["bytes"] for row in types.values()), size)
                    own = {name[9:]: amounts(row) for name, row in types.items()
                           if name.startswith("HeapDemo.")}
                    self.assertEqual(own["LeakedView"], (views, views * 24, views * 1048))
                    self.assertEqual(own["Customer"], (1000, 32000, 56000))
                    self.assertEqual(own["Address"], (1000, 24000, 24000))
                    self.assertEqual(own["RingNode"], (5, 120, 120))
                    self.assertEqual(own["SharedBlob"], (1, 24, 50048))
                    self.assertEqual((own["OwnerA"], own["OwnerB"]), ((1, 24, 24),) * 2)
                    self.assertEqual(own["BigHolder"], (1, 24, 1000048))
                    self.assertEqual(own["WeakValue"][0], keys)
                    self.assertEqual(own["WeakKey"][2], keys * (472 if kind == "nettrace" else 24))
                    self.assertEqual(own.get("TempJob", [0])[0], jobs)
                    self.assertNotIn("DeadNode", own)
                    customers = types["System.Collections.Generic.List<HeapDemo.Customer>"]
                    self.assertEqual(customers["retained_bytes"], 64056)

    def test_both_formats_agree_except_on_weak_keys(self):
        for when in ("before", "after"):
            dump, trace = (by_type("heap", "types", RECORDED / f"heap-{when}.{kind}")
                           for kind in KINDS)
            self.assertEqual(dump.keys(), trace.keys())
            self.assertEqual({name for name in dump if dump[name] != trace[name]},
                             {"HeapDemo.WeakKey", "HeapDemo.WeakKey[]"})
        self.assertIn("ConditionalWeakTable",
                      notes(result("heap", "types", RECORDED / "heap-after.gcdump"), "info"))

    def test_info_counts_objects_and_not_roots(self):
        for kind in KINDS:
            self.assertIn("heap of 6917 objects",
                          strata("info", RECORDED / f"heap-after.{kind}").stdout)

    def test_paths(self):
        for kind, root in zip(KINDS, ("System.Action.Changed", "Changed")):
            table = rows("heap", "paths", RECORDED / f"heap-after.{kind}", "--type", "leakedview")
            self.assertEqual([row["type"] for row in table],
                             ["HeapDemo.LeakedView", "System.Action", "System.Object[]",
                              "System.Action", f"[static var {root}]", "[static vars]"])
            self.assertEqual({amounts(row) for row in table}, {(510, 510 * 24, 510 * 1048)})
        table = rows("heap", "paths", RECORDED / "heap-after.nettrace", "-t", "WeakValue")
        self.assertEqual(outline(table)[1], " HeapDemo.WeakKey via (weak table value)")

    def test_diff_names_what_holds_the_growth(self):
        for kind in KINDS:
            types = by_type("heap", "diff", *(RECORDED / f"heap-{when}.{kind}"
                                              for when in ("before", "after")))
            changes = {"HeapDemo.LeakedView": 500, "System.Action": 500, "HeapDemo.TempJob": -300,
                       "HeapDemo.WeakKey": -5, "HeapDemo.WeakValue": -5, "HeapDemo.Customer": 0}
            self.assertEqual({name: types[name]["delta_count"] for name in changes}, changes)
            self.assertEqual(next(iter(types)), "System.Byte[]")
            self.assertRegex(types["System.Byte[]"]["path"], r"Changed\] > System.Action > "
                             r"System.Object\[\] > System.Action > HeapDemo.LeakedView > ")

    def test_one_object_in_both_directions(self):
        dump = RECORDED / "heap-after.gcdump"
        blob, = rows("heap", "objects", dump, "--type", "SharedBlob")
        table = rows("heap", "object", blob["address"], dump)
        self.assertEqual([(row["direction"], row["type"]) for row in table],
                         [("self", "HeapDemo.SharedBlob"), ("dominator", "[.NET Roots]"),
                          ("in", "HeapDemo.OwnerA"), ("in", "HeapDemo.OwnerB"),
                          ("out", "System.Byte[]")])
        inside = f"{int(blob['address'], 16) + 8:X}"
        self.assertEqual(rows("heap", "object", dump, inside), table)
        self.assertEqual(rows("heap", "paths", dump, "--object", blob["address"])[0]["count"], 1)
        self.assertIn("no object is at", strata("heap", "object", "0x8", dump, status=2).stderr)

    def test_retained_is_a_metric(self):
        before, after = RECORDED / "heap-before.nettrace", RECORDED / "heap-after.nettrace"
        top = {row["name"]: (row["exclusive"], row["inclusive"])
               for row in rows("top", after, "--metric", "retained")}
        for name, row in by_type("heap", "types", after).items():
            self.assertEqual(top[name], (row["bytes"], row["retained_bytes"]), name)
        self.assertEqual(sum(row["exclusive"] for row in rows("tree", after)), 1991992)
        grown = {row["name"]: row["delta_inclusive"] for row in rows("diff", before, after)}
        self.assertEqual(grown["HeapDemo.LeakedView"], 500 * 1048)
        self.assertIn("HeapDemo.BigHolder", strata("flame", RECORDED / "heap-after.gcdump").stdout)

    def test_objects_by_when_they_were_allocated(self):
        log = FIXTURES / "logs/clr-after.log"
        types = by_type("heap", "types", log, "--allocated-after", "loaded",
                        "--allocated-until", 21)
        self.assertEqual({name: row["bytes"] for name, row in types.items()},
                         {"Shop.Node": 120, "System.String": 60})
        entry = rows("heap", "paths", log, "--type", "Entry")[0]
        self.assertTrue(entry["allocated_at"].endswith("Shop.Cache.Warm()"))

    def test_a_scope_that_cannot_apply_is_noted(self):
        answer = result("heap", "types", RECORDED / "heap-after.gcdump", "-p", "app", "--thread", 1,
                        "--start", 5)
        self.assertEqual(notes(answer, "info").count("has no effect"), 3)

    def test_a_partial_name_is_noted(self):
        dump = RECORDED / "heap-after.nettrace"
        self.assertIn("No type is called 'Leaked'",
                      notes(result("heap", "paths", dump, "--type", "Leaked"), "info"))
        self.assertEqual(result("heap", "paths", dump, "--type", "LeakedView")["notes"], [])

    def test_a_heap_against_itself(self):
        done = strata("heap", "diff", *[RECORDED / "heap-after.nettrace"] * 2)
        self.assertIn("No type has changed", done.stderr)
        self.assertNotIn("System.String", done.stdout)

    def test_mistakes_are_explained(self):
        dump = RECORDED / "heap-after.gcdump"
        cases = {"--type NAME or --object": ("paths", dump),
                 "no type is called": ("paths", dump, "--type", "Nothing"),
                 "the file holds 1": ("types", dump, "--snapshot", "2"),
                 "strata snapshot": ("types", RECORDED / "cpu.nettrace"),
                 "when its objects were allocated": ("types", dump, "--new"),
                 "two heap snapshots": ("diff", dump)}
        for message, words in cases.items():
            self.assertIn(message, strata("heap", *words, status=2).stderr)


class Shapes(Scenario):
    def chain(self, names, length):
        nodes = [("[.NET Roots]", 0, [1]), ("Head", 8, [2])]
        nodes += [(names(i), 10, [i + 3]) for i in range(length)] + [("Tail", 1, [])]
        return self.write("chain.gcdump", gcdump(nodes))

    def test_a_list_is_one_step(self):
        dump = self.chain(lambda i: "Node", 5000)
        table = rows("heap", "paths", dump, "--type", "Tail")
        self.assertEqual([(row["type"], row["repeats"]) for row in table],
                         [("Tail", None), ("Node", "up to 5000 times"), ("Head", None),
                          ("[.NET Roots]", None)])
        self.assertEqual([(row["type"], *amounts(row)) for row in rows("heap", "dominators", dump)],
                         [("Head", 1, 8, 50009), ("Node", 5000, 50000, 50001), ("Tail", 1, 1, 1)])

    def test_alternating_types_fold(self):
        dump = self.chain(lambda i: "ABC"[i % 3], 3000)
        table = rows("heap", "paths", dump, "--type", "Tail")
        self.assertEqual([row["type"] for row in table][:5], ["Tail", "C", "B", "A", "Head"])
        self.assertEqual(table[1]["repeats"], "up to 1000 times, with the next 2 steps")
        answer = result("top", dump)
        self.assertIn("flattened", notes(answer, "info"))
        self.assertEqual({row["name"]: (row["exclusive"], row["inclusive"])
                          for row in answer["rows"]},
                         {name: (row["bytes"], row["retained_bytes"])
                          for name, row in by_type("heap", "types", dump).items()})

    def test_a_long_path_keeps_both_ends(self):
        dump = self.chain("T{}".format, 500)
        names = [row["type"] for row in rows("heap", "paths", dump, "-t", "Tail")]
        self.assertEqual(names[:2] + names[33:35] + names[-3:],
                         ["Tail", "T499", "(more steps)", "T6", "T0", "Head", "[.NET Roots]"])

    def test_unreachable_objects_are_apart(self):
        dump = self.write("a.gcdump", gcdump([
            ("[.NET Roots]", 0, [1]), ("Kept", 8, [2]), ("Shared", 16, []), ("Lost", 32, [2, 4]),
            ("Shared", 64, [])]))
        table = rows("heap", "dominators", dump)
        self.assertEqual(outline(table), ["Kept", " Shared", "(unreachable)", " Shared", " Lost"])
        self.assertEqual([row["retained_bytes"] for row in table], [24, 16, 96, 64, 32])
        self.assertEqual(outline(rows("heap", "dominators", dump, "--under", table[2]["id"],
                                      "--sort", "type")), ["(unreachable)", " Lost", " Shared"])
        self.assertEqual(by_type("heap", "types", dump)["Shared"]["unreachable_bytes"], 64)
        self.assertEqual(outline(rows("heap", "paths", dump, "-t", "Shared")),
                         ["Shared", " (unreachable)", " Kept", "  [.NET Roots]"])

    def caches(self, name, steady, growing):
        def keys(first, count):
            return [("property", f"key{i}", first + i) for i in range(count)]
        nodes = [("synthetic", "", 0, [("property", "steady", 1), ("property", "growing", 2)]),
                 ("object", "Cache", 8, keys(3, steady)),
                 ("object", "Cache", 8, keys(3 + steady, growing))]
        return self.write(name, compact(v8_snapshot(
            nodes + [("object", "Entry", 100, [])] * (steady + growing))))

    def test_a_dictionary_is_one_path(self):
        table = rows("heap", "paths", self.caches("a", 50, 30), "--type", "Entry")
        self.assertEqual(list(zip(outline(table), (row["count"] for row in table))),
                         [("Entry", 80), (" Cache via (various)", 80), ("  (root) via steady", 50),
                          ("  (root) via growing", 30)])

    def test_paths_sort_their_siblings(self):
        table = rows("heap", "paths", self.caches("a", 50, 30), "-t", "Entry", "--sort", "count",
                     "--reverse")
        self.assertEqual([(row["depth"], row["count"]) for row in table],
                         [(0, 80), (1, 80), (2, 30), (2, 50)])

    def test_diff_gives_the_path_that_grew_and_not_the_heaviest(self):
        grown = rows("heap", "diff", self.caches("a", 50, 3), self.caches("b", 50, 30))[0]
        self.assertEqual(grown["delta_bytes"], 2700)
        self.assertTrue(grown["path"].startswith("(root).growing > Cache"), grown["path"])
