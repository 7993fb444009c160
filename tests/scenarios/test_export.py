"""Writing other tools' formats."""
import gzip
import json
import random
from collections import Counter

from support.cli import FIXTURES, Scenario, rows, strata
from support.folded import folded

CPU = FIXTURES / "recorded/cpu.nettrace"
ALLOC = FIXTURES / "recorded/alloc-after.nettrace"
NAMES = ['say "hi" \\', "two\nlines", "a;b", "</script><script>]]>&", "é😀", "bad\ufffd"]


def awkward_profile():
    frames = [{"name": name} for name in NAMES]
    profile = {"type": "sampled", "unit": "none", "samples": [list(range(6))], "weights": [3]}
    text = json.dumps({"shared": {"frames": frames}, "profiles": [profile]})
    return text.encode().replace(b"\\ufffd", b"\xff")


def export(to, *arguments, **options):
    return json.loads(strata("export", "--to", to, *arguments, **options).stdout)


class Export(Scenario):
    def replay(self, events):
        """Checks that (opens, name, time) nest and move forwards, and gives each stack's time."""
        stacks, path, now = Counter(), [], 0
        for opens, name, time in events:
            self.assertGreaterEqual(time, now)
            if path and time > now:
                stacks[";".join(path)] += time - now
            now = time
            if opens:
                path.append(name)
            else:
                self.assertEqual(path.pop(), name)
        self.assertEqual(path, [])
        return stacks

    def speedscope_stacks(self, *arguments, **options):
        file = export("speedscope", *arguments, **options)
        names = [frame["name"] for frame in file["shared"]["frames"]]
        stacks = Counter()
        for profile in file["profiles"]:
            self.assertEqual(profile["endValue"], profile["events"][-1]["at"])
            stacks += self.replay((event["type"] == "O", names[event["frame"]], event["at"] * 1000)
                                  for event in profile["events"])
        return stacks

    def chrome_stacks(self, *arguments, **options):
        tracks = {}
        for event in export("chrome", *arguments, **options)["traceEvents"]:
            if event["ph"] != "M":
                tracks.setdefault((event["pid"], event["tid"]), []).append(
                    (event["ph"] == "B", event["name"], event["ts"]))
        return sum(map(self.replay, tracks.values()), Counter())

    def assertSameStacks(self, stacks, expected):
        self.assertEqual(set(stacks), set(expected))
        for stack, count in expected.items():
            self.assertAlmostEqual(stacks[stack], count, delta=1, msg=stack)

    def test_folded_has_the_total_of_top_and_no_process_or_thread(self):
        stacks = folded(CPU)
        self.assertAlmostEqual(sum(stacks.values()),
                               1000 * sum(row["exclusive"] for row in rows("top", CPU)), delta=1)
        self.assertTrue(max(stacks, key=stacks.get).startswith("Cpu!CpuDemo.Program.Main("))
        self.assertTrue(all(stack.startswith("Thread (") for stack in folded(CPU, "--threads")))

    def test_timelines_nest_and_keep_every_weight(self):
        for arguments in ((CPU,), (CPU, "-m", "wall"), (CPU, CPU, "--group", "module cpu->app"),
                          (FIXTURES / "profiles/node.cpuprofile",)):
            with self.subTest(arguments):
                self.assertSameStacks(self.speedscope_stacks(*arguments), folded(*arguments))
                self.assertSameStacks(self.chrome_stacks(*arguments), folded(*arguments))

    def test_random_samples_that_overlap_and_share_callers(self):
        chance = random.Random(4)
        frames = "".join(f'<Frame ID="{i}">f{i % 3}</Frame>' for i in range(5))
        stacks = "".join(f'<Stack ID="{i}" CallerID="{chance.randrange(-1, i)}" '
                         f'FrameID="{chance.randrange(5)}"/>' for i in range(40))
        samples = "".join(f'<Sample Time="{i + chance.randrange(-3, 3)}" '
                          f'StackID="{chance.randrange(-1, 40)}" Metric="{chance.randrange(3)}"/>'
                          for i in range(2000))
        path = self.write("x", f"<StackSource>{frames}{stacks}{samples}</StackSource>")
        self.assertIn("(no stack)", folded(path))
        self.assertSameStacks(self.speedscope_stacks(path), folded(path))
        self.assertSameStacks(self.chrome_stacks(path), folded(path))

    def test_jitter_is_bridged_and_pauses_are_kept(self):
        text = "".join(f"app 5 {time}: 1000000 cpu-clock:\n\tf run (/a)\n"
                       for time in ("1.000", "1.0011", "1.002", "1.050"))
        events = export("speedscope", "-", stdin=text.encode())["profiles"][0]["events"]
        self.assertEqual([event["at"] for event in events], [0, 3, 50, 51])

    def test_short_slices_of_cpu_time_are_drawn_in_bursts(self):
        text = "".join(f"app 5 1.{ms:03}: 500000 cpu-clock:\n\tf run (/a)\n" for ms in range(100))
        events = export("speedscope", "-", stdin=text.encode())["profiles"][0]["events"]
        self.assertEqual([event["at"] for event in events], [0, 32.5, 65, 82.5])

    def test_exports_read_back_the_same(self):
        for to in ("speedscope", "pprof"):
            for path, metric in ((CPU, "cpu"), (CPU, "samples"), (ALLOC, "alloc")):
                with self.subTest(to, metric=metric):
                    strata("export", path, "--to", to, "-m", metric, "-o", self.folder / "out")
                    self.assertEqual(folded(self.folder / "out", "-m", metric),
                                     folded(path, "-m", metric))

    def test_frames_keep_their_kind(self):
        out = self.folder / "out"
        for to in ("speedscope", "pprof"):
            for path, metric in ((ALLOC, "alloc"), (FIXTURES / "profiles/node.cpuprofile", "cpu")):
                with self.subTest(to, metric=metric):
                    strata("export", path, "--to", to, "-m", metric, "-o", out)
                    self.assertEqual(rows("top", out), rows("top", path, "-m", metric))
                    self.assertEqual(rows("diff", path, out, "--changed"), [])
            strata("export", ALLOC, "--to", to, "-m", "alloc", "-o", out)
            self.assertEqual(rows("top", out, "--by", "type"),
                             rows("top", ALLOC, "-m", "alloc", "--by", "type"))

    def test_inferred_frames_stay_inferred(self):
        path = self.write("x", "main;walk 1\n(stack cut at 100 frames);walk;emit 5\n")
        out = self.folder / "out"
        for to in ("speedscope", "pprof"):
            with self.subTest(to):
                strata("export", path, "--repair-stacks", "--to", to, "-o", out)
                self.assertEqual(
                    [(row["name"], row["inclusive"], row["inferred"]) for row in rows("tree", out)],
                    [("main", 6, 5), ("walk", 6, 0), ("emit", 5, 0)])

    def test_folded_counts_the_stacks_that_are_too_short_for_it(self):
        text = b"a 5 1.0: 100 cpu-clock:\n\tf brief (/a)\na 5 1.1: 9000 cpu-clock:\n\tf long (/a)\n"
        done = strata("export", "-", "--to", "folded", stdin=text)
        self.assertEqual(done.stdout, "a!long 9\n")
        self.assertIn("(1 of them)", done.stderr)

    def test_chrome_lays_counts_end_to_end(self):
        done = strata("export", "-", "--to", "chrome", stdin=b"a;b 2\na;c 3\n")
        self.assertIn("end to end", done.stderr)
        self.assertEqual(self.chrome_stacks("-", stdin=b"a;b 2\na;c 3\n"), {"a;b": 2, "a;c": 3})

    def test_names_stay_text(self):
        path = self.write("x", awkward_profile())
        frames = export("speedscope", path)["shared"]["frames"]
        self.assertEqual([frame["name"] for frame in frames], NAMES)
        self.assertEqual(self.chrome_stacks(path), {";".join(NAMES): 3})
        self.assertEqual(folded(path), {
            ";".join(name.replace(";", ":").replace("\n", "\\n") for name in NAMES): 3})
        strata("export", path, "--to", "pprof", "-o", self.folder / "out")
        self.assertNotIn(b"\xff", gzip.decompress((self.folder / "out").read_bytes()))
        self.assertEqual({row["name"] for row in rows("top", self.folder / "out")}, set(NAMES))

    def test_lines_on_request(self):
        for to in ("speedscope", "pprof"):
            strata("export", FIXTURES / "profiles/go-cpu.pb.gz", "--to", to, "--lines",
                   "-o", self.folder / "out")
            self.assertRegex(rows("top", self.folder / "out", "--by", "line")[0]["name"],
                             r"main\.go:1[56]$")

    def test_the_format_must_be_named(self):
        self.assertIn("speedscope", strata("export", CPU, status=2).stderr)
        self.assertIn("speedscope", strata("export", CPU, "--to", "svg", status=2).stderr)
