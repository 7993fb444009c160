"""The includes follow the layers that docs/architecture.md lists."""
import re
import unittest

from support.toolchain import ROOT


def includes():
    """Pairs of paths below src, each as a tuple of its parts."""
    for path in (ROOT / "src").rglob("*.[ch]"):
        for included in re.findall(r'#include "(\w+/[^"]+)"', path.read_text()):
            if (ROOT / "src" / included).exists():
                yield path.relative_to(ROOT / "src").parts, tuple(included.split("/"))


class Layers(unittest.TestCase):
    def test_includes_point_down(self):
        table = re.findall(r"^\| (`src/.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
        depth = {name: i for i, row in enumerate(table) for name in re.findall(r"src/(\w+)", row)}
        self.assertEqual(set(depth), {path.name for path in (ROOT / "src").iterdir()})
        self.assertEqual([(user, used) for user, used in includes()
                          if user[0] != used[0] and depth[used[0]] <= depth[user[0]]], [])

    def test_no_format_is_known_to_another_or_to_an_analysis(self):
        self.assertEqual([(user, used) for user, used in includes() if used[0] == "formats" and (
            user[0] == "analysis" or
            user[0] == "formats" and len(used) == 3 and used[1] != user[1])], [])
