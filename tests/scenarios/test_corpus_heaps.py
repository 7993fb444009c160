"""Heaps and pins against the corpus's answers."""
import re
from collections import Counter

from support.cli import CORPUS, Scenario, needs_corpus, notes, read_tsv, result, rows
from support.heap_writers import by_type, outline

RECORDED = CORPUS / "recorded"


@needs_corpus
class Corpus(Scenario):
    def test_counts_and_bytes_of_every_dump(self):
        tables = sorted(CORPUS.glob("*/*.types.tsv"))
        self.assertGreaterEqual(len(tables), 4)
        for table in tables:
            counts, sizes = Counter(), Counter()
            for row in (row for row in read_tsv(table) if row["type_index"].isdigit()):
                name = re.sub(r" \((Bytes > |Ptrs,|NoPtrs,)[^(]*\)$", "", row["type"])
                counts[name] += int(row["count"])
                sizes[name] += int(row["bytes"])
            dump = table.with_name(table.name.replace("types.tsv", "gcdump"))
            answer = result("heap", "types", dump, "--roots")
            self.assertEqual({row["type"]: (row["count"], row["bytes"]) for row in answer["rows"]},
                             {name: (counts[name], sizes[name]) for name in +counts}, dump)
            self.assertEqual({note["kind"] for note in answer["notes"]} - {"info"}, set())

    def test_node_snapshots(self):
        before, after = (RECORDED / f"node-{when}.heapsnapshot.gz" for when in ("before", "after"))
        types = by_type("heap", "diff", before, after)
        self.assertEqual([sum(row[column] for row in types.values())
                          for column in ("old_count", "new_count")], [39510, 40948])
        expected = {"Session": (20, 320), "Captured": (5, 125), "(closure) onTick": (5, 125),
                    "Stable": (100, 100), "Temp": (75, 0)}
        self.assertEqual({name: (types[name]["old_count"], types[name]["new_count"])
                          for name in expected}, expected)
        self.assertEqual(outline(rows("heap", "paths", after, "--type", "Session"))[:4],
                         ["Session", " (array) via []", "  Map via table",
                          "   global via sessionCache"])
        self.assertEqual(outline(rows("heap", "paths", after, "--type", "Captured"))[:5],
                         ["Captured", " system / Context via captured",
                          "  (closure) onTick via context", "   Array via []",
                          "    global via listeners"])

    def test_without_a_profiler_pin_sites_are_unknown(self):
        answer = result("pins", RECORDED / "pinned-noprofiler.nettrace")
        self.assertEqual({row["pinned_at"] for row in answer["rows"]}, {None})
        self.assertEqual(sum("AllocReceiveBuffers" in (row["allocated_at"] or "")
                             for row in answer["rows"]), 10)
        self.assertIn("profiler", notes(answer, "not_recorded"))

    def test_pins_that_collections_logged_on_windows(self):
        for name, count in (("gcevents", 2), ("net.4.5.2.x64", 3), ("net.4.5.2.x86", 1)):
            table = rows("pins", CORPUS / f"etl/{name}.etl.zip")
            self.assertEqual(sum(row["collections"] for row in table), count)
