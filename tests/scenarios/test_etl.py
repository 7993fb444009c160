"""ETL files built to order, for what the public corpus does not show."""
import io
import random
import struct
import zipfile

from support import clr_payloads as clr
from support.cli import Scenario, notes, result, rows, strata
from support.etl_writer import CLR, CLR_RUNDOWN, KERNEL_BASE, MS, ZERO, Etl

PROVIDER = "11111111-2222-3333-4444-555555555555"
A, B, C = 0x10000, 0x20000, 0x30000


def machine(**options):
    """One process, with the images a, b and c and the thread 7."""
    etl = Etl(**options)
    etl.kernel_base = KERNEL_BASE if etl.pointer_size == 8 else 0x80000000
    etl.process(ZERO, 10, "App.exe")
    etl.thread(ZERO, 10, 7)
    etl.interval(ZERO, MS)
    etl.image(ZERO, 0, etl.kernel_base, 0x1000, r"\SystemRoot\ntoskrnl.exe")
    for base, name in ((A, "a"), (B, "b"), (C, "c")):
        etl.image(ZERO, 10, base, 0x1000, rf"\Device\HarddiskVolume1\{name}.dll")
    return etl


def busy(samples=600, **options):
    etl = machine(**options)
    for i in range(samples):
        etl.sample_with_stack(ZERO + MS * (i + 1), 10, 7, [B + i, A], cpu=i % 3)
    return etl


class EtlScenario(Scenario):
    def save(self, etl, **options):
        return self.write("t.etl", etl.build(**options))

    def folded(self, trace, *options, metric="samples"):
        trace = self.save(trace) if isinstance(trace, Etl) else trace
        text = strata("export", trace, "--to", "folded", "--metric", metric, *options).stdout
        return {stack.replace("!?", ""): float(count)
                for stack, count in (line.rsplit(" ", 1) for line in text.splitlines())}


class Container(EtlScenario):
    def test_pointer_sizes_and_compression_give_the_same_stacks(self):
        for pointer_size in (4, 8):
            for is_compressed in (False, True):
                etl = busy(pointer_size=pointer_size)
                etl.sample_with_stack(ZERO + 900 * MS, 10, 7, [etl.kernel_base, A])
                trace = self.save(etl, is_compressed=is_compressed)
                self.assertEqual(self.folded(trace, "--strict"), {"a;b": 600, "a;ntoskrnl": 1})
                self.assertEqual(self.folded(trace, "--no-kernel"), {"a;b": 600, "a": 1})

    def test_every_match_length_and_distance_expands(self):
        generator, etl = random.Random(5), Etl(buffer_size=1 << 17)
        payloads = [(generator.randbytes(period) * 70000)[:size] for period in (1, 2, 7, 9, 17, 40)
                    for size in (5, 12, 30, 290, 3000)] + [b"\0" * 60000]
        for i, payload in enumerate(payloads):
            etl.event(ZERO + i, PROVIDER, 1, payload, 1, 1)
        plain = rows("events", self.save(etl))
        self.assertEqual(len(plain), len(payloads) + 1)
        self.assertEqual(rows("events", self.save(etl, is_compressed=True), "--strict"), plain)

    def test_rare_header_kinds(self):
        etl = machine()
        sample = struct.pack("<QIHBB", A, 7, 1, 0, 0)
        etl.kernel(ZERO + 1, 15, 46, sample, kind="compact")
        etl.kernel(ZERO + 2, 15, 46, sample, kind="system")
        etl.sample(ZERO + 3, 7, A, counters=3)
        etl.classic(ZERO + 4, "ce1dbfb4-137e-4da6-87b0-3f59aa102cbc", 46, sample, is_instance=True)
        self.assertEqual(self.folded(etl, "--strict"), {"a": 4})

    def test_events_come_in_time_order_on_any_number_of_threads(self):
        trace = self.save(busy(), is_compressed=True)
        events = rows("events", trace, "--jobs", 1)
        times = [event["time_ms"] for event in events]
        self.assertEqual(times, sorted(times))
        self.assertEqual(rows("events", trace, "--jobs", 7), events)

    def test_a_large_file_is_opened_by_its_headers_alone(self):
        etl = busy(buffer_size=1 << 20)
        for cpu in range(3, 40):
            etl.sample_with_stack(ZERO + cpu, 10, 7, [B, A], cpu=cpu)
        self.assertEqual(self.folded(etl, "--strict"), {"a;b": 637})

    def test_each_clock(self):
        for clock, expected_ms in ((1, 2), (2, 1), (3, 0.005)):
            etl = Etl()
            etl.header.update(clock=clock, frequency=5_000_000)
            etl.event(ZERO + 10_000, PROVIDER, 1, b"", 1, 1)
            self.assertEqual(rows("events", self.save(etl))[-1]["time_ms"], expected_ms)


class Collections(EtlScenario):
    @staticmethod
    def parts():
        names = Etl(zero=ZERO + 5)
        names.event(ZERO + 9 * MS, CLR_RUNDOWN, 144, clr.method(0x5000, 16, "T", "Run"), 10, 7)
        names.event(ZERO + 9 * MS, CLR_RUNDOWN, 154, clr.module(r"C:\Lib.dll"), 10, 7)
        kernel = machine(zero=ZERO - 5)
        kernel.sample_with_stack(ZERO + MS, 10, 7, [0x5004, A])
        return {"X.etl": Etl().build(), "x.Kernel.ETL": kernel.build(),
                "X.clrRundown.etl": names.build()}

    def test_siblings_a_folder_a_zip_and_a_diagsession(self):
        session = io.BytesIO()
        with zipfile.ZipFile(session, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("metadata.xml", "<Package/>")
            for name, data in self.parts().items():
                self.write(f"loose/{name}", data)
                archive.writestr(f"0AB1\\{name}", data)
        for path in (self.folder / "loose/X.etl", self.folder / "loose",
                     self.write("x.diagsession", session.getvalue())):
            self.assertEqual(self.folded(path), {"a;Lib!T.Run()": 1})

    def test_a_part_beside_its_merged_file_is_not_counted_again(self):
        merged = busy()
        merged.header["mode"] |= 0x10000
        self.write("t.kernel.etl", busy(zero=ZERO + 1).build())
        top = result("top", self.save(merged), "--metric", "samples")
        self.assertEqual(top["rows"][0]["inclusive"], 600)
        self.assertIn("t.kernel.etl is left out", notes(top, "info"))

    def test_numbered_runs_are_not_one_collection(self):
        for run in (1, 2):
            etl = busy(10, zero=ZERO - run)
            etl.header["start"] += run * 10**11
            self.write(f"app.{run}.etl", etl.build())
        self.assertIn("different times", strata("top", self.folder, status=3).stderr)

    def test_a_32_bit_part_does_not_move_the_kernel(self):
        etl = machine()
        etl.image(ZERO, 10, 0x7FF600000000, 0x1000, r"\high.dll")
        etl.sample_with_stack(ZERO + MS, 10, 7, [0x7FF600000000])
        self.write("t.kernel.etl", etl.build())
        self.assertEqual(self.folded(Etl(4, zero=ZERO - 1), "--no-kernel"), {"high": 1})

    def test_unrelated_traces_in_one_folder_are_not_mixed(self):
        other = busy()
        other.header["boot"] += 10**12
        self.write("other.etl", other.build())
        self.save(busy())
        self.assertIn("do not share a clock", strata("top", self.folder, status=3).stderr)


class Stacks(EtlScenario):
    def test_a_key_means_its_next_definition(self):
        etl = machine()
        for time, base in ((ZERO + MS, A), (ZERO + 2 * MS, A), (ZERO + 5 * MS, B)):
            if base == B:
                etl.define_key(time - 1, 99, [A, C])
            etl.sample(time, 7, base)
            etl.stack(time + 1, time, 10, 7, [99], opcode=38)
        etl.define_key(ZERO + 9 * MS, 99, [B, C], opcode=36)
        self.assertEqual(self.folded(etl), {"c;a": 2, "c;b": 1})

    def test_one_user_half_completes_every_waiting_kernel_half(self):
        etl = machine()
        etl.thread(ZERO, 10, 8)
        for i, tid in enumerate((7, 7, 8)):
            etl.sample_with_stack(ZERO + MS * (i + 1), 10, tid, [KERNEL_BASE])
        etl.stack(ZERO + 5 * MS, ZERO + 2 * MS, 10, 7, [B, A])
        self.assertEqual(self.folded(etl), {"a;b;ntoskrnl": 2, "ntoskrnl": 1})

    def test_a_key_that_is_never_defined_is_noted(self):
        etl = machine()
        etl.sample(ZERO + MS, 7, A)
        etl.stack(ZERO + MS + 1, ZERO + MS, 10, 7, [99], opcode=38)
        self.assertIn("1 of 1 stack keys", notes(result("top", self.save(etl)), "unresolved"))

    def test_an_address_is_named_by_what_it_held_at_the_time(self):
        etl = machine()
        etl.sample_with_stack(ZERO + MS, 10, 7, [B, A])
        etl.image(ZERO + 2 * MS, 10, B, 0x1000, r"\b.dll", opcode=2)
        etl.sample_with_stack(ZERO + 3 * MS, 10, 7, [C, A])
        etl.image(ZERO + 4 * MS, 10, B, 0x1000, r"\later.dll", opcode=10)
        etl.sample_with_stack(ZERO + 5 * MS, 10, 7, [B, A])
        self.assertEqual(self.folded(etl), {"a;b": 1, "a;c": 1, "a;later": 1})

    def test_the_clrs_own_stack_belongs_to_its_previous_event(self):
        etl = machine()
        walk = struct.pack("<HHIQQ", 0, 0, 2, B, A)
        etl.event(ZERO + 1, CLR, 10, clr.allocation_tick(100, "Kept", 10), 10, 7, version=4)
        etl.event(ZERO + 2, CLR, 82, walk, 10, 7)
        etl.event(ZERO + 3, CLR, 10, clr.allocation_tick(50, "Bare", 10), 10, 7, version=4)
        etl.event(ZERO + 4, CLR, 145, b"", 10, 7)
        etl.event(ZERO + 5, CLR, 82, walk, 10, 7)
        stacks = self.folded(etl, metric="alloc")
        self.assertEqual(stacks.pop("a;b;Kept"), 100)
        self.assertEqual([(stack.split(";")[-1], "a;" in stack) for stack in stacks],
                         [("Bare", False)])


class Processes(EtlScenario):
    def namesakes(self):
        """Two runs of App.exe that use the same ids in turn."""
        etl = machine()
        etl.sample_with_stack(ZERO + MS, 10, 7, [A])
        etl.process(ZERO + 2 * MS, 10, "App.exe", opcode=2)
        etl.process(ZERO + 3 * MS, 10, "App.exe", opcode=1)
        etl.thread(ZERO + 3 * MS, 10, 7, opcode=1)
        etl.image(ZERO + 3 * MS, 10, A, 0x1000, r"\second.dll", opcode=10)
        etl.sample_with_stack(ZERO + 4 * MS, 10, 7, [A])
        etl.sample(ZERO + 5 * MS, 0, KERNEL_BASE)
        return self.save(etl)

    def test_a_name_picks_the_last_one_started(self):
        top = result("top", self.namesakes(), "-p", "app")
        self.assertEqual([row["name"] for row in top["rows"]], ["second!?"])
        self.assertIn("Several processes", notes(top, "info"))

    def test_an_unknown_name_lists_the_busiest(self):
        self.assertIn("App.exe (10)", strata("top", self.namesakes(), "-p", "x", status=2).stderr)

    def test_idle_samples_count_only_on_request(self):
        for options, total in (((), 2), (("--idle",), 3)):
            top = rows("top", self.namesakes(), "--metric", "samples", *options)
            self.assertEqual(sum(row["exclusive"] for row in top), total)

    def test_what_is_listed_only_at_the_end_still_names_earlier_samples(self):
        etl = Etl()
        etl.sample(ZERO + MS, 7, A)
        etl.process(ZERO + 9 * MS, 10, "Late.exe", opcode=4)
        etl.thread(ZERO + 9 * MS, 10, 7, opcode=4)
        etl.image(ZERO + 9 * MS, 10, A, 0x1000, r"\a.dll", opcode=4)
        self.assertEqual(self.folded(etl, "-p", "LATE.exe"), {"a": 1})


class Time(EtlScenario):
    def test_cpu_time_follows_the_sampling_interval(self):
        etl = machine()
        etl.interval(ZERO + 1, MS // 8)
        for i in range(16):
            etl.sample(ZERO + MS + i, 7, A)
        self.assertEqual(rows("top", self.save(etl))[0]["exclusive"], 2)

    def test_the_interval_applies_to_samples_before_its_record(self):
        etl = Etl()
        for i in range(16):
            etl.sample(ZERO + MS + i, 7, A)
        etl.interval(ZERO + 2 * MS, MS // 8)
        self.assertEqual(rows("top", self.save(etl))[0]["exclusive"], 2)

    def switching(self):
        etl = machine()
        etl.switch(ZERO, 7, 0)
        etl.sample_with_stack(ZERO + MS, 10, 7, [A])
        for out_ms, in_ms, state, frames in ((2, 42, 5, [B, A]), (43, 50, 1, [C, A])):
            etl.switch(ZERO + out_ms * MS, 0, 7, old_state=state)
            etl.switch(ZERO + in_ms * MS, 7, 0)
            etl.stack(ZERO + in_ms * MS + 1, ZERO + in_ms * MS, 10, 7, frames)
        return self.save(etl)

    def wall(self, *options):
        return {row["name"]: row["exclusive"]
                for row in rows("top", self.switching(), "--metric", "wall", *options)
                if row["exclusive"]}

    def test_wall_time_shows_where_a_thread_was_blocked(self):
        self.assertEqual(self.wall(), {"a!?": 1, "b!?": 40, "c!?": 7})
        names = [row["name"] for row in rows("tree", self.switching(), "--metric", "wall")]
        self.assertEqual(names[-4:], ["b!?", "(blocked)", "c!?", "(waiting for a CPU)"])

    def test_a_time_range_cuts_a_wait(self):
        self.assertEqual(self.wall("--start", 10, "--end", 45), {"b!?": 32, "c!?": 2})


class Damage(EtlScenario):
    def total(self, data, kind="truncated"):
        top = result("top", self.write("t.etl", data), "--metric", "samples")
        return sum(row["exclusive"] for row in top["rows"]), notes(top, kind)

    def test_a_cut_is_noted_even_between_buffers(self):
        for is_compressed in (False, True):
            data = busy().build(is_compressed)
            last = 0
            while last + struct.unpack_from("<I", data, last)[0] < len(data):
                last += struct.unpack_from("<I", data, last)[0]
            for size in (last, last + 80):
                total, note = self.total(data[:size])
                self.assertTrue(400 < total < 600, total)
                self.assertIn(f"cut off at byte {size}", note)
            strata("top", self.folder / "t.etl", "--strict", status=3)

    def test_a_circular_log_is_whole_full_or_cut(self):
        etl = busy()
        size = len(etl.build())
        etl.header.update(mode=2, most=1)
        self.assertEqual(result("events", self.save(etl), "--stats")["notes"], [])
        self.assertIn("cut off", self.total(etl.build()[:-8192])[1])
        etl.header.update(mode=0x2002, most=size // 1024)
        data = etl.build()
        wrapped = data[:8192] + data[-8192:] + data[8192:-8192]
        answer = result("top", self.write("t.etl", wrapped), "--metric", "samples", "--strict")
        self.assertEqual(sum(row["exclusive"] for row in answer["rows"]), 600)
        self.assertIn("circular log is full", notes(answer, "lost_events"))

    def test_another_codec_is_refused_only_if_the_bytes_agree(self):
        etl = busy()
        etl.header["codec"] = 4
        data = bytearray(etl.build(is_compressed=True))
        self.assertEqual(self.total(data), (600, ""))
        data[8192 + 72:8192 + 80] = b"\xff" * 8
        self.assertIn("Xpress Huffman", strata("top", self.write("t.etl", data), status=3).stderr)

    def test_a_damaged_buffer_costs_only_itself(self):
        for is_compressed in (False, True):
            data = bytearray(busy().build(is_compressed))
            data[8192:8196] = b"\xff" * 4
            total, note = self.total(data)
            self.assertTrue(450 < total < 600, total)
            self.assertIn("bytes 8192 to", note)

    def test_a_damaged_record_is_placed(self):
        data = bytearray(busy().build())
        data[8192 + 72 + 3] = 0x12
        self.assertIn("byte 8264", self.total(data)[1])

    def test_losses_are_counted(self):
        etl = busy()
        etl.header.update(events_lost=12, buffers_lost=3)
        self.assertIn("12 events and 3 whole buffers", self.total(etl.build(), "lost_events")[1])

    def test_a_bad_header_field_does_not_refuse_the_file(self):
        for field, value in (("start", 2**63 + 5), ("start", 0), ("frequency", 0), ("clock", 77)):
            etl = busy()
            etl.header[field] = value
            self.assertEqual(self.total(etl.build())[0], 600)

    def test_buffers_that_expand_without_bound_are_refused(self):
        etl = Etl()
        bomb = bytearray(etl.buffer(bytes(100), 0, is_compressed=True))
        struct.pack_into("<I", bomb, 0x30, 16 << 20)
        refused = strata("top", self.write("t.etl", etl.build() + bomb * 20), status=3)
        self.assertIn("expand to more than", refused.stderr)

    def test_zeros_after_the_last_buffer_are_no_damage(self):
        self.assertEqual(self.total(busy().build() + b"\0" * 20000), (600, ""))
