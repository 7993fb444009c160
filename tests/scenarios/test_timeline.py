"""`strata timeline`: series from traces, thinning, and the three ways of showing them."""
from xml.etree import ElementTree

from support import cli
from support.log_cases import LOGS
from support.random_logs import random_cperf, random_uprof

RECORDED = cli.FIXTURES / "recorded"


def area(rows, series):
    return sum(row["value"] * (row["end_ms"] - row["start_ms"]) for row in rows
               if row["series"] == series)


def total(*arguments):
    return sum(row["exclusive"] for row in cli.rows("top", *arguments, "--by", "thread"))


class Traces(cli.Scenario):
    def test_cpu_adds_up_to_the_profile(self):
        path = RECORDED / "cpu.nettrace"
        rows = cli.rows("timeline", path)
        cores = {row["key"]: row["value"] for row in cli.rows("info", path)}["processors"]
        self.assertNear(area(rows, "thread_cpu") / 100, total(path), 0.001)
        self.assertNear(area(rows, "cpu") * cores / 100, total(path), 0.001)
        self.assertLessEqual(max(row["value"] for row in rows if row["series"] == "thread_cpu"),
                             100.5)

    def test_allocations_and_collections_agree_with_their_commands(self):
        path = RECORDED / "alloc-before.nettrace"
        rows, collections = cli.rows("timeline", path), cli.rows("gc", path)
        self.assertNear(area(rows, "alloc_rate") / 1000, total(path, "-m", "alloc"), 0.0001)
        self.assertEqual(sorted(row["start_ms"] for row in rows if row["series"] == "gc"),
                         [row["start_ms"] for row in collections])
        heap = [row["value"] for row in rows if (row["series"], row["name"]) == ("heap", "total")]
        self.assertEqual(heap[-2:],
                         [collections[-1]["before_bytes"], collections[-1]["after_bytes"]])
        self.assertIn("jit", {row["series"] for row in rows})

    def test_what_cannot_be_plotted(self):
        self.assertIn("no timeline",
                      cli.strata("timeline", RECORDED / "heap-before.gcdump", status=2).stderr)
        path = LOGS / "clr-before.log"
        self.assertIn("the kinds are",
                      cli.strata("timeline", path, "--series", "x", status=2).stderr)
        self.assertIn("nothing to plot",
                      cli.notes(cli.result("timeline", path, "--series", "cpu"), "not_recorded"))
        self.assertIn("no process", cli.strata("timeline", LOGS / "uprof-frames.uprof", "-p", "x",
                                               status=2).stderr)


class Views(cli.Scenario):
    def test_a_range_carries_levels_in_and_clips_spans(self):
        rows = cli.rows("timeline", LOGS / "cperf-clock", "--start", 64, "--end", 100, "--series",
                        "gc,heap,paused")
        self.assertEqual([(row["start_ms"], row["end_ms"], row["value"]) for row in rows
                          if row["name"] == "total" or row["series"] != "heap"],
                         [(64, 64, 1240), (66, 66, 96), (64, 66, 2), (70, 100, 30)])

    def test_thinning_keeps_spikes_and_last_levels(self):
        frames = self.write("a.uprof", random_uprof(5, 60)[0])
        trace = self.write("a.log", random_cperf(5, 3000)[0])
        for arguments in [frames], [trace, "--series", "live_bytes", "--top", 1]:
            whole = [row["value"] for row in cli.rows("timeline", *arguments)]
            thinned = [row["value"] for row in cli.rows("timeline", *arguments, "--points", 8)]
            self.assertTrue(len(thinned) <= 8 < len(whole))
            self.assertEqual(max(thinned), max(whole))
        self.assertEqual(thinned[-1], whole[-1])

    def test_text_has_a_chart_for_each_series(self):
        done = cli.strata("timeline", LOGS / "clr-before.log", "--top", 1)
        lines = [line for line in done.stdout.splitlines() if line.startswith("live_bytes")]
        self.assertEqual(len(lines), 1)
        self.assertRegex(lines[0], r"System.Byte \[\] +1.02 kB +538 B +█{26,28}\.{10,12}$")
        self.assertIn("4 of live_bytes", done.stderr)

    def test_the_picture_keeps_names_as_text(self):
        name = "</text><script>x</script>\x1b&"
        text = (LOGS / "clr-before.log").read_text().replace("Shop.Node\n", name + "\n")
        path = self.write("<a>.log", text.replace("z loaded", "z " + name))
        cli.strata("timeline", path, "-o", self.folder / "out.svg")
        root = ElementTree.parse(self.folder / "out.svg").getroot()
        self.assertEqual([group.get("id") for group in root if group.get("id")],
                         ["alloc_rate", "heap", "live_bytes", "gc", "marker"])
        self.assertFalse([element for element in root.iter() if element.tag.endswith("script")])
        self.assertIn("<script>x</script>", "".join(root.itertext()))
        self.assertNotIn("\x1b", cli.strata("timeline", path).stdout)
