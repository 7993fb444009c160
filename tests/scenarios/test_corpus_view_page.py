"""The page on a trace that Windows recorded."""
import unittest

from support import browser, cli


@cli.needs_corpus
@browser.needs_browser
class Page(unittest.TestCase):
    def test_finds_the_hot_method_in_an_etl(self):
        browser.run_script(cli.ROOT / "tests/browser/etl.mjs",
                           cli.CORPUS / "etl/net.4.5.2.x64.etl.zip", "Test.x64",
                           "DateTime.GetDatePart", "1856")
