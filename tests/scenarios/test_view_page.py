"""The page of `strata view` and `strata report` in Chromium. The tests are in tests/browser."""
import unittest

from support import browser, cli, clr_payloads
from support.etl_writer import CLR, Etl

SCRIPTS = cli.ROOT / "tests/browser"


@browser.needs_browser
class Page(cli.Scenario):
    def test_real_jobs(self):
        browser.run_script(SCRIPTS / "jobs.mjs")

    @unittest.skipIf(cli.CORPUS.is_dir(), "test_corpus_view_page does this on a real recording")
    def test_finds_the_hot_method_in_a_generated_etl(self):
        etl = Etl()
        etl.interval(1, 10000)
        for pid, name in ((100, "Shop.exe"), (200, "Other.exe")):
            etl.process(1, pid, name)
            etl.thread(1, pid, pid + 1)
        for start, name in ((0x1000, "Main"), (0x2000, "Hot"), (0x3000, "Cold")):
            payload = clr_payloads.method(start, 0x100, "Shop.App", name)
            etl.event(2, CLR, 143, payload, 100, 101, version=1)
        samples = [(100, 0x2010)] * 30 + [(100, 0x3010)] * 10 + [(200, 0x9000)] * 50
        for i, (pid, leaf) in enumerate(samples):
            etl.sample_with_stack(10000 * (i + 1), pid, pid + 1, [leaf, 0x1010])
        browser.run_script(SCRIPTS / "etl.mjs", self.write("shop.etl", etl.build()), "Shop",
                           "App.Hot", "30")

    @unittest.skipIf(cli.IS_SANITIZED, "these are about the page's own code")
    def test_controls_and_report(self):
        browser.run_script(SCRIPTS / "page.mjs")
