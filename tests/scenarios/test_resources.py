"""Running out of memory, a closed pipe, and a file that shrinks while it is read."""
import gzip
import os
import resource
import signal
import subprocess
import unittest

from support.cli import FIXTURES, IS_SANITIZED, STRATA, Scenario, strata
from support.nettrace_writer import Nettrace


def capped_at(megabytes):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))


class Resources(Scenario):
    def bomb(self):
        """A real header, then 10 GB of zeros, in 10 MB."""
        zeros = gzip.compress(bytes(16 << 20))
        return self.write("bomb.gz", gzip.compress(Nettrace().build()) + zeros * 640)

    @unittest.skipIf(IS_SANITIZED, "a sanitizer needs more address space than the cap")
    def test_a_bomb_is_refused_under_a_memory_cap(self):
        refused = strata("top", self.bomb(), status=3, preexec_fn=capped_at(1024))
        self.assertIn("expands to more than", refused.stderr)

    @unittest.skipIf(IS_SANITIZED, "a sanitizer needs more address space than the cap")
    def test_running_out_of_memory_is_reported_as_that(self):
        refused = strata("top", self.bomb(), status=3, preexec_fn=capped_at(200))
        self.assertEqual(refused.stderr, "strata: out of memory\n")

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
