"""Names and field values against those that Windows and TraceEvent gave for the public traces."""
import collections
import json
import re

from support.cli import CORPUS, Scenario, needs_corpus, read_tsv, rows

EVENT_LINE = re.compile(r"EVENT ([\d,.]+): (.+?) PID=.*? DataLen=\d+; (.*)")
# The baselines do not give these as they are stored.
DIFFERENCES = {
    ("PerHeapHistory", "CompactMechanisms"), ("PerHeapHistory", "ExpandMechanisms"),  # as names
    ("Create", "CreateOptions"), ("Create", "FileName"),  # masked; a manifest's path rewritten
    ("Services", "ProcessName"),  # without ".exe"
    ("ImageID", "ProcessID"),  # read from the padding before it, so always 0
    ("PrimitiveTypesTest", "char_type"),  # a character as its code
    ("PrimitiveTypesTest", "system_time_type"),  # with the seconds for its milliseconds
}
RENAMED = {"MSNT_SystemTrace/": "Windows Kernel/", "/GarbageCollection/": "/GC/"}
NOT_DECODED = {"Windows Kernel/SystemConfig/IRQ", "Windows Kernel/SystemConfig/PnP"}


def agrees(ours, printed):
    """None where the baseline has a name for the value, or nothing."""
    is_cut, printed = printed.endswith("..."), printed.removesuffix("...")
    if isinstance(ours, bool):
        return printed == str(ours) if printed in ("True", "False") else None
    if isinstance(ours, int) or re.fullmatch(r"0x[0-9a-f]+|\d{19,}", str(ours)):
        if is_cut or not re.fullmatch(r"-?[\d,]+|0x[0-9a-fA-F]+", printed):
            return None
        ours = int(str(ours), 0)
        theirs = int(printed.replace(",", ""), 16 if "x" in printed else 10)
        return ours == theirs or (theirs < 0 and ours in (theirs + 2**32, theirs + 2**64))
    if isinstance(ours, float):
        return abs(ours - float(printed.replace(",", ""))) < 0.00051
    if not isinstance(ours, str):
        return None
    if time := re.fullmatch(r"\d\d(\d\d)-(\d\d)-(\d\d)T([\d:.]+)Z?", ours):
        ours = "{}/{}/{} {}".format(*time.groups())
    ours = re.sub(r"[\r\n\t]", lambda found: repr(found[0])[1:-1], ours)
    return ours.startswith(printed) if is_cut else ours == printed


@needs_corpus
class Baselines(Scenario):
    def compare(self, baseline, tally, faults):
        wanted = [found.groups() for line in baseline.read_text("utf-8-sig").splitlines()
                  if (found := EVENT_LINE.match(line))]
        trace = baseline.with_name(baseline.name.replace("baseline.txt", "etl.zip"))
        times = {round(float(time.replace(",", "")) * 1000) for time, *_ in wanted}
        near = ",".join(str(time + step) for time in times for step in (-1, 0, 1))
        at_time = collections.defaultdict(list)
        for row in rows("sql", trace, "select * from events where cast(round(time_ms * 1000) as "
                                      f"integer) in ({near})"):
            row["fields"] = json.loads(row["fields"])
            at_time[round(row["time_ms"] * 1000)].append(row)
        for time, name, text in wanted:
            time = round(float(time.replace(",", "")) * 1000)
            for theirs, ours in RENAMED.items():
                name = name.replace(theirs, ours)
            printed = dict(re.findall(r"(\w+)=(.*?); ", text))
            verdicts = []
            for row in (row for step in (0, -1, 1) for row in at_time[time + step]):
                if f"{row['provider']}/{row['event']}" == name:
                    verdicts.append({field: (agrees(value, printed[field]), value, printed[field])
                                     for field, value in row["fields"].items()
                                     if field in printed and
                                     (name.split("/")[-1], field) not in DIFFERENCES})
            if not verdicts:
                faults.add((name, "missing"))
                continue
            best = min(verdicts, key=lambda fields: [v[0] for v in fields.values()].count(False))
            for field, (verdict, ours, theirs) in best.items():
                tally[name.split("/")[0]] += verdict is True
                if verdict is False:
                    faults.add((name, field, str(ours)[:50], theirs))

    def test_fields_agree_with_windows(self):
        tally, faults = collections.Counter(), set()
        for baseline in sorted((CORPUS / "etl").glob("*.baseline.txt")):
            self.compare(baseline, tally, faults)
        self.assertEqual(faults, {(name, "missing") for name in NOT_DECODED})
        for provider, least in {"Windows Kernel": 3000, "Microsoft-Windows-DotNETRuntime": 1900,
                                "Microsoft-Windows-DotNETRuntimeRundown": 570, "solar_system": 45,
                                "PerfView": 180, "Microsoft-Windows-Kernel-Process": 40}.items():
            self.assertGreaterEqual(tally[provider], least, provider)


@needs_corpus
class EventPipe(Scenario):
    def test_names_are_trace_events_and_every_payload_fits(self):
        answers = [*CORPUS.glob("net*/*.counts.tsv"), *CORPUS.glob("recorded/*.counts.tsv")]
        self.assertGreater(len(answers), 20)
        for answer in answers:
            stem = answer.name.removesuffix("counts.tsv")
            trace = next(answer.parent.glob(stem + "net*"))
            ours = {(row["provider"], str(row["id"]), row["event"])
                    for row in rows("events", trace, "--stats")}
            theirs = {(row["provider"], row["id"], row["event"]) for row in read_tsv(answer)
                      if row["event"] and "EventID(" not in row["event"] and row["id"] != "65524"}
            with self.subTest(stem):
                self.assertEqual(theirs - ours, set())
                left_over = rows("sql", trace, "select distinct event from events where "
                                 "coalesce(fields->'_bytes', fields->'_rest') is not null")
                self.assertEqual(left_over, [])
