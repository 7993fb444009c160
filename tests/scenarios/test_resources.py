"""A closed pipe, and a file that shrinks while it is read."""
import os
import signal
import subprocess

from support.cli import FIXTURES, STRATA, Scenario


class Resources(Scenario):
    def start_listing(self, trace):
        listing = subprocess.Popen([STRATA, "events", trace, "--format", "tsv", "-j1"],
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(listing.stderr.close)
        self.assertTrue(listing.stdout.readline().startswith(b"time_ms"))
        return listing

    def test_a_closed_pipe_ends_it_quietly(self):
        listing = self.start_listing(FIXTURES / "recorded/cpu.nettrace")
        listing.stdout.close()
        self.assertEqual((listing.stderr.read(), listing.wait()), (b"", -signal.SIGPIPE))

    def test_a_file_that_shrinks_is_an_error(self):
        trace = self.write("t.nettrace", (FIXTURES / "recorded/cpu.nettrace").read_bytes())
        listing = self.start_listing(trace)
        os.truncate(trace, 0)
        self.assertIn(b"shrank", listing.communicate()[1])
        self.assertEqual(listing.returncode, 3)
