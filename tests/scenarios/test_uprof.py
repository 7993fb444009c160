"""UnrealScript profiles: the figures of the fixture, damaged streams, and random programs."""
from collections import Counter

from support import cli
from support.log_cases import LOGS, SCALE, facts, numbered, outline, table
from support.random_logs import by_function, random_uprof, uprof

FRAMES = LOGS / "uprof-frames.uprof"
A, B, MARK = 0x100, 0x200, 3
TABLE = [(A, b"P.C.A"), (B, b"P.C.B")]


def cycles(ms):
    return round(ms * 2e6)


def in_cycles(rows):
    return [{**row, **{key: cycles(row[key]) for key in ("inclusive", "exclusive")}}
            for row in rows]


class Fixture(cli.Scenario):
    def test_functions_count_recursion_once_and_whole_frames_only(self):
        answer = cli.result("top", FRAMES)
        self.assertEqual(answer["notes"], [])
        self.assertEqual(
            table(in_cycles(answer["rows"]), "inclusive", "exclusive", "calls", "inclusive_percent",
                  "exclusive_percent", "calls_per_frame"),
            {"Tick": (30200, 6000, 3, 75.5, 15, 0.75),
             "Search": (18200, 17800, 5, 45.5, 44.5, 1.25),
             "FindPath": (13400, 1000, 1, 33.5, 2.5, 0.25), "Even": (10000, 6000, 2, 25, 15, 0.5),
             "Odd": (7000, 4000, 2, 17.5, 10, 0.5), "PostRender": (4000, 4000, 3, 10, 10, 0.75),
             "VSize": (1200, 1200, 3, 3, 3, 0.75)})
        self.assertEqual(table(answer["rows"], "inclusive_per_call_us",
                               "exclusive_per_call_us")["Even"], (2.5, 1.5))

    def test_the_tree_folds_direct_recursion(self):
        self.assertEqual(
            outline(in_cycles(cli.rows("tree", FRAMES)), "inclusive", "exclusive"),
            [(0, "Tick", 30200, 6000), (1, "FindPath", 13400, 1000), (2, "Search", 12400, 12000),
             (3, "VSize", 400, 400), (1, "Even", 10000, 3000), (2, "Odd", 7000, 2000),
             (3, "Even", 5000, 3000), (4, "Odd", 2000, 2000), (1, "VSize", 800, 800),
             (0, "Search", 5800, 5800), (0, "PostRender", 4000, 4000)])

    def test_a_nested_call_is_no_top_level_call(self):
        rows = outline(cli.rows("tree", "--per-call", FRAMES), "inclusive_per_call_us")
        self.assertEqual([(name, round(us, 2)) for depth, name, us in rows if not depth],
                         [("Tick", 5.03), ("Search", 2.9), ("PostRender", 0.67)])

    def test_frames_and_their_slowest_calls(self):
        answer = cli.result("frames", FRAMES)
        self.assertEqual([(row["frame"], row["tick"], cycles(row["duration_ms"]))
                          for row in answer["rows"]],
                         [(1, 101, 4000), (2, 102, 16600), (3, 103, 13600), (4, 104, 5800)])
        spike = cli.rows("frames", FRAMES, "--sort", "duration_ms")[0]
        self.assertEqual((spike["frame"], spike["slowest_call"], cycles(spike["slowest_call_ms"]),
                          spike["hottest_call"]),
                         (2, "Engine.Actor.Tick", 15400, "Game.Bot.Search"))
        info = facts("info", FRAMES)
        self.assertEqual((info["frames"], info["calls"], info["script_ms"]), (4, 19, 0.02))

    def test_frames_are_a_scope(self):
        rows = cli.rows("top", FRAMES, "--frames", "2-3")
        self.assertEqual(sum(row["exclusive"] for row in in_cycles(rows)), 16600 + 13600)
        self.assertEqual(table(rows, "calls_per_frame")["FindPath"], 0.5)
        self.assertEqual(outline(cli.rows("tree", FRAMES, "--frames", 4), "calls"),
                         [(0, "Search", 2)])
        self.assertEqual([row["frame"] for row in cli.rows("frames", FRAMES, "--frames", 3)], [3])
        self.assertIn("4 game frames", cli.strata("top", FRAMES, "--frames", 5, status=2).stderr)

    def test_calls_are_events(self):
        rows = cli.rows("events", FRAMES, "--frames", 4)
        self.assertEqual([(row["event"], row["fields"].get("Cycles")) for row in rows],
                         [("Frame", None), ("Call", 5800), ("Call", 3000)])


class Oddities(cli.Scenario):
    def top(self, tokens, functions=TABLE, tail=b"", options=()):
        self.path = self.write("game.uprof", uprof(functions, tokens) + tail)
        self.answer = cli.result("top", self.path, *options)
        return table(in_cycles(self.answer["rows"]), "inclusive", "exclusive", "calls")

    def assertNoted(self, kind, what, token):
        self.assertIn(f"{what}, at offset {38 + 4 * token}", cli.notes(self.answer, kind))

    def test_the_zero_token_is_a_normal_ending(self):
        self.assertEqual(self.top([MARK, A, 401, MARK, 0]), {"A": (400, 400, 1)})
        self.assertEqual(self.answer["notes"], [])
        self.assertEqual(facts("info", self.path)["frames"], 1)

    def test_a_call_that_never_returns_keeps_its_callees(self):
        self.assertEqual(self.top([MARK, A, 41, MARK, A, B, 401], tail=b"\1\2"),
                         {"A": (440, 40, 2), "B": (400, 400, 1)})
        self.assertNoted("truncated", "never returns", 4)
        self.assertNoted("truncated", "ends inside a token", 7)
        self.assertEqual([row["tick"] for row in cli.rows("frames", self.path)], [0, None])
        cli.strata("top", self.path, "--strict", status=3)

    def test_each_bad_token_costs_only_itself(self):
        self.assertEqual(self.top([MARK, 9, A, 6, 0x300, 41, 81, A, MARK, B, 401, MARK]),
                         {"A": (80, 40, 2), "B": (400, 400, 1), "(unknown function)": (40, 40, 1)})
        self.assertNoted("truncated", "return with no call", 1)
        self.assertNoted("truncated", "invalid token", 3)
        self.assertNoted("unresolved", "the table lacks", 4)
        self.assertNoted("truncated", "never returns", 7)

    def test_a_repeated_address_and_no_frames(self):
        self.assertEqual(self.top([A, 401], TABLE + [(A, b"P.C.Z")]), {"A": (400, 400, 1)})
        self.assertNoted("unresolved", "listed again", 0)
        self.assertEqual(self.top([MARK]), {})
        self.assertEqual(cli.rows("frames", self.path), [])

    def test_names_are_eight_bit(self):
        self.assertEqual(set(self.top([MARK, A, B, 41, 81], [(A, b"P.C.Gr\xf6\xdfe"), TABLE[1]])),
                         {"Größe", "B"})

    def test_a_wrapped_count_is_restored_and_a_short_one_is_not(self):
        long = 3_000_000_000
        tokens = [MARK, A, B, long + 1, B, long + 1, (2 * long + 400) % 2**32 + 1, MARK]
        self.assertEqual(self.top(tokens)["A"], (2 * long + 400, 400, 1))
        self.assertNoted("estimated", "wrapped at 2^32", 6)
        self.assertEqual(self.top([MARK, A, B, 401, 397, MARK])["A"], (400, 0, 1))

    def test_faults_and_huge_frames_in_a_file_that_is_read_in_parts(self):
        small, huge = [A, 41, MARK] * 50000, [B, 5] * 600000 + [MARK]
        tokens = [MARK] + small + [6] + huge + small + [6, 0] + small
        for jobs in 1, 3:
            self.assertEqual(self.top(tokens, options=("-j", jobs)),
                             {"A": (4000000, 4000000, 100000), "B": (2400000, 2400000, 600000)})
            self.assertIn("invalid token, at offset 600042 (and 1 more)",
                          cli.notes(self.answer, "truncated"))
            self.assertNoted("truncated", "after the end of the stream", len(tokens) - len(small))
        self.assertEqual(facts("info", self.path)["frames"], 100001)

    def test_numbers_sort_as_numbers(self):
        found = self.top([MARK, A] + [B, 5] * 150 + [801, MARK],
                         options=("--sort", "calls_per_frame"))
        self.assertEqual(list(found), ["B", "A"])
        rows = cli.rows("top", self.path, "--sort", "inclusive_percent")
        self.assertEqual([row["inclusive_percent"] for row in rows], [100, 75])

    def test_a_cut_table_is_an_error_with_its_place(self):
        path = self.write("cut.uprof", uprof(TABLE, [])[:-2])
        self.assertIn("cut short at offset 25", cli.strata("top", path, status=3).stderr)


class RandomPrograms(cli.Scenario):
    def test_figures_of_the_whole_and_of_some_frames(self):
        contents, frames = random_uprof(1, 40 * SCALE)
        path = self.write("random.uprof", contents)
        for first, last in (1, len(frames)), (5, 21), (30, 30), (31, 34):
            own, calls = Counter(), Counter()
            for frame in frames[first - 1:last]:
                own.update(frame[0])
                calls.update(frame[1])
            rows = in_cycles(cli.rows("top", path, "--frames", f"{first}-{last}"))
            self.assertEqual((numbered(rows, "inclusive"), numbered(rows, "exclusive")),
                             by_function(own))
            self.assertEqual(numbered(rows, "calls"), by_function(calls)[1])
        self.assertEqual([(cycles(row["duration_ms"]), row["calls"])
                          for row in cli.rows("frames", path)],
                         [(sum(own.values()), sum(calls.values())) for own, calls in frames])

    def test_the_true_tree(self):
        contents, frames = random_uprof(2, 10 * SCALE)
        expected, found, path = Counter(), {}, []
        for own, _ in frames:
            for stack, weight in own.items():
                expected[tuple(f"F{f}" for i, f in enumerate(stack)
                               if not i or f != stack[i - 1])] += weight
        rows = in_cycles(cli.rows("tree", self.write("random.uprof", contents)))
        for depth, name, weight in outline(rows, "exclusive"):
            path[depth:] = [name]
            found[tuple(path)] = weight
        self.assertEqual(found, dict(expected))


class OtherCommands(cli.Scenario):
    def test_sql_and_export(self):
        (row,) = cli.rows("sql", FRAMES, "select frame from game_frames order by duration_ms desc "
                          "limit 1")
        self.assertEqual(row["frame"], 2)
        lines = cli.strata("export", FRAMES, "--to", "folded", "-m", "calls").stdout.splitlines()
        self.assertEqual(sum(int(line.split()[-1]) for line in lines), 19)
