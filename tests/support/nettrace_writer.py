"""Describes a nettrace of version 4, 5 or 6 and gives its bytes. Times are in nanoseconds."""
import struct

from support.etl_writer import wstr

MS = 1_000_000
CLR = "Microsoft-Windows-DotNETRuntime"
CLR_RUNDOWN = "Microsoft-Windows-DotNETRuntimeRundown"
SAMPLER = "Microsoft-DotNETCore-SampleProfiler"
EXTERNAL, MANAGED = 1, 2
BLOCK_KINDS = {"Trace": 1, "EventBlock": 2, "MetadataBlock": 3, "SPBlock": 4, "StackBlock": 5,
               "Threads": 6, "RemovedThreads": 7, "Labels": 8}


def varint(value):
    value &= 2**64 - 1
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def string(text):
    """As version 6 writes one in its tables."""
    return varint(len(text.encode())) + text.encode()


def sized(data):
    """With a 16-bit size before it, as version 6's rows and the Universal events' strings."""
    return struct.pack("<H", len(data)) + data


class Nettrace:
    """Add events, call `flush` to end a block and `sequence_point` to end a region, then `build`.

    `version` 6 has several processes unless `pid` is given.
    """

    def __init__(self, version=4, pid=None, pointer_size=8, is_compressed=True, processors=4,
                 frequency=1_000_000_000, year=2024, zero=0, properties=None):
        self.version, self.pointer_size, self.is_compressed = version, pointer_size, is_compressed
        self.pid = pid or (None if version >= 6 else 100)
        self.kinds, self.stacks, self.threads, self.numbers, self.events = {}, {}, {}, {}, []
        header = struct.pack("<8hqqi", year, 2, 4, 29, 12, 0, 0, 0, zero, frequency, pointer_size)
        if version >= 6:
            pairs = {"HardwareThreadCount": processors, **({"ProcessId": pid} if pid else {}),
                     **(properties or {})}
            self.out = bytearray(b"Nettrace" + struct.pack("<3I", 0, version, 0))
            self.block("Trace", header + struct.pack("<i", len(pairs)) +
                       b"".join(string(key) + string(str(value)) for key, value in pairs.items()))
        else:
            self.out = bytearray(b"Nettrace\x14\0\0\0!FastSerialization.1")
            self.out += self.object_type("Trace", version) + header
            self.out += struct.pack("<3i", self.pid, processors, MS) + b"\6"

    @staticmethod
    def object_type(name, version):
        return b"\5\5\1" + struct.pack("<3i", version, min(version, 4), len(name)) + \
            name.encode() + b"\6"

    def block(self, name, body):
        if self.version >= 6:
            self.out += struct.pack("<I", BLOCK_KINDS.get(name, 99) << 24 | len(body)) + body
            return
        self.out += self.object_type(name, 2) + struct.pack("<i", len(body))
        self.out += b"\0" * (-len(self.out) % 4) + body + b"\6"

    def records(self, events):
        """Each is (time, metadata id, sequence number, thread, stack id, labels id, payload)."""
        times = [event[0] for event in events]
        out = bytearray(struct.pack("<HHqq", 20, self.is_compressed, min(times), max(times)))
        last_time = last_number = 0
        for time, kind, number, thread, stack, labels, payload in events:
            if self.is_compressed:
                out += bytes([0x8F | 16 * (self.version >= 6)]) + varint(kind)
                out += varint((number - last_number - 1) % 2**32) + varint(thread) + varint(0)
                out += varint(thread) + varint(stack) + varint(time - last_time)
                out += (varint(labels) if self.version >= 6 else b"") + varint(len(payload))
                out += payload
                last_time, last_number = time, number
                continue
            body = struct.pack("<IIQQIIq", kind, number, thread, thread, 0, stack, time)
            body += struct.pack("<I", labels) if self.version >= 6 else b"\0" * 32
            body += struct.pack("<I", len(payload)) + payload
            body += b"\0" * (-len(body) % 4 if self.version < 6 else 0)
            out += struct.pack("<I", len(body)) + body
        return bytes(out)

    def kind(self, provider, event_id, name="", version=0, fields=None):
        """The metadata id. `fields` is the field list in this version's own encoding."""
        key = (provider, event_id, name, version)
        if key not in self.kinds:
            number = self.kinds[key] = len(self.kinds) + 1
            if self.version >= 6:
                row = varint(number) + string(provider) + varint(event_id) + string(name)
                row += (fields or b"\0\0") + sized(bytes([9, version]))
                self.block("MetadataBlock", b"\0\0" + sized(row))
            else:
                row = struct.pack("<I", number) + wstr(provider) + struct.pack("<I", event_id)
                row += wstr(name) + struct.pack("<QII", 0, version, 4) + (fields or b"\0" * 4)
                self.block("MetadataBlock", self.records([(0, 0, 0, 0, 0, 0, row)]))
        return self.kinds[key]

    def thread(self, tid, pid=None, name=None):
        if self.version < 6:
            return tid
        pid = self.pid if pid is None else pid
        if (pid, tid) not in self.threads:
            index = self.threads[pid, tid] = len(self.threads) + 1
            row = varint(index) + b"\2" + varint(pid) + b"\3" + varint(tid)
            self.block("Threads", sized(row + (b"\1" + string(name) if name else b"")))
        return self.threads[pid, tid]

    def stack(self, frames):
        if frames and tuple(frames) not in self.stacks:
            number = self.stacks[tuple(frames)] = len(self.stacks) + 1
            data = struct.pack(f"<{len(frames)}{'IQ'[self.pointer_size == 8]}", *frames)
            self.block("StackBlock", struct.pack("<3I", number, 1, len(data)) + data)
        return self.stacks.get(tuple(frames), 0)

    def event(self, time, provider, event_id, payload=b"", tid=1, pid=None, stack=(), lost=0,
              labels=0, **kind):
        """`stack` is leaf first. `lost` events were dropped on this thread just before."""
        thread = self.thread(tid, pid)
        self.numbers[thread] = self.numbers.get(thread, 0) + lost + 1
        self.events.append((time, self.kind(provider, event_id, **kind), self.numbers[thread],
                            thread, self.stack(stack), labels, payload))

    def sample(self, time, tid, stack, tag=MANAGED):
        self.event(time, SAMPLER, 0, struct.pack("<I", tag), tid, stack=stack)

    def universal(self, time, name, pid, *values, tid=None, stack=()):
        """An event of collect-linux. `values` are its fields in order, numbers and strings."""
        ids = ["ExistingProcess", "ProcessCreate", "ProcessExit", "ProcessMapping", "ProcessSymbol",
               "ProcessMappingMetadata"]
        payload = b"".join(sized(value.encode()) if isinstance(value, str) else varint(value)
                           for value in values)
        provider, event_id = ("Universal.System", ids.index(name)) if name in ids else \
            ("Universal.Events", ["cpu", "cswitch"].index(name) + 1)
        self.event(time, provider, event_id, payload, pid if tid is None else tid, pid, stack,
                   name=name)

    def flush(self):
        if self.events:
            self.block("EventBlock", self.records(self.events))
        self.events = []

    def sequence_point(self, time, flags=0):
        self.flush()
        if self.version >= 6:
            body = struct.pack("<qII", time, flags, len(self.numbers))
            body += b"".join(varint(thread) + varint(n) for thread, n in self.numbers.items())
        else:
            body = struct.pack("<qI", time, len(self.numbers))
            body += b"".join(struct.pack("<QI", *pair) for pair in self.numbers.items())
        self.block("SPBlock", body)
        self.stacks = {}
        if flags & 1:
            self.threads, self.numbers = {}, {}
        if flags & 2:
            self.kinds = {}

    def build(self):
        self.flush()
        return bytes(self.out) + (b"\0\0\0\0" if self.version >= 6 else b"\1")
