"""What the tests of recording share."""
import os
import signal
import subprocess
import unittest

from support import cli, targets

needs_namespaces = unittest.skipIf(
    subprocess.run(["unshare", "-mpf", "--mount-proc", "true"], capture_output=True).returncode,
    "making namespaces is not permitted")


class Recording(cli.Scenario):
    """strata and its targets get temporary folders of their own, and different ones."""

    dotnet = "dotnet"

    def setUp(self):
        super().setUp()
        self.trace = self.folder / "out.nettrace"
        self.own, self.theirs = self.folder / "own", self.folder / "theirs"
        self.own.mkdir()
        self.theirs.mkdir()
        self.environment = {**os.environ, "TMPDIR": str(self.own)}

    def strata(self, *arguments, settings=None, **options):
        return cli.strata(*arguments, env={**self.environment, **(settings or {})},
                          cwd=self.folder, **options)

    def command(self, *steps):
        return [self.dotnet, targets.program(), *steps]

    def launch(self, *options, steps, **keywords):
        return self.strata("record", "-o", self.trace, *options, "--", *self.command(*steps),
                           **keywords)

    def target(self, words=None, **settings):
        target = targets.Target(words or self.command(), self.theirs, settings)
        self.addCleanup(target.close)
        return target

    def start(self, *arguments, before=(), **options):
        """Starts `strata record` in a process group of its own, and waits until it records."""
        process = subprocess.Popen(
            [*map(str, before), cli.STRATA, "record", "-o", self.trace, *map(str, arguments)],
            env=self.environment, stderr=subprocess.PIPE, text=True, start_new_session=True,
            **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))
        self.assertRegex(process.stderr.readline(), "^Recording ")
        # The runtime answers before it starts to stream; a target that ends between sends nothing.
        if "--" not in arguments and self.trace.exists():
            targets.wait_until(lambda: self.trace.stat().st_size, "the trace begins")
        return process

    def finish(self, process, status=0):
        """Gives the rest of what it printed on standard error."""
        process.wait(timeout=60)
        text = process.stderr.read()
        self.assertEqual(process.returncode, status, text)
        return text

    def interrupt(self, process):
        """As Ctrl-C does."""
        os.killpg(process.pid, signal.SIGINT)
        return self.finish(process)

    def counts(self, trace=None):
        """Events by Provider/Name."""
        counts = {}
        for row in cli.rows("events", trace or self.trace, "--stats"):
            name = f"{row['provider']}/{row['event']}"
            counts[name] = counts.get(name, 0) + row["count"]
        return counts

    def cost(self, method, *options, column="inclusive"):
        found = [row for row in cli.rows("top", self.trace, *options) if method in row["name"]]
        self.assertEqual(len(found), 1, f"{method} is not named once in the trace")
        return found[0][column]

    def assertComplete(self):
        """The trace has its rundown and its end marker."""
        cli.strata("info", self.trace, "--strict")
        self.assertTrue(any("Rundown" in name for name in self.counts()))
