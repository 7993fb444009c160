"""CLRProfiler logs: the figures of the fixtures, old forms, damage, and random programs."""
import csv
import io
from collections import Counter

from support import cli
from support.log_cases import LOGS, SCALE, facts, numbered, outline, short, table
from support.random_logs import ClrProgram, by_function

BEFORE, AFTER = LOGS / "clr-before.log", LOGS / "clr-after.log"
HEAD = """f 0 NATIVE FUNCTION ( UNKNOWN ARGUMENTS ) 0 0
m 0 M.dll 0x1000 0
f 1 C::A void () 0x10 5 0 0
f 2 C::B void () 0x20 7 0 0
t 1 0 T
n 1 0 1
n 2 4 1 2
n 3 9 1 24 2
"""


def memory(report, *arguments, key="type"):
    return table(cli.rows("memory", report, *arguments), "bytes", "objects", key=key)


def steps(path, *arguments):
    return cli.rows("tree", path, "--order", "execution", "--threads", *arguments)


class Fixtures(cli.Scenario):
    def test_summaries(self):
        keys = ("allocated_bytes", "allocated_objects", "relocated_bytes", "live_bytes",
                "live_objects", "gen0_mean_bytes")
        both = {"gen0_collections": 1, "gen1_collections": 1, "gen2_collections": 1,
                "induced_collections": 1, "heap_dumps": 1, "handles_created": 2,
                "handles_destroyed": 1, "handles_surviving": 1, "comments": 3}
        for path, values in [(BEFORE, (1476, 10, 172, 232, 7, 1448)),
                             (AFTER, (956, 12, 220, 680, 10, 928))]:
            summary = facts("memory", "summary", path)
            self.assertEqual({key: summary[key] for key in (*keys, *both)},
                             {**dict(zip(keys, values)), **both})

    def test_threads(self):
        for path, expected in (BEFORE, [(1196, 6), (280, 5)]), (AFTER, [(876, 9), (80, 4)]):
            self.assertEqual([(row["inclusive"], row["calls_made"]) for row in steps(path)
                              if not row["depth"]], expected)

    def test_functions_compared(self):
        columns = [side + name for name in ("inclusive", "exclusive", "calls", "calls_made")
                   for side in ("old_", "new_")]
        rows = cli.rows("diff", BEFORE, AFTER, "--sort", "delta_inclusive")
        self.assertEqual(table(rows, *columns), {
            "Warm": (0, 400, 0, 400, 0, 1, 0, 0), "Parse": (72, 120, 72, 120, 3, 5, 2, 4),
            "Even": (80, 80, 60, 60, 2, 2, 2, 2), "Odd": (80, 80, 20, 20, 1, 1, 1, 1),
            "NATIVE FUNCTION": (0, 0, 0, 0, 1, 1, 0, 0), "Write": (200, 0, 200, 0, 1, 0, 0, 0),
            "Run": (280, 80, 0, 0, 1, 1, 4, 3), "Main": (1196, 876, 60, 60, 1, 1, 5, 8),
            "Load": (1064, 296, 1064, 296, 1, 1, 1, 1)})
        self.assertEqual(table(rows, "delta_inclusive", "old_children", "delta_children",
                               "delta_calls_made")["Main"], (-320, 1136, -320, 3))

    def test_types_compared(self):
        rows = [row for row in cli.rows("diff", BEFORE, AFTER, "--by", "type")
                if row["old_exclusive"] or row["new_exclusive"]]
        self.assertEqual(
            table(rows, "old_exclusive", "new_exclusive", "old_calls", "new_calls"),
            {"Shop.Entry": (0, 400, 0, 1), "Shop.Node": (72, 120, 3, 5),
             "Shop.Node []": (32, 32, 1, 1),
             "System.String": (148, 148, 4, 4), "System.Char []": (200, 0, 1, 0),
             "System.Byte []": (1024, 256, 1, 1)})

    def test_the_difference_tree_has_every_thread_and_edges_have_bytes(self):
        rows = outline(cli.rows("diff", BEFORE, AFTER, "--tree", "--changed"), "delta_inclusive")
        self.assertEqual([row for row in rows if not row[0]], [(0, "Main", -320), (0, "Run", -200)])
        self.assertNotIn("Even", [row[1] for row in rows])
        rows = outline(cli.rows("diff", BEFORE, AFTER, "--callees", "Main"), "delta_inclusive")
        self.assertIn((1, "Load", -768), rows)
        rows = outline(cli.rows("diff", BEFORE, AFTER, "--callers", "Shop.Node []"),
                       "new_inclusive")
        self.assertIn((1, "Main", 32), rows)

    def test_a_log_equals_itself(self):
        self.assertEqual(cli.rows("diff", BEFORE, BEFORE, "--changed"), [])

    def test_the_order_of_execution(self):
        self.assertEqual(outline(steps(BEFORE, "--thread", 4100), "inclusive", "first_call")[1:], [
            (1, "Main", 1196, True), (2, "(load mscorlib)", 0, False), (2, "(load Shop)", 0, False),
            (2, "Shop.Node []", 32, False), (2, "Load", 1064, True),
            (3, "(load System.Xml)", 0, False), (3, "System.Byte []", 1024, False),
            (3, "NATIVE FUNCTION", 0, True), (3, "System.String", 40, False),
            (2, "Parse", 72, True), (3, "Shop.Node", 24, False), (3, "Parse", 48, False),
            (4, "Shop.Node", 24, False), (4, "Parse", 24, False), (5, "Shop.Node", 24, False),
            (2, "System.String", 28, False)])

    def test_counters_of_the_tree(self):
        rows = steps(BEFORE, "--hide", "allocations,assemblies")
        counters = outline(rows, "calls_made", "direct_calls", "inclusive_objects",
                           "exclusive_objects",
                           "inclusive_unmanaged_calls", "inclusive_assemblies",
                           "exclusive_assemblies", "inclusive_new_functions")
        self.assertEqual(counters[1:3], [(1, "Main", 5, 2, 7, 2, 1, 3, 2, 4),
                                         (2, "Load", 1, 1, 2, 2, 1, 1, 1, 2)])

    def test_the_highlight_is_apart_from_the_sort(self):
        for options, marked in ([], "Parse"), (["--lowest"], "Load"):
            rows = steps(BEFORE, "--thread", 4100, "--hide", "allocations,assemblies", "--sort",
                         "inclusive", "--highlight", "inclusive_objects", *options)
            self.assertEqual([row[1:] for row in outline(rows, "highlight") if row[0] == 2],
                             [("Load", marked == "Load"), ("Parse", marked == "Parse")])

    def test_filters_take_types_and_functions_that_recur(self):
        self.assertEqual(table(cli.rows("top", BEFORE, "--include", "Rule.Even"),
                               "inclusive")["Even"], 80)
        self.assertEqual(table(cli.rows("top", BEFORE, "--include", "System.Char"), "inclusive"),
                         {"Run": 200, "Write": 200})
        self.assertEqual(table(cli.rows("top", BEFORE, "--exclude", "System.Byte"),
                               "inclusive")["Load"], 40)
        rows = cli.rows("top", BEFORE, "--include", "Shop.Parser::Parse")
        self.assertEqual(table(rows, "inclusive", "calls")["Parse"], (72, 3))

    def test_comments_are_markers(self):
        self.assertEqual([(row["fields"]["Text"], row["time_ms"])
                          for row in cli.rows("events", BEFORE)
                          if row["event"] == "Comment"],
                         [("loaded", 11), ("parsed", 21), ("done", 40)])
        summary = facts("memory", "summary", BEFORE, "--after", "loaded", "--until", "parsed")
        self.assertEqual((summary["allocated_bytes"], summary["allocated_objects"]), (352, 6))
        for moment, live in ("parsed", (1448, 9)), ("done", (232, 7)), (21, (1448, 9)):
            (row,) = cli.rows("memory", "survivors", BEFORE, "--at", moment, "--by", "total")
            self.assertEqual((row["bytes"], row["objects"]), live)
        self.assertIn("neither a time",
                      cli.strata("memory", "survivors", BEFORE, "--at", "soon", status=2).stderr)

    def test_reports(self):
        self.assertEqual(memory("relocations", BEFORE),
                         {"System.String": (100, 2), "Shop.Node": (72, 3)})
        self.assertEqual(memory("survivors", BEFORE, "--after", "loaded", "--until", "parsed",
                                "--at",
                                "done", "--by", "function", key="function"),
                         {"Parse": (72, 3), "Even": (60, 1)})
        self.assertEqual(table(cli.rows("memory", "growth", BEFORE, "--after", "parsed"),
                               "delta_bytes",
                               key="type"),
                         {"System.String": 8, "Shop.Node": 0, "Shop.Node []": 0,
                          "System.Char []": -200, "System.Byte []": -1024})

    def test_a_thread_that_is_not_there_is_no_zero(self):
        self.assertIn("no thread",
                      cli.strata("memory", "summary", BEFORE, "--thread", 5, status=2).stderr)
        self.assertEqual(memory("survivors", BEFORE, "--thread", 4200), {"System.String": (60, 1)})

    def test_histograms(self):
        def buckets(*arguments):
            return [tuple(row.values())[:-1] for row in cli.rows("memory", *arguments, BEFORE)]

        self.assertEqual(buckets("sizes"), [(16, 31, 5, 120), (32, 63, 3, 132), (128, 255, 1, 200),
                                            (1024, 2047, 1, 1024)])
        self.assertEqual(buckets("sizes", "--objects", "relocated", "--by", "type", "--min-size",
                                 41),
                         [(32, 63, "System.String", 1, 60)])
        self.assertEqual(buckets("ages"), [(1, 1, 1, 28), (16, 31, 6, 204)])
        self.assertEqual(buckets("addresses", "--step", 128),
                         [("0x1d41000", "0x1d4107f", 5, 144), ("0x1d41080", "0x1d410ff", 2, 88)])

    def test_the_other_graphs(self):
        def exclusive(metric, *options):
            rows = cli.rows("top", BEFORE, "--metric", metric, *options)
            return {name: value for name, value in table(rows, "exclusive").items() if value}

        self.assertEqual(exclusive("live"), {"Main": 60, "Parse": 72, "Even": 60, "Load": 40})
        self.assertEqual(exclusive("relocated"), {"Parse": 72, "Even": 60, "Load": 40})
        self.assertEqual(exclusive("handles"), {"Main": 2})
        self.assertEqual(exclusive("assemblies"), {"Main": 2, "Load": 1})
        self.assertEqual(exclusive("code", "--by", "module"), {"Shop": 896})

    def test_dumps(self):
        for path, handle_bytes in (BEFORE, 144), (AFTER, 592):
            rows = cli.rows("heap", "dominators", path)
            self.assertEqual([row["retained_bytes"] for row in rows
                              if row["depth"] == rows[0]["depth"]],
                             [handle_bytes, 60])
        self.assertEqual(table(cli.rows("heap", "types", BEFORE), "bytes", "count", key="type"),
                         {"System.String": (100, 2), "Shop.Node": (72, 3), "Shop.Node []": (32, 1)})
        rows = cli.rows("heap", "objects", BEFORE, "--type", "System.String")
        self.assertEqual({row["bytes"]: [short(name) for name in row["allocated_at"].split(";")]
                          for row in rows},
                         {60: ["Run", "Even", "Odd", "Even"], 40: ["Main", "Load"]})


class Oddities(cli.Scenario):
    def log(self, text, name="a.log"):
        return self.write(name, HEAD + text)

    def test_as_saved_on_windows(self):
        text = BEFORE.read_text().replace("\n", "\r\n")
        respelled = text.replace("\nc ", "\n\r\nC  ").replace(" 4100 ", " 0x1004 ")
        for contents in text.encode("utf-16"), respelled:
            path = self.write("saved.log", contents)
            self.assertEqual(cli.result("top", path), cli.result("top", BEFORE))
            self.assertEqual(cli.rows("memory", "summary", path),
                             cli.rows("memory", "summary", BEFORE))

    def test_an_allocation_without_frames_is_charged_to_no_function(self):
        path = self.log("n 4 1 1 2\n! 1 0x10 4\nc 1 2\n")
        self.assertEqual(table(cli.rows("top", path), "exclusive"),
                         {"(no stack)": 2, "A": 0, "B": 0})

    def test_ids_that_share_a_name_are_added_up(self):
        path = self.log("f 3 C::A void () 0x30 5 0 0\nt 2 0 T\nn 4 0 3\nn 5 5 2 8 4\n"
                        "c 1 1\nc 1 4\n! 1 0x10 3\n! 1 0x30 5\n")
        self.assertEqual(table(cli.rows("diff", BEFORE, path), "new_calls")["A"], 2)
        self.assertEqual(table(cli.rows("diff", BEFORE, path, "--by", "type"), "new_exclusive",
                               "new_calls")["T"], (32, 2))

    def test_a_change_in_calls_alone_is_shown(self):
        old, new = self.log("c 1 1\n! 1 0x10 3\n"), self.log("c 1 1\nc 1 1\n! 1 0x10 3\n", "b.log")
        for options in [], ["--tree"]:
            self.assertEqual(table(cli.rows("diff", old, new, "--changed", *options),
                                   "delta_calls"), {"A": 1})
            self.assertIn("C.A()", cli.strata("diff", old, new, *options).stdout)

    def test_names(self):
        path = self.log(r"""
f 3 D<K, V>::Gr\u00f6\u00dfe\ \ud83d\ude00 static int32 (int32 K) 0x30 5 0 0
f 4 Cut<A,B<C::M void (int32 Str 0x40 5 0 0
f 5 N::op_Explicit static int32 (N) 0x50 5 0 0
f 6 N::op_Explicit static int64 (N) 0x60 5 0 0
t 2 Dictionary<K, "V">
n 4 1 2 8 3 4 5 6
! 1 0x10 4
""")
        self.assertEqual([row["name"] for row in cli.rows("tree", path)],
                         ["M!D<K, V>.Größe 😀(int32 K)", "M!Cut<A,B<C.M(int32 Str",
                          "M!N.op_Explicit(N):int32", "M!N.op_Explicit(N):int64",
                          'Dictionary<K, "V">'])
        text = cli.strata("memory", "survivors", path, "--format", "csv").stdout
        self.assertEqual(next(csv.DictReader(io.StringIO(text)))["type"], 'Dictionary<K, "V">')

    def test_letters_below_256_are_single_bytes(self):
        text = HEAD + ("m 1 C:\\Bücher\\Süß.dll 0x2000 0\nf 3 C::Größe void () 0x30 5 1 0\n"
                       "t 2 0 Café\nn 4 1 2 8 3\n! 1 0x10 3\nz öffnen\ny 1 0x1 Süß\n! 1 0x30 4\n")
        for encoding in "latin-1", "utf-8":
            path = self.write("a.log", text.encode(encoding))
            self.assertEqual([row["name"] for row in cli.rows("tree", path, "--after", "öffnen")],
                             ["Süß!C.Größe()", "Café"])
            self.assertEqual(cli.rows("tree", path, "-m", "assemblies")[-1]["name"], "Süß")

    def test_what_the_profiler_writes_on_rare_days(self):
        path = self.log("m 1  0x00000000 0\nf 3 C::D void () 0x30 5 1 0\n"
                        "f 3 C::D void () 0x40 5 1 0\nn 4 1 1 -1294967296 3\n! 1 0x10 4\n")
        self.assertEqual([(row["name"], row["inclusive"])
                          for row in cli.rows("tree", path, "--strict")],
                         [("C.D()", 3_000_000_000), ("T", 3_000_000_000)])

    def test_a_dumped_object_of_another_type_was_not_allocated_there(self):
        path = self.log("t 2 0 U\n! 1 0x10 3\n! 1 0x30 3\nr 0x10 0x30\no 0x10 1 24\no 0x30 2 24\n")
        self.assertIn("C.B()", cli.rows("heap", "object", path, "0x10")[0]["allocated_at"])
        self.assertIsNone(cli.rows("heap", "object", path, "0x30")[0]["allocated_at"])

    def test_calls_are_inferred_where_none_are_logged(self):
        path = self.log("n 4 5 1 8 1\n! 1 0x10 3\n! 1 0x30 3\n! 1 0x50 4\n! 1 0x60 3\n")
        self.assertEqual(outline(steps(path))[1:],
                         [(1, "A"), (2, "B"), (3, "T"), (3, "T"), (2, "T"),
                         (2, "B"), (3, "T")])
        self.assertIn("no calls", cli.notes(cli.result("top", path), "not_recorded"))

    def test_faults_cost_their_own_line(self):
        path = self.log("q 1 2\nc 1 99\n! 1 0x10 3 4\nn 4 8 98 7\nc 1 4\n! 1 0x10 3\n"
                        + "c 1 1\n" * 20 + "n 1 0 2\nx")
        answer = cli.result("top", path)
        self.assertEqual(table(answer["rows"], "inclusive", "calls"),
                         {"A": (24, 20), "B": (24, 0), "(unknown frame)": (0, 0),
                          "(function 7)": (0, 1)})
        for words in ("unknown kind, at line 9:", "unknown stack id, at line 10:",
                      "cannot be read, at line 11:", "unknown frames, at line 12:",
                      "defined again, at line 35:", "ends inside a record, at line 36:"):
            self.assertIn(words, cli.notes(answer, "truncated"))
        self.assertIn("never defined, at line 12", cli.notes(answer, "unresolved"))
        cli.strata("top", path, "--strict", status=3)

    def test_lines_are_counted_through_a_log_that_is_read_in_parts(self):
        path = self.log("c 1 1\n\n! 1 0x10 3\n" * 100000 + "c 1 77\nn 9 x\n" + "c 1 1\n" * 20 + "c")
        for jobs in 1, 3:
            answer = cli.result("top", path, "-j", jobs)
            self.assertEqual(table(answer["rows"], "inclusive", "calls")["A"], (2400000, 100020))
            for words in "stack id, at line 300009:", "read, at line 300010:", "at line 300031:":
                self.assertIn(words, cli.notes(answer, "truncated"))

    def test_every_cut_gives_what_came_before(self):
        text, last = BEFORE.read_bytes(), 0
        for size in range(500, len(text), 61):
            path = self.write("cut.log", text[:size])
            total = facts("memory", "summary", path)["allocated_bytes"]
            self.assertTrue(last <= total <= 1476)
            last = total
        self.assertEqual(last, 1476 if size > text.rindex(b"i 40") else 1448)

    def test_a_cut_collection_frees_nothing(self):
        text = BEFORE.read_text()
        answer = cli.result("heap", "types",
                            self.write("cut.log", text[:text.index("o 0x1d41060")]))
        self.assertIn("ends during the heap dump", cli.notes(answer, "truncated"))
        path = self.write("cut.log", text[:text.index("u 0x01D41420")])
        answer = cli.result("memory", "survivors", path, "--by", "total")
        self.assertEqual(answer["rows"][0]["bytes"], 1448)
        self.assertIn("never ends, at line 72", cli.notes(answer, "truncated"))

    def test_large_ids_late_times_and_tiny_objects_stay_alive(self):
        path = self.log("n 5000000000 9 1 4 2\ni 4000000000\n! 1 0xFFFF800000000010 5000000000\n"
                        "b 1 0 0 0xFFFF800000000000 99 99 0\nv 0xFFFF800000000010 4\nb 0 0 0\n"
                        "i 4000000100\n")
        (row,) = cli.rows("memory", "ages", path, "--by", "function")
        self.assertEqual((row["min_age_ms"], short(row["function"]), row["bytes"]), (64, "B", 4))

    def test_finalizers(self):
        path = self.log("t 2 1 F\nn 4 5 2 16 1\n! 1 0x10 4\n! 1 0x20 4\n! 1 0x30 3\nb 1 0 0\n"
                        "l 1 0x10\nu 0x10 0x100 32\nl 0 0x110\nl 0 0x999\nb 0 0 0\n")
        answer = cli.result("memory", "finalizers", path)
        self.assertEqual(table(answer["rows"], "objects", "critical_objects", "bytes", key="type"),
                         {"F": (2, 1, 32)})
        self.assertIn("1 of the objects", cli.notes(answer, "unresolved"))
        self.assertEqual(table(cli.rows("top", path, "-m", "critical-finalized"), "exclusive"),
                         {"A": 16})
        self.assertEqual(cli.rows("memory", "sizes", path, "--finalizable")[0]["bytes"], 32)

    def test_the_old_forms(self):
        path = self.log("t 2 Old\ns 10 2 40 1 2\ns 11 1\nc 1 11\na 0x100 10\na 0x128 10\n"
                        "u 0x128 0x100 40\ng 1 0 0\nr 0x100 0\no 0x100 2 40\na 0x128 10\n")
        self.assertEqual(table(cli.rows("top", path), "inclusive", "calls"),
                         {"A": (120, 1), "B": (120, 0)})
        summary = facts("memory", "summary", path)
        self.assertEqual([summary[key]
                          for key in ("live_bytes", "relocated_bytes", "gen0_collections",
                          "induced_collections")], [80, 40, 1, None])
        self.assertEqual(table(cli.rows("heap", "types", path), "retained_bytes", key="type"),
                         {"Old": 40})

    def test_what_is_new_since_the_dump_before(self):
        dump = "e 0x10 3 0 0x1\no 0x10 1 24 0x30\n"
        path = self.log(f"! 1 0x10 3\ni 5\n{dump}i 6\n! 1 0x30 3\ni 9\n{dump}o 0x30 1 24\n")
        rows = cli.rows("heap", "objects", path, "--snapshot", 2, "--new")
        self.assertEqual([row["address"] for row in rows], ["0x30"])


class RandomPrograms(cli.Scenario):
    def check(self, program, arguments, is_wanted):
        size, calls, callers = Counter(), Counter(), Counter()
        for step, thread, stack, _, amount in program.allocations:
            size[stack] += amount * is_wanted(step, thread)
        for step, thread, stack in program.calls:
            calls[stack] += is_wanted(step, thread)
            callers[stack[:-1]] += is_wanted(step, thread)
        answer = cli.result("top", *arguments)
        self.assertEqual(answer["notes"], [])
        self.assertEqual([numbered(answer["rows"], column)
                          for column in ("inclusive", "exclusive", "calls", "calls_made")],
                         [*by_function(size), by_function(calls)[1], by_function(callers)[0]])

    def test_functions_in_64_bits_and_between_comments_of_one_tick(self):
        for id_step in 1, 1000003:
            program = ClrProgram(id_step, 10000 * SCALE, id_step)
            path = self.write("random.log", program.text)
            self.assertGreater(sum(each[4] for each in program.allocations), 2**34)
            self.check(program, [path], lambda step, thread: True)
            self.check(program,
                       [path, "--after", "step 1000", "--until", "step 7000", "--thread", 7],
                       lambda step, thread: 1000 <= step < 7000 and thread == 7)

    def test_the_fates_of_objects(self):
        program = ClrProgram(3, 10000 * SCALE)
        path = self.write("random.log", program.text)
        live, stacks = Counter(), Counter()
        for thing in program.heap:
            live[f"T{thing.kind}"] += thing.size
            stacks[thing.stack] += thing.size
        for report, expected in [("survivors", live), ("relocations", program.moved),
                                 ("finalizers", program.finalized)]:
            self.assertEqual(table(cli.rows("memory", report, path), "bytes", key="type"), expected)
        self.assertEqual(table(cli.rows("memory", "types", path), "live_bytes", key="type"), live)
        self.assertEqual(numbered(cli.rows("top", path, "-m", "live"), "inclusive"),
                         by_function(stacks)[0])
        summary = facts("memory", "summary", path)
        self.assertEqual([summary[f"gen{i}_collections"] for i in range(3)], program.collections)
        counts = {row["event"]: row["count"] for row in cli.rows("events", path, "--stats")}
        self.assertEqual((counts["Call"], counts["Allocation"], counts["FunctionCompiled"]),
                         (len(program.calls), len(program.allocations), 30))

    def test_the_true_order_of_execution(self):
        program = ClrProgram(4, 3000 * SCALE)
        rows = steps(self.write("random.log", program.text), "--thread", 4100, "--hide",
                     "allocations")
        calls = [row for row in outline(rows) if row[1].startswith("F")]
        self.assertEqual(calls, [(len(stack), f"F{stack[-1]}")
                                 for _, thread, stack in program.calls if thread == 4100])
