"""Any input's stacks, as `export --to folded` gives them."""
from collections import Counter

from support.cli import strata


def parse_folded(text):
    stacks = Counter()
    for line in text.split("\n")[:-1]:
        stack, _, count = line.rpartition(" ")
        stacks[stack] += float(count) if "." in count else int(count)
    return stacks


def folded(*arguments, **options):
    """Time is in microseconds."""
    return parse_folded(strata("export", "--to", "folded", *arguments, **options).stdout)
