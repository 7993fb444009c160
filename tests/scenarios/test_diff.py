"""Comparing two recordings, and adding up several."""
from support import cli

RECORDED = cli.FIXTURES / "recorded"
BEFORE, AFTER = RECORDED / "alloc-before.nettrace", RECORDED / "alloc-after.nettrace"

OLD = "App!Main;App!Load 60\nApp!Main;App!Legacy 30\nApp!Main;App!Same 10\n"
NEW = "app!Main;app!Load 20\napp!Main;app!Key 70\napp!Main;app!Same 10\n"


def changes(rows, *columns):
    return [(row["name"].lower(), *(row[column] for column in columns)) for row in rows]


class Diff(cli.Scenario):
    def setUp(self):
        super().setUp()
        self.old, self.new = self.write("old.folded", OLD), self.write("new.folded", NEW)

    def test_largest_change_first_whatever_the_case_of_modules(self):
        self.assertEqual(changes(cli.rows("diff", self.old, self.new), "old_exclusive",
                                 "new_exclusive", "delta_exclusive", "status"), [
            ("app!key", 0, 70, 70, "new"), ("app!load", 60, 20, -40, "changed"),
            ("app!legacy", 30, 0, -30, "gone"), ("app!main", 0, 0, 0, "unchanged"),
            ("app!same", 10, 10, 0, "unchanged")])
        relative = [row["delta_exclusive_percent"] for row in cli.rows("diff", self.old, self.new)]
        self.assertEqual(relative, [None, -66.666667, -100, None, 0])

    def test_a_tree_keeps_the_way_to_changes_that_cancel_out(self):
        rows = cli.rows("diff", self.old, self.new, "--tree", "--changed")
        self.assertEqual(changes(rows, "depth", "delta_inclusive"), [
            ("app!main", 0, 0), ("app!key", 1, 70), ("app!load", 1, -40), ("app!legacy", 1, -30)])

    def test_callers_and_callees_of_a_row(self):
        self.assertEqual(changes(cli.rows("diff", self.old, self.new, "--callers", "Legacy"),
                                 "delta_inclusive"), [("app!legacy", -30), ("app!main", -30)])
        self.assertEqual(len(cli.rows("diff", self.old, self.new, "--callees", "Main")), 5)

    def test_normalize_only_on_request(self):
        longer = self.write("longer.folded", "App!Main;App!Load 180\nApp!Main;App!Legacy 90\n"
                                             "App!Main;App!Same 30\n")
        self.assertEqual(cli.rows("diff", self.old, longer)[0]["delta_exclusive"], 120)
        answer = cli.result("diff", self.old, longer, "--normalize")
        self.assertEqual({row["delta_inclusive"] for row in answer["rows"]}, {0})
        self.assertIn("multiplied by 3", cli.notes(answer, "info"))

    def test_a_file_against_itself(self):
        for words in ([], ["--tree"], ["--tree", "--depth", "1"], ["--by", "type"]):
            self.assertIn("Nothing changed", cli.strata("diff", AFTER, AFTER, *words).stdout)
            self.assertIn("Nothing changed",
                          cli.notes(cli.result("diff", AFTER, AFTER, *words), "info"))

    def test_changes_below_what_is_shown_are_not_denied(self):
        text = cli.strata("diff", self.old, self.new, "--tree", "--depth", "0").stdout
        self.assertNotIn("Nothing changed", text)

    def test_a_small_change_in_a_large_profile_is_found(self):
        bulk = "".join(f"main;a{i % 50};b{i};c;d 100\n" for i in range(25000))
        old, new = self.write("a.folded", bulk), self.write("b.folded", bulk + "main;rare 1\n")
        self.assertIn("rare", cli.strata("diff", old, new, "--tree").stdout)

    def test_the_allocation_regression(self):
        rows = {row["name"]: row for row in cli.rows("diff", BEFORE, AFTER, "--metric", "alloc")}
        grown = rows["Alloc!AllocDemo.Program.BuildCacheKey()"]
        gone = rows["Alloc!AllocDemo.Program.LegacyCopy()"]
        self.assertNear(grown["delta_inclusive"], 89.6e6, 0.01)
        self.assertNear(gone["delta_inclusive"], -40.96e6, 0.01)
        self.assertEqual((grown["status"], gone["status"]), ("new", "gone"))
        types = cli.rows("diff", BEFORE, AFTER, "--metric", "alloc", "--by", "type")
        self.assertEqual([row["name"] for row in types[:2]], ["System.String", "System.Int64[]"])

    def test_swapping_negates_every_delta(self):
        for words in ([], ["--tree"], ["--by", "module"], ["--fold-percent", "20"]):
            forth, back = (cli.rows("diff", *files, *words)
                           for files in ((BEFORE, AFTER), (AFTER, BEFORE)))
            columns = ("delta_exclusive", "delta_inclusive", "delta_children")
            self.assertEqual(changes(forth, *columns),
                             [(name, *(-delta for delta in deltas))
                              for name, *deltas in changes(back, *columns)])

    def test_two_formats_use_the_metric_that_they_share(self):
        trace = RECORDED / "cpu.nettrace"
        stacks = cli.rows("top", trace, "--metric", "samples", "--by", "stack")
        folded = self.write("cpu.folded", "".join(
            f"{row['name'].replace('Cpu!', 'CPU!')} {row['exclusive']}\n" for row in stacks))
        self.assertIn("Nothing changed", cli.strata("diff", trace, folded).stdout)
        self.assertIn("no metric in common", cli.strata("diff", AFTER, folded, status=2).stderr)

    def test_addresses_do_not_count_as_changes(self):
        old, new = (self.write(name, f"main;?!{address} 5\n")
                    for name, address in (("a.folded", "0x7f01"), ("b.folded", "0x5502")))
        self.assertIn("Nothing changed", cli.strata("diff", old, new).stdout)


class SeveralFiles(cli.Scenario):
    def test_they_are_added_up(self):
        files = self.write("old.folded", OLD), self.write("new.folded", NEW)
        self.assertEqual(changes(cli.rows("tree", *files), "inclusive"), [
            ("app!main", 200), ("app!load", 80), ("app!key", 70), ("app!legacy", 30),
            ("app!same", 20)])

    def test_each_is_narrowed_to_the_scope(self):
        trace = RECORDED / "cpu.nettrace"
        words = ["--start", "400", "--end", "900", "--by", "thread"]
        once, thrice = cli.rows("top", trace, *words), cli.rows("top", *[trace] * 3, *words)
        self.assertEqual([row["tid"] for row in thrice], [row["tid"] for row in once])
        self.assertNear(thrice[0]["inclusive"], 3 * once[0]["inclusive"], 1e-6)

    def test_a_note_that_all_files_have_is_given_once(self):
        self.assertEqual(cli.result("top", *[AFTER] * 20)["notes"],
                         cli.result("top", AFTER)["notes"])
        whole, cut = self.write("whole.folded", "a;b 1\n"), "(stack cut at 100 frames);b;c 1\n"
        paths = [self.write(f"cut{i}.folded", "a;b 1\n" + cut) for i in range(3)]
        said = cli.notes(cli.result("top", whole, *paths, "--repair-stacks"), "estimated")
        self.assertIn("cut0.folded and 2 more: Outer frames", said)

    def test_a_file_without_the_metric_is_named(self):
        failure = cli.strata("top", RECORDED / "cpu.nettrace", AFTER, status=2)
        self.assertIn("alloc-after.nettrace: the file has no data for the metric 'cpu'",
                      failure.stderr)
