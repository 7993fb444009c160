"""Views of stacks on the larger set of recordings."""
from support import cli, filter_peer, toolchain

RECORDED = cli.CORPUS / "recorded"


@cli.needs_corpus
class Recordings(cli.Scenario):
    def test_diff_of_random_allocation_samples(self):
        rows = cli.rows("diff", RECORDED / "allocsampled-before.nettrace",
                        RECORDED / "allocsampled-after.nettrace", "--metric", "alloc")
        deltas = {row["name"]: row["delta_inclusive"] for row in rows}
        self.assertNear(deltas["Alloc!AllocDemo.Program.BuildCacheKey()"], 89.6e6, 0.1)
        self.assertNear(deltas["Alloc!AllocDemo.Program.LegacyCopy()"], -40.96e6, 0.1)

    def test_processes_are_roots_only_where_there_are_several(self):
        trace = cli.CORPUS / "etl/net.4.5.2.x64.etl.zip"
        processes = cli.rows("top", trace, "--by", "process", "--metric", "samples")
        roots = cli.rows("tree", trace, "--depth", "0", "--metric", "samples")
        self.assertGreater(len(roots), 1)
        self.assertEqual([(row["name"], row["inclusive"]) for row in roots],
                         [(row["name"], row["inclusive"]) for row in processes])
        for narrowing in (("-p", "Test.x64"), ("--include", "Process% Test.x64 (")):
            roots = cli.rows("tree", trace, "--depth", "0", "--metric", "samples", *narrowing)
            self.assertEqual(sum(row["inclusive"] for row in roots), 5129)
            self.assertNotIn(processes[0]["name"], [row["name"] for row in roots])

    def test_hiding_the_kernel_keeps_the_total(self):
        trace = cli.CORPUS / "etl/net.4.5.2.x64.etl.zip"
        shown = cli.rows("top", trace, "--metric", "samples")
        hidden = cli.rows("top", trace, "--metric", "samples", "--no-kernel")
        self.assertIn("kernel", {row["kind"] for row in shown})
        self.assertNotIn("kernel", {row["kind"] for row in hidden})
        self.assertEqual(sum(row["exclusive"] for row in hidden),
                         sum(row["exclusive"] for row in shown))

    @toolchain.needs_dotnet
    def test_patterns_agree_with_traceevent_on_other_runtimes(self):
        count = 15 if cli.IS_SANITIZED else 60
        for seed, name in enumerate(("cpu-net6", "cpu-net8"), 2):
            telling = filter_peer.compare(self, RECORDED / f"{name}.nettrace", seed, count, 3000)
            self.assertGreater(telling, count / 5)
