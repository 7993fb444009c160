"""Each way in which a file can describe a payload, and payloads that do not fit."""
import gzip
import random
import struct

from support.cli import Scenario, notes, result, rows, strata
from support.etl_writer import CLR, ZERO, Etl, guid, wstr
from support.nettrace_writer import Nettrace, sized, string, varint

PROVIDER = "11111111-2222-3333-4444-555555555555"
MANIFEST = f"""<?xml version="1.0" encoding="utf-8"?>
<instrumentationManifest xmlns:win="http://manifests.microsoft.com/win/2004/08/windows/events">
<instrumentation><events><provider name="Café-Shop" guid="{{{PROVIDER.upper()}}}">
<events><event value="0x7" task="Order" opcode="win:Start" template="T"/></events>
<templates><template tid="T">
<data name="size" inType="win:UInt8" map="Sizes"/><data name="n" inType="win:UInt16"/>
<struct name="items" count="n"><data name="code" inType="win:AnsiString" length="3"/>
<data name="port" inType="win:UInt16" outType="win:Port"/></struct>
<data name="at" inType="win:Pointer"/>
</template></templates>
<maps><valueMap name="Sizes"><map value="2" message="$(string.big)"/></valueMap></maps>
</provider></events></instrumentation>
<localization><resources><stringTable><string id="big" value="Large"/></stringTable></resources>
</localization></instrumentationManifest>
"""
ORDER = b"\2\2\0tea\0\x50ab\0\1\xbb" + struct.pack("<Q", 2**63 + 1)
ORDER_FIELDS = dict(size=2, n=2, items=[dict(code="tea", port=80), dict(code="ab", port=443)],
                    at="0x8000000000000001")


def log_manifest(etl, time, pid, text, size=300):
    data = text.encode()
    pieces = [data[at:at + size] for at in range(0, len(data), size)]
    for i, piece in enumerate(pieces):
        envelope = b"\1\1\0\x5b" + struct.pack("<HH", len(pieces), i)
        etl.event(time, PROVIDER, 0xFFFE, envelope + piece, pid, 1, opcode=0xFE)


def tracelogging(fields):
    """The extended items of an event called Log/Note."""
    items = {11: b"\x81\0Note\0" + fields, 12: b"Log\0"}
    return [(kind, struct.pack("<H", len(data) + 2) + data) for kind, data in items.items()]


def fields_6(*fields):
    return struct.pack("<H", len(fields)) + b"".join(sized(string(n) + t) for n, t in fields)


class Described(Scenario):
    def fields(self, trace, pattern, *options):
        path = self.write("trace", trace.build())
        return [row["fields"] for row in rows("events", path, "-e", pattern, *options)]

    def test_a_manifest_as_users_save_it(self):
        etl = Etl()
        etl.event(ZERO + 1, PROVIDER, 7, ORDER, 1, 1, opcode=1)
        self.assertEqual(self.fields(etl, PROVIDER), [{"_bytes": ORDER.hex()}])
        for contents in (MANIFEST, "\ufeff\n" + MANIFEST.replace("\n", "\r\n"),
                         MANIFEST.encode("utf-16"), gzip.compress(MANIFEST.encode())):
            options = ("--manifest", self.write("shop.man", contents), "-w", "size=large")
            self.assertEqual(self.fields(etl, "Café-Shop/Order/Start", *options), [ORDER_FIELDS])
        for contents, cause in ((MANIFEST[:400], "XML line"), ("<a/>", "no <provider>")):
            failure = strata("events", self.folder / "trace", "--manifest",
                             self.write("bad.man", contents), status=3)
            self.assertRegex(failure.stderr, "bad.man.*" + cause)

    def test_counters_and_user_data_in_a_manifest_are_passed_over(self):
        etl = Etl()
        etl.event(ZERO + 1, PROVIDER, 7, ORDER, 1, 1, opcode=1)
        text = MANIFEST.replace("</events></instr", f"""</events><counters>
            <provider providerGuid="{{{CLR}}}"><counterSet/></provider></counters></instr""")
        text = text.replace("</template>", "<UserData><data>%1</data></UserData></template>")
        self.assertEqual(self.fields(etl, "Order*", "--manifest", self.write("m", text)),
                         [ORDER_FIELDS])

    def test_a_payload_may_outgrow_any_manifest_but_an_event_sources_own(self):
        etl = Etl()
        etl.event(ZERO + 1, PROVIDER, 7, ORDER + b"\xab", 1, 1, opcode=1)
        self.assertEqual(self.fields(etl, "Order*", "--manifest", self.write("m", MANIFEST)),
                         [dict(ORDER_FIELDS, _rest="ab")])
        log_manifest(etl, ZERO + 2, 1, MANIFEST)
        self.assertEqual(self.fields(etl, "Order*"), [dict(_bytes=ORDER.hex() + "ab")])

    def test_only_the_last_text_may_lack_its_nul(self):
        etl, url = Etl(), wstr("http://a/")
        for payload in (url + url, url + url[:-2], url[:-2], url + url[:-3]):
            etl.event(ZERO, PROVIDER, 0, payload, 1, 1, items=tracelogging(b"a\0\1b\0\1"))
        self.assertEqual([found.get("b") for found in self.fields(etl, "Log")],
                         ["http://a/", "http://a/", None, None])

    def test_an_event_that_is_one_string(self):
        etl = Etl()
        for flags in (4, 0):
            etl.event(ZERO, PROVIDER, 0, wstr("é"), 1, 1, flags=flags)
        self.assertEqual(self.fields(etl, PROVIDER), [dict(Message="é"), dict(_bytes="e9000000")])

    def test_registry_calls_and_packed_switches(self):
        for pointer_size in (4, 8):
            etl = Etl(pointer_size=pointer_size)
            for opcode, start in ((16, ZERO - 5000), (25, 0)):
                etl.kernel(ZERO, 9, opcode, struct.pack("<qII", start, 2, 0) + etl.pointers(16) +
                           wstr("Run"))
            etl.kernel(ZERO, 5, 37, struct.pack("<q16I16x", ZERO, *range(16)) + b"\1\2")
            common = dict(Status=2, Index=0, KeyHandle="0x10")
            self.assertEqual(self.fields(etl, "Registry/QueryValue|Registry/KCBRundownEnd"), [
                dict(common, ElapsedTimeMSec=0.5, ValueName="Run"), dict(common, KeyName="Run")])
            packed, = self.fields(etl, "Thread/CompCS")
            self.assertEqual((packed["ThreadIDs"][15], packed["Switches"]), (15, "0102"))

    def test_each_process_has_the_manifest_that_it_logged(self):
        etl = Etl()
        for pid in (1, 2):
            etl.event(ZERO + pid, PROVIDER, 7, ORDER, pid, pid)
        log_manifest(etl, ZERO + 3, 1, MANIFEST)
        log_manifest(etl, ZERO + 4, 2, MANIFEST.replace('name="at"', 'name="where"'))
        log_manifest(etl, ZERO + 5, 1, MANIFEST, size=5000)
        self.assertEqual([list(found)[-1] for found in self.fields(etl, "Order*")], ["at", "where"])

    def test_tracelogging(self):
        etl = Etl()
        schema = (b"fixed\0\x26\2\0" b"texts\0\x57" b"chars\0\xc4\2" b"pairs\0\xd8\2" b"a\0\3"
                  b"b\0\x8b\x80\5" b"sid\0\x13" b"custom\0\x6e\1\0?" b"nan\0\x0c")
        payload = (b"\1\0\2\0" b"\2\0\1\0x\0\0" b"\2\0hi" b"\1\0\xff" + struct.pack("<f", 0.1) +
                   b"\1\1\0\0\0\0\0\5\x12\0\0\0" b"\1\0\xab" + struct.pack("<d", float("nan")))
        etl.event(ZERO + 1, PROVIDER, 0, payload, 1, 1, items=tracelogging(schema))
        self.assertEqual(self.fields(etl, "Log/Note"), [dict(
            fixed=[1, 2], texts=["x", ""], chars="hi", pairs=[dict(a=-1, b=0.1)], sid="S-1-5-18",
            custom="ab", nan="NaN")])

    def test_nettrace_6(self):
        trace = Nettrace(version=6)
        described = fields_6(("signed", b"\x14"), ("name", b"\x13\x17"), ("flag", b"\x1a"),
                             ("grid", b"\x16\x16\6\2\0\2\0"), ("near", b"\x18\x17"),
                             ("far", b"\x19\x08"), ("inner", b"\1" + fields_6(("n", b"\x15"))))
        payload = varint(5) + sized("é".encode()) + b"\1" + b"\1\2\3\4"
        payload += struct.pack("<4H", 6, 2, 22, 2) + varint(300) + b"ok\7\0"
        trace.event(1, "App", 1, payload, pid=1, name="All", fields=described)
        self.assertEqual(self.fields(trace, "All"), [dict(
            signed=-3, name="é", flag=True, grid=[[1, 2], [3, 4]], near="ok", far=[7],
            inner=dict(n=300))])

    def test_runtime_versions_and_misfits(self):
        etl, start = Etl(pointer_size=4), struct.pack("<4IH", 3, 2, 1, 0, 9)
        for time, (version, payload) in enumerate([(0, start[:8]), (1, start), (2, start),
                                                   (9, start + bytes(8) + b"\xab")]):
            etl.event(ZERO + time, CLR, 1, payload, 1, 1, version=version)
        known = dict(Count=3, Depth=2, Reason=1, Type=0, ClrInstanceID=9)
        self.assertEqual(self.fields(etl, "GC/Start"), [
            dict(Count=3, Reason=2), known, {"_bytes": start.hex()},
            dict(known, ClientSequenceNumber=0, _rest="ab")])
        self.assertIn("do not fit", notes(result("events", self.folder / "trace"), "unresolved"))

    def test_file_keys_are_named_by_time(self):
        etl = Etl()
        etl.classic(ZERO, "9b79ee91-b5fd-41c0-a243-4248e266e9d0", 35,
                    wstr("\\Device\\V\\") + wstr("C:\\"))
        etl.thread(ZERO, 7, 70)
        read = struct.pack("<4Q3I", 4096, 1, 2, 99, 70, 512, 0)
        for time, (opcode, name) in enumerate([(67, ""), (35, "old"), (67, ""), (32, "new"),
                                               (67, "")], 1):
            payload = etl.pointers(99) + wstr("\\device\\v\\" + name) if name else read
            etl.kernel(ZERO + time, 4, opcode, payload, version=3, kind="perfinfo")
        found = rows("events", self.write("files.etl", etl.build()), "-e", "FileIO/Read", "-p", 7)
        self.assertEqual([(row["tid"], row["fields"].get("FileName")) for row in found],
                         [(70, "C:\\old"), (70, None), (70, "C:\\new")])

    def test_random_descriptions_give_fields_or_bytes(self):
        chance, etl, old, new = random.Random(5), Etl(), Nettrace(), Nettrace(version=6)

        def noise(choices, most):
            return b"".join(chance.choice(choices) for _ in range(chance.randrange(most)))

        small = [bytes([value]) for value in (0, 0, 0, 1, 2, 255)]
        words = [struct.pack("<I", value) for value in (0, 1, 1, 2, 3, 6, 15, 18, 19)]
        for i in range(1500):
            payload = noise(small, 24)
            schema = b"".join(b"f\0" + bytes([chance.randrange(256), chance.randrange(4)])
                              [:chance.randrange(1, 3)] for _ in range(chance.randrange(4)))
            etl.event(ZERO + i, PROVIDER, 0, payload, 1, 1, items=tracelogging(schema))
            etl.event(ZERO + i, CLR, i % 310, noise(small, 90), 1, 1, version=i % 5)
            etl.kernel(ZERO + i, chance.choice([1, 2, 4, 5, 6, 8, 9, 11, 26]), i % 80,
                       noise(small, 90), version=i % 4)
            etl.classic(ZERO + i, "bbccf6c1-6cd1-48c4-80ff-839482e37671", 32 + i % 2,
                        guid(PROVIDER) + noise(words, 60))
            old.event(i, "App", i, payload, name="E", fields=noise(words, 9))
            kinds = [bytes([kind]) for kind in (1, 2, 4, 15, 16, 19, 20, 22, 23, 24, 25)]
            new.event(i, "App", i, payload, pid=1, name="E",
                      fields=fields_6(("f", noise(kinds, 4))))
        for trace in (etl, old, new):
            found = self.fields(trace, "*")
            self.assertGreaterEqual(len(found), 1500)
            self.assertTrue(any("_bytes" in one for one in found))
            self.assertTrue(any(set(one) - {"_bytes", "_array"} for one in found))

    def test_nesting_without_end(self):
        etl = Etl()
        etl.event(ZERO, PROVIDER, 0, b"\1", 1, 1, items=tracelogging(b"s\0\x98\1" * 1500))
        etl.event(ZERO, PROVIDER, 0, b"\1", 1, 1,
                  items=tracelogging(b"s\0\xb8\1\xff\xff" * 20 + b"e\0\x98\0"))
        self.assertEqual(self.fields(etl, "Log"), [{"_bytes": "01"}] * 2)
