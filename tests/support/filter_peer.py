"""Seeded sets of patterns, applied to one trace by strata and by TraceEvent."""
import collections
import json
import random
import re

from support import cli, toolchain

# What TraceEvent leaves in its root.
AT_ROOT = {"ROOT", "(no stack)", "(small stacks)"}

SAVED_GROUPS = [
    "[group modules]           {%}!->module $1",
    "[group module entries]  {%}!=>module $1",
    "[group full path module entries]  {*}!=>module $1",
    "[group class entries]     {%!*}.%(=>class $1;{%!*}::=>class $1",
    "[group classes]            {%!*}.%(->class $1;{%!*}::->class $1",
    "[group Framework] mscorlib!=>LIB;System%!=>LIB;",
    "[Just My App] /Cpu!->;!=>OTHER",
    "[no grouping]",
]


class Patterns:
    """Pieces of the trace's own names, so that most patterns match something."""

    def __init__(self, seed, functions):
        self.random = random.Random(seed)
        functions = [row for row in functions if "!" in row["name"] and "?" not in row["name"]]
        self.names = [row["name"] for row in functions]
        self.weights = [row["inclusive"] ** 0.5 for row in functions]

    def pattern(self):
        choose = self.random.choice
        name = self.random.choices(self.names, self.weights)[0]
        module, function = name.split("!", 1)
        words = re.findall(r"[A-Za-z]{3,}", function.split("(")[0]) or ["main"]
        word = choose(words)
        return choose([
            word, word.upper(), words[-1] + "(", f"{module}!", f"{module[:4]}%!", f"!%{word}",
            f"{words[0]}*{words[-1]}", f"{word}|{choose(words)}", f".{words[-1][:4]}%(",
            f"{{{word}|Start}}*(", function.split("(")[0], f"^*{word}", f"^{module}",
            rf"@\b{word[:4]}\w+\(", f"@{word}[^(]*[(][)]$", "NoSuchFrame", "^g", "<<", "module ",
        ])

    def list(self, most):
        separator = self.random.choice([";", " ; "])
        return separator.join(self.pattern() for _ in range(self.random.randint(1, most)))

    def rule(self, number):
        pattern = self.pattern()
        captured = pattern if pattern.startswith("@") else f"{{{pattern}}}"
        return self.random.choice([
            f"{pattern}->g{number}", f"{pattern}=>e{number}", f"{pattern}->", pattern,
            f"{captured}-> g{number} $1", f"{captured}=>e{number} [$&]",
            f"!{{%}}.{{%}}(->g{number} $2 in $1", f"^g{{*}}->again{number} $1",
        ])

    def set(self, span_ms):
        chance = self.random.random
        options = {}
        if chance() < 0.25:
            options["group"] = self.random.choice(SAVED_GROUPS)
        elif chance() < 0.7:
            options["group"] = ";".join(map(self.rule, range(self.random.randint(1, 4))))
        for option, share, most in (("fold", 0.5, 3), ("exclude", 0.3, 2), ("include", 0.3, 2)):
            if chance() < share:
                options[option] = self.list(most)
        if chance() < 0.3:
            options["fold-percent"] = self.random.choice(["0.037", "0.31", "1.03", "7.7", "21.3"])
        if chance() < 0.2:
            start = chance() * span_ms / 2
            options.update(start=f"{start:.0f}", end=f"{start + chance() * span_ms:.0f}")
        return options


def spelled(name):
    """TraceEvent has a shortcut for one saved rule, which loses the unknown module's "?"."""
    return name.lower().replace("module  <<?", "module ? <<?")


def by_path(nodes):
    """Exclusive cost by path. TraceEvent tells a function's calls of itself apart by address."""
    costs, paths = collections.Counter(), {-1: ()}
    for depth, name, exclusive in nodes:
        above = paths.get(depth - 1, ())
        paths[depth] = above if name in AT_ROOT or above[-1:] == (name,) else (*above, name)
        costs[spelled("\n".join(paths[depth]))] += exclusive
    return +costs


def by_name(functions):
    return sorted((spelled(name), exclusive, inclusive) for name, exclusive, inclusive in functions
                  if name not in AT_ROOT and inclusive)


def compare(test, trace, seed, count, span_ms):
    """Gives how many of the sets left some samples, and changed the tree."""
    # Adding a file to itself makes strata name unresolved frames as TraceEvent does.
    def ours(command, options, *columns):
        words = [f"--{option}={value}" for option, value in options.items()]
        rows = cli.rows(command, trace, trace, "--metric", "samples", *words)
        return [[row[column] / 2 if column.endswith("clusive") else row[column]
                 for column in columns] for row in rows]

    patterns = Patterns(seed, cli.rows("top", trace, "--metric", "samples"))
    sets = [{}] + [patterns.set(span_ms) for _ in range(count)]
    peer = toolchain.build_dotnet(cli.ROOT / "tests/programs/filter_peer")
    answers = json.loads(toolchain.peer("dotnet", peer, trace, test.folder / "scratch.etlx",
                                        test.write("sets.json", json.dumps(sets))))
    trees = [by_path(answer["nodes"]) for answer in answers]
    for options, answer, tree in zip(sets, answers, trees):
        with test.subTest(trace=trace.name, options=options):
            test.assertEqual(by_name(ours("top", options, "name", "exclusive", "inclusive")),
                             by_name(answer["functions"]))
            test.assertEqual(by_path(ours("tree", options, "depth", "name", "exclusive")), tree)
    return sum(1 for tree in trees if tree and tree != trees[0])
