"""A heap is the same after a trip through .gcdump. test_record_peers has dotnet-gcdump read one."""
import json

from support import cli

RECORDED = cli.FIXTURES / "recorded"


class ExportGcdump(cli.Scenario):
    def export(self, source):
        dump = self.folder / "out.gcdump"
        self.messages = cli.strata("export", source, "--to", "gcdump", "-o", dump).stderr
        return dump

    def types(self, path):
        return {row["type"]: (row["count"], row["bytes"], row["retained_bytes"])
                for row in cli.rows("heap", "types", path)}

    def test_counts_sizes_and_retained_sizes_survive(self):
        for name in ("heap-after.nettrace", "heap-after.gcdump"):
            dump = self.export(RECORDED / name)
            self.assertEqual(self.types(dump), self.types(RECORDED / name))
            self.assertEqual(self.types(dump)["HeapDemo.LeakedView"], (510, 12240, 510 * 1048))
            cli.strata("info", dump, "--strict")

    def test_addresses_and_generations_survive(self):
        def objects(path):
            return {(row["address"], row["generation"])
                    for row in cli.rows("heap", "objects", path, "--type", "System.Double[]")}

        source = RECORDED / "pinned.nettrace"
        self.assertEqual(objects(self.export(source)), objects(source))
        self.assertNotIn(None, {generation for _, generation in objects(source)})

    def test_names_beyond_ascii_and_an_object_beyond_2_gb(self):
        names = ["", "Größe", "ボタン😀"]
        source = self.write("a.heapsnapshot", json.dumps({
            "snapshot": {"meta": {
                "node_fields": ["type", "name", "id", "self_size", "edge_count"],
                "node_types": [["synthetic", "object"]],
                "edge_fields": ["type", "name_or_index", "to_node"], "edge_types": [["element"]]},
                "node_count": 3, "edge_count": 2},
            "nodes": [0, 0, 1, 0, 2, 1, 1, 3, 64, 0, 1, 2, 5, 3 << 30, 0],
            "edges": [0, 0, 5, 0, 1, 10], "strings": names}))
        types = self.types(self.export(source))
        self.assertEqual((types[names[1]][1], types[names[2]][1]), (64, 2**31 - 1))
        self.assertIn("more than 2 GB", self.messages)

    def test_an_incomplete_heap_stays_marked(self):
        whole = (RECORDED / "heap-after.nettrace").read_bytes()
        dump = self.export(self.write("cut.nettrace", whole[:len(whole) // 2]))
        self.assertTrue(cli.notes(cli.result("heap", "types", dump), "capped_heap"))

    def test_a_file_without_a_heap_leaves_nothing(self):
        cli.strata("export", RECORDED / "cpu.nettrace", "--to", "gcdump", "-o",
                   self.folder / "out.gcdump", status=2)
        self.assertEqual(list(self.folder.iterdir()), [])
