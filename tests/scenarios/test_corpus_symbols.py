"""NGEN PDBs and PDB identities in traces that were recorded on Windows."""
import collections
import zipfile

from support.cli import CORPUS, needs_corpus, read_tsv, rows
from support.native import SymbolScenario

ARCHIVE = CORPUS / "etl/net.4.5.x86.2016.etl.zip"
STUB = "DomainNeutralILStubClass.IL_STUB_PInvoke"
NGEN_MODULES = ("mscorlib.ni", "System.ni", "System.Xml.ni")


def ngen_methods(path, *options):
    return {row["name"].split("!", 1)[1]: (row["exclusive"], row["inclusive"])
            for row in rows("top", path, "--metric", "samples", *options)
            if row["name"].split("!")[0] in NGEN_MODULES}


def with_one_stub(methods):
    """The answer file is wrong about which stub is which. mscorlib.ni.pdb has 45,534 public symbols
    but 44,312 names, because stubs repeat theirs. The answers know one address for each name, as
    llvm-pdbutil does, and charge the others to the stub before them."""
    stubs = [counts for name, counts in methods.items() if name.startswith(STUB)]
    others = {name: counts for name, counts in methods.items() if not name.startswith(STUB)}
    return {**others, STUB: tuple(map(sum, zip(*stubs)))}


@needs_corpus
class Ngen(SymbolScenario):
    def test_methods_agree_with_the_independent_reader(self):
        expected = collections.defaultdict(dict)
        for row in read_tsv(CORPUS / "etl/net.4.5.x86.2016.methods.tsv"):
            # Its jitted methods have no argument list.
            if "(" in row["method"]:
                expected[row["pid"]][row["method"]] = (int(row["leaf_samples"]),
                                                       int(row["inclusive_samples"]))
        self.assertGreater(sum(map(len, expected.values())), 50)
        for pid, methods in expected.items():
            self.assertEqual(with_one_stub(ngen_methods(ARCHIVE, "-p", pid)),
                             with_one_stub(methods))

    def test_stubs_that_share_a_name_are_all_known(self):
        self.assertEqual(ngen_methods(ARCHIVE, "-p", 1980)[STUB + "(Int32, Int32)"], (0, 26))

    def test_the_unpacked_archive_gives_the_same_names(self):
        with zipfile.ZipFile(ARCHIVE) as archive:
            for name in archive.namelist():
                self.write(name.replace("\\", "/"), archive.read(name))
        names = ngen_methods(ARCHIVE)
        self.assertEqual(ngen_methods(self.folder), names)
        self.assertEqual(ngen_methods(self.folder / "PerfViewData.etl"), names)
        self.assertEqual(list(ngen_methods(ARCHIVE, "--symbols", "none")), ["?"])

    def test_the_report_tells_images_of_one_name_apart(self):
        report = rows("symbols", ARCHIVE, "--metric", "samples")
        self.assertEqual({(row["module"], row["format"], row["named_percent"])
                          for row in report if row["status"] == "found"},
                         {(module, "NGEN PDB", 100) for module in NGEN_MODULES})
        self.assertEqual({(row["symbol_file"], row["status"])
                          for row in report if row["module"] == "ntdll"},
                         {("ntdll.pdb", "not_found"), ("wntdll.pdb", "not_found")})
        expected = sum(int(row["leaf_samples"])
                       for row in read_tsv(CORPUS / "etl/net.4.5.x86.2016.modules.tsv")
                       if row["module"] == "clr.dll")
        self.assertEqual(sum(row["exclusive"] for row in report if row["module"] == "clr"),
                         expected)
