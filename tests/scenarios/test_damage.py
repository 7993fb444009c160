"""Every fixture, cut and overwritten at seeded offsets: no crash, no hang, no silent wrong total.

STRATA_DAMAGE_ROUNDS=20 tries that many times as many offsets.
"""
import json
import os
import random

from support.cli import FIXTURES, IS_SANITIZED, Scenario, notes, strata
from support.etl_writer import Etl
from support.fixtures import all_fixtures
from support.replay import replay

ROUNDS = int(os.environ.get("STRATA_DAMAGE_ROUNDS", 1))
OFFSETS = (2 if IS_SANITIZED else 10) * ROUNDS
BYTES_REPLAYED = (150_000 if IS_SANITIZED else 1_000_000) * ROUNDS

# These have no mark at their end, so a file that is cut between two records is a sound one.
ENDLESS_FORMATS = ("folded", "perf", "clrprofiler", "cperf", "uprof")


def small_etl(is_compressed):
    etl = Etl(buffer_size=1024)
    etl.process(etl.zero + 1, 10, "app.exe")
    etl.thread(etl.zero + 2, 10, 11)
    etl.image(etl.zero + 3, 10, 0x400000, 0x1000, r"C:\app.exe")
    for i in range(100):
        frames = [0x400100 + i % 3, 0x400200]
        etl.sample_with_stack(etl.zero + 10000 * (i + 1), 10, 11, frames, cpu=i % 2)
    return etl.build(is_compressed)


def inputs():
    """Names and contents: the fixtures, and files in the formats that have none."""
    yield from all_fixtures()
    yield "plain.etl", small_etl(False)
    yield "compressed.etl", small_etl(True)
    for to in ("folded", "speedscope"):
        exported = strata("export", FIXTURES / "profiles/node.cpuprofile", "--to", to)
        yield to, exported.stdout.encode()


class Damage(Scenario):
    def total(self, path, words, column):
        """None if the file is refused, or is said to be damaged."""
        done = strata(*words, path, "--format", "json", status=(0, 2, 3))
        if done.returncode:
            self.assertTrue(done.stderr.strip())
            return None
        answer = json.loads(done.stdout)
        if notes(answer, "truncated") or notes(answer, "lost_events"):
            return None
        return sum(row[column] for row in answer["rows"])

    def yardstick(self, path, facts):
        """A command and a column that add up to how much the sound file holds, and that sum."""
        metric = (facts.get("metrics") or "cpu").split(",")[0]
        for words, column in ((("events", "--stats"), "count"),
                              (("top", "--metric", metric), "exclusive")):
            total = self.total(path, words, column)
            if total:
                return words, column, total
        return ("processes",), "pid", None

    def damage(self, name, data):
        path = self.write(name, data)
        info = strata("info", path, "--format", "json", status=(0, 3))
        if info.returncode:
            return False
        facts = {row["key"]: row["value"] for row in json.loads(info.stdout)["rows"]}
        is_endless = facts["format"] in ENDLESS_FORMATS
        words, column, whole = self.yardstick(path, facts)
        is_compressed = data.startswith(b"\x1f\x8b")
        chance = random.Random(name)
        damaged = []
        for _ in range(OFFSETS):
            # Headers and endings are small, and would seldom be hit by chance.
            edge = chance.randrange(min(200, len(data)))
            at = chance.choice([chance.randrange(len(data))] * 3 + [edge, len(data) - 1 - edge])
            junk = chance.choice((bytes(8), b"\xff" * 4, chance.randbytes(1), chance.randbytes(16)))
            cut = self.write(f"{name}.cut-at-{at}", data[:at])
            spoilt = self.write(f"{name}.spoilt-at-{at}",
                                (data[:at] + junk + data[at + len(junk):])[:len(data)])
            damaged += [spoilt, cut]
            for file in (cut, spoilt):
                total = self.total(file, words, column)
                if total is None or whole is None:
                    continue
                if is_compressed or (file == cut and not is_endless):
                    self.assertEqual(total, whole, file.name)
                elif words[0] == "events" and not is_endless:
                    # With no checksum, records that were hit can change unseen, but no others.
                    self.assertAlmostEqual(total, whole, delta=len(junk), msg=file.name)
                elif file == cut:
                    self.assertLessEqual(total, whole * (1 + 1e-9), file.name)
        replay("file", damaged[:max(1, BYTES_REPLAYED // len(data))])
        return True

    def test_every_input(self):
        opened = 0
        for name, data in inputs():
            with self.subTest(name):
                opened += self.damage(name, data)
        self.assertGreater(opened, 20)
