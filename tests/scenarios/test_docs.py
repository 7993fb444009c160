"""The examples in the manual and in --help run, and the manual's links lead somewhere."""
import itertools
import re
import shlex
import shutil

from support.cli import FIXTURES, ROOT, Scenario, strata
from support.etl_writer import MS, ZERO, Etl

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a live process or a host, or never end. Their options are still parsed.
NOT_RUN = re.compile(r"^strata (record|snapshot|ps|view)\b| -- |--symbols")
# What an example names (a function, an event, an address) need not be in the file that stands in.
NOT_IN_FILE = re.compile(r"strata: .*(\bno (\w+ )*(match|event|data|function|type|object|heap|"
                         r"process|thread|frame|source|snapshot|stack)|never|"
                         r"has only|has \d|not hold)")


def stand_in(name):
    """A fixture of the kind that an example's file name suggests, or None."""
    is_later = re.search("after|new", name)
    for pattern, fixture in (
            (r"\.(gcdump|heapsnapshot)$", "recorded/heap-{}.gcdump"),
            (r"heap.*\.nettrace$", "recorded/heap-{}.nettrace"),
            (r"pin.*\.nettrace$", "recorded/pinned.nettrace"),
            (r"(before|after|old|new|main|base).*\.nettrace$", "recorded/alloc-{}.nettrace"),
            (r"\.(nettrace|cpuprofile)$", "recorded/cpu.nettrace"),
            (r"\.log$", "logs/clr-{}.log"), (r"\.uprof$", "logs/uprof-frames.uprof"),
            (r"^DotNET-", "logs/cperf-clock")):
        if re.search(pattern, name):
            return FIXTURES / fixture.format("after" if is_later else "before")
    return None


def examples():
    texts = [block for page in PAGES
             for block in re.findall(r"^```\w*\n(.*?)^```", page.read_text(), re.M | re.S)]
    commands = re.findall(r"^  (?!strata)(\w+(?: \w+)?) +\w", strata("--help").stdout, re.M)
    texts += [strata(*name.split(), "--help").stdout.split("Examples:")[1] for name in commands]
    return sorted({line for text in texts for line in re.findall(
        r"^ *(?:\$ )?(strata .*)", text.replace("\\\n", " "), re.M)})


class Manual(Scenario):
    def provide(self, word):
        """Makes the file that the word names, if it does, and gives the word as a shell would."""
        if word.startswith(("-", "/")) or " " in word:
            return word
        word = re.sub(r"\*(?=\.\w+$)", "a", word)
        path = self.folder / word
        if path.exists():
            return word
        if re.search(r"\.(etl|etl\.zip|diagsession)$", word):
            etl = Etl()
            etl.process(ZERO, 10, "MyApp.exe")
            etl.thread(ZERO, 10, 7)
            etl.sample_with_stack(ZERO + MS, 10, 7, [0x1000])
            self.write(path, etl.build())
        elif stand_in(word):
            path.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if stand_in(word).is_dir() else shutil.copy)(stand_in(word), path)
        elif re.search(r"\.(sql|budget|rules|txt)$", word):
            self.write(path, "1 < 2\n")
        elif word.endswith(".man"):
            self.write(path, "<instrumentationManifest/>")
        elif word.startswith("./"):
            path.mkdir(parents=True)
        return word

    def test_examples(self):
        answered, lines = 0, examples()
        for line in lines:
            words = shlex.split(line.replace("~/", "./"), comments=True)[1:]
            words = list(itertools.takewhile(lambda word: word not in ("--", "|", ">"), words))
            with self.subTest(line):
                if NOT_RUN.search(line):
                    # The first mistake is the one reported, so there was none before this one.
                    error = strata(*words, "--unknown", status=2).stderr
                    self.assertIn("has no option --unknown", error)
                    continue
                done = strata(*map(self.provide, words), cwd=self.folder, status=(0, 1, 2, 4))
                answered += done.returncode in (0, 1)
                if done.returncode == 2:
                    self.assertRegex(done.stderr, NOT_IN_FILE)
        self.assertGreater(answered, len(lines) / 2)

    def test_links(self):
        for page in PAGES:
            for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
                self.assertTrue((page.parent / target).exists(), f"{page.name}: {target}")
