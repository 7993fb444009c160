"""--repair-stacks on a real recording of a program that recurses past 100 frames."""
import os
import subprocess

from support import cli, toolchain

CUT = "(stack cut at 100 frames)"


@toolchain.needs_dotnet
class Repair(cli.Scenario):
    def record(self):
        trace = self.folder / "deep.nettrace"
        program = toolchain.build_dotnet(cli.ROOT / "tests/programs/deep_stacks")
        subprocess.run(["dotnet", program], check=True, env={
            **os.environ, "DOTNET_EnableEventPipe": "1", "DOTNET_EventPipeOutputPath": str(trace),
            "DOTNET_EventPipeConfig": "Microsoft-DotNETCore-SampleProfiler:0:4,"
                                      "Microsoft-Windows-DotNETRuntime:0x18:5"})
        return trace

    def test_the_true_root_is_restored(self):
        trace = self.record()

        def stacks(*options):
            rows = cli.rows("top", trace, "--metric", "samples", "--by", "stack", *options)
            return [(row["name"].split(";"), row["exclusive"]) for row in rows]

        def is_rooted(frames):
            if any(".Dive(" in frame for frame in frames):
                return "Thread.StartCallback" in frames[0]
            caller = "ParseDocument" if any("ParseNode" in f for f in frames) else "CheckRules"
            return "Program.Main" in frames[0] and caller in frames[1]

        cut = sum(count for frames, count in stacks() if frames[0] == CUT)
        self.assertGreater(cut, 50)
        repaired = stacks("--repair-stacks")
        restored = sum(count for frames, count in repaired
                       if len(frames) > 100 and is_rooted(frames))
        self.assertGreaterEqual(restored, 0.9 * cut)
        self.assertLessEqual(restored, cut)

        answer = cli.result("top", trace, "--metric", "samples", "--repair-stacks")
        self.assertIn(f"of {cut} cut samples", cli.notes(answer, "estimated"))
        inferred = {row["name"].split("!")[-1]: row["inferred"] for row in answer["rows"]}
        self.assertGreater(inferred["Program.Main()"], 0)
        self.assertEqual(inferred["Program.Spin(float64)"], 0)
