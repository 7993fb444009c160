"""Seeded programs that write their own CLRProfiler, cperf and uprof logs, and keep the true
figures by plain arithmetic on whole stacks."""
import random
import struct
from collections import Counter
from dataclasses import dataclass, field


def walk(chance, stack, function_count):
    """One call or return. Recursion, direct and mutual, is common."""
    if stack and chance.random() < 0.35 + len(stack) / 40:
        stack.pop()
        return False
    is_again = stack and chance.random() < 0.3
    stack.append(chance.choice(stack[-3:]) if is_again else chance.randrange(1, function_count))
    return True


def by_function(weights):
    """Inclusive and exclusive sums of a counter whose keys are stacks."""
    inclusive, exclusive = Counter(), Counter()
    for stack, weight in weights.items():
        for function in set(stack):
            inclusive[function] += weight
        if stack:
            exclusive[stack[-1]] += weight
    return +inclusive, +exclusive


def uprof(functions, tokens, us_per_cycle=0.0005):
    """`functions` is pairs of address and name."""
    table = b"".join(struct.pack("<II", address, len(name)) + name for address, name in functions)
    return (struct.pack("<dI", us_per_cycle, len(functions)) + table
            + struct.pack(f"<{len(tokens)}I", *tokens))


def random_uprof(seed, frame_count):
    """The file, and for each frame its own cycles and its calls by stack."""
    chance = random.Random(seed)
    tokens, frames = [3], []
    for tick in range(1, frame_count + 1):
        cycles, calls, stack, totals = Counter(), Counter(), [], [0]
        steps = chance.choice([0, 10, 300, 4000])
        while steps > 0 or stack:
            path, steps = tuple(stack), steps - 1
            if steps > 0 and walk(chance, stack, 25):
                tokens.append(0x1000 + 4 * stack[-1])
                calls[tuple(stack)] += 1
                totals.append(0)
            elif path:
                del stack[len(path) - 1:]
                own = 4 * chance.choice([0, 1, chance.randrange(5000)])
                cycles[path] += own
                total = totals.pop() + own
                totals[-1] += total
                tokens.append(total | 1)
        tokens.append(tick << 2 | 3)
        frames.append((cycles, calls))
    return uprof([(0x1000 + 4 * i, b"P.C.F%d" % i) for i in range(25)], tokens), frames


@dataclass
class CperfTruth:
    samples: list = field(default_factory=list)  # thread, ms, stack, count, ms charged
    allocations: list = field(default_factory=list)  # thread, ms, stack, class, objects, bytes
    live: Counter = field(default_factory=Counter)


def random_cperf(seed, record_count, dialect="saved"):
    """Stacks are of (function, line); the lines of function F are 10 F to 10 F + 2."""
    chance, truth = random.Random(seed), CperfTruth()
    place = ":{:x}" if dialect == "earlier" else ":0x{:X}"
    lines = ["prf stm 2020-02-29 23:59:59.999", 'mod ldf 0x50 0x0 0x1 0x0 "/bin/M.dll"']
    late = ['fil src 0x0 "a.cs"'] if dialect == "saved" else []
    for i in range(20):
        ids = f"0x{i:x} 0x{0x7000 + i:x}"
        if dialect == "earlier":
            late.append(f"fun cmf {' '.join(ids.split()[::-1])} 0x9 0x50 0x6000001 0x0")
        else:
            late.append(f"fun inf {ids} 0x9 0x50 0x6000001")
        late += [f'fun nam 0x{i:x} "C::F{i}" "void" "()"', f'cls nam 0x{i:x} "T{i}"']
        if dialect == "saved" and i:
            late += [f"lin src 0x{n:x} 0x0 0x{i:x} {n} 1 {n} 9" for n in range(10 * i, 10 * i + 3)]
    stacks, charged, now, latest, resumed, is_paused = {}, {}, 0, 0, 0, False
    for _ in range(record_count):
        now += chance.randrange(3)
        if chance.random() < (0.05 if is_paused else 0.002):
            is_paused = not is_paused
            lines.append(f"prf {'tps' if is_paused else 'trs'} {now}")
            resumed = resumed if is_paused else now
        thread = chance.randrange(min(5, 1 + now // 200))
        if thread not in stacks:
            lines += [f"thr crt 0x99{thread} 0x{thread}", f"thr aos 0x{thread} {100 + thread}"]
            stacks[thread], charged[thread] = [], latest
        old = stacks[thread]
        functions, kept = [function for function, _ in old], len(old)
        for _ in range(chance.randrange(5)):
            walk(chance, functions, 20)
            kept = min(kept, len(functions))
        stack = old[:kept] + [(f, 10 * f + chance.randrange(3)) for f in functions[kept:]]
        change = f"{kept}:{len(old)}"
        if kept and chance.random() < 0.5:
            stack[kept - 1] = (functions[kept - 1], 10 * functions[kept - 1] + chance.randrange(3))
            change += place.format(stack[kept - 1][1])
        change += "".join(f" 0x{f:x}" + place.format(line) for f, line in stack[kept:])
        stacks[thread], count, latest = stack, chance.randrange(4), now
        lines.append(f"sam str 0x{thread} {now} {count} {change}")
        if count and not is_paused:
            truth.samples.append((thread, now, tuple(stack), count,
                                  now - max(charged[thread], resumed)))
            charged[thread] = now
        if not count:
            kind, objects, size = chance.randrange(20), chance.randrange(1, 9), 1 << 28
            here = list(stack)
            if here:
                here[-1] = (functions[-1], 10 * functions[-1] + 2)
            lines.append(f"sam mem 0x{thread} {now} 0x{kind:x}:{objects}:{objects * size}"
                         + (place.format(here[-1][1]) if here else ""))
            if not is_paused:
                truth.allocations.append((thread, now, tuple(here), kind, objects, objects * size))
                truth.live[f"T{kind}"] += objects * size
        if dialect != "earlier" and chance.random() < 0.002:
            truth.live = Counter({name: size // 2 for name, size in truth.live.items()
                                  if chance.random() < 0.5})
            lines.append(f"gch alt {now} " + " ".join(
                f"0x{int(name[1:]):x}:1:{size}" for name, size in truth.live.items()))
    return "\n".join(lines + late) + "\n", truth


@dataclass
class Thing:
    address: int
    size: int
    kind: int
    stack: tuple
    generation: int = 0


class ClrProgram:
    """Threads that call and allocate, on a heap whose generations are compacted or swept.
    Generation G lies from (G + 1) << 40 on; 3 is the large object heap."""

    def __init__(self, seed, step_count, id_step=1):
        self.chance, self.id_step = random.Random(seed), id_step
        self.lines = ["f 0 NATIVE FUNCTION ( UNKNOWN ARGUMENTS ) 0 0", r"m 0 C:\A B\M.exe 0x40 0"]
        self.lines += [f"f {i} C::F{i} void () 0x{i:x}00 10 0 0" for i in range(1, 30)]
        self.lines += [f"t {i} 1 T{i}" for i in range(1, 10)]
        self.ids, self.last, self.heap, self.tops = {}, {}, [], [0] * 4
        self.calls, self.allocations = [], []  # step, thread, stack; and type, size
        self.moved, self.finalized, self.collections = Counter(), Counter(), [0] * 3
        stacks = {thread: [] for thread in (7, 4100, 123456789)}
        for step in range(step_count):
            if step % 1000 == 0:
                self.lines.append(f"z step {step}")
            if step % 2700 == 0:
                self.lines.append(f"i {step // 100}")
            thread = self.chance.choice(list(stacks))
            if walk(self.chance, stacks[thread], 30):
                self.lines.append(f"c {thread} {self.stack_id(thread, tuple(stacks[thread]))}")
                self.calls.append((step, thread, tuple(stacks[thread])))
            if self.chance.random() < 0.3:
                self.allocate(step, thread, tuple(stacks[thread]))
            if self.chance.random() < 0.002:
                self.collect(self.chance.choice([0, 0, 0, 1, 2]))
        self.text = "\n".join(self.lines) + "\n"

    def stack_id(self, thread, frames, *allocation):
        if (frames, allocation) not in self.ids:
            fresh = self.ids[frames, allocation] = (len(self.ids) + 1) * self.id_step
            base, base_frames, base_allocates = self.last.get(thread, (0, (), False))
            shared = 0
            while shared < min(len(frames), len(base_frames)) and \
                    frames[shared] == base_frames[shared]:
                shared += 1
            flag = 4 * shared + 2 * base_allocates + bool(allocation)
            self.lines.append(" ".join(map(str, ["n", fresh, flag, *allocation,
                                                 *([base] if shared else []), *frames[shared:]])))
        self.last[thread] = (self.ids[frames, allocation], frames, bool(allocation))
        return self.ids[frames, allocation]

    def place(self, thing, generation):
        thing.generation = generation
        thing.address = ((generation + 1) << 40) + self.tops[generation]
        self.tops[generation] += thing.size

    def allocate(self, step, thread, stack):
        size = self.chance.choice([8, 24, 24, 40, 1000, 1000, 3 << 28])
        thing = Thing(0, size, self.chance.randrange(1, 10), stack)
        self.place(thing, 3 if size > 85000 and self.tops[3] < 1 << 39 else 0)
        self.heap.append(thing)
        self.allocations.append((step, thread, stack, thing.kind, size))
        stack_id = self.stack_id(thread, stack, thing.kind, size)
        self.lines.append(f"! {thread} 0x{thing.address:x} {stack_id}")

    def ranges(self):
        return " ".join(f"0x{(i + 1) << 40:X} {self.tops[i]} {1 << 40} {i}" for i in range(4))

    def collect(self, generation):
        self.lines.append(f"b 1 0 {generation} {self.ranges()}")
        kept, runs = [], []
        for thing in self.heap:
            if min(thing.generation, 2) > generation:
                kept.append(thing)
                continue
            is_queued = self.chance.random() < 0.05
            if is_queued:
                self.lines.append(f"l 0 0x{thing.address:x}")
                self.finalized[f"T{thing.kind}"] += thing.size
            elif self.chance.random() < 0.6:
                continue
            kept.append(thing)
            old = thing.address
            if thing.generation < 2 and thing.size < 85000:
                self.place(thing, thing.generation + 1)
                self.moved[f"T{thing.kind}"] += thing.size
                runs.append(f"u 0x{old:x} 0x{thing.address:x} {thing.size}")
            else:
                runs.append(self.chance.choice([f"v 0x{old:x} {thing.size}",
                                                f"u 0x{old:x} 0x{old:x} {thing.size}"]))
        self.chance.shuffle(runs)
        self.heap = kept
        self.lines += runs + [f"b 0 0 {generation} {self.ranges()}"]
        for i in range(generation + 1):
            self.collections[i] += 1
