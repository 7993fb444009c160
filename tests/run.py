"""Runs scenario tests by name, such as test_top or test_top.Top.test_recursion.

Exits with 77, which CTest reports as skipped, if nothing could run.
"""
import sys
import unittest
from pathlib import Path

here = Path(__file__).resolve().parent
sys.path[:0] = [str(here), str(here / "scenarios")]
suite = unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:])
result = unittest.TextTestRunner(verbosity=2).run(suite)
if not result.wasSuccessful() or not suite.countTestCases():
    sys.exit(1)
sys.exit(77 if result.testsRun <= len(result.skipped) else 0)
