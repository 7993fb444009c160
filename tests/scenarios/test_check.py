"""`check`: verdicts, exit statuses, rules files and JUnit."""
import gzip
from xml.etree import ElementTree

from support.cli import FIXTURES, Scenario, notes, result, rows, strata
from support.nettrace_writer import MS, Nettrace

RECORDED = FIXTURES / "recorded"
EVENTS = RECORDED / "events.nettrace"
BEFORE, AFTER = RECORDED / "alloc-before.nettrace", RECORDED / "alloc-after.nettrace"
ELEMENTS = "event_count('Demo-Ui/ElementCreated') <= 250"
STATUSES = {"pass": 0, "fail": 1, "unknown": 4}


class Judging(Scenario):
    def expect(self, path, verdicts, *options):
        """Gives the rows by rule."""
        rules = [word for rule in verdicts for word in ("--expect", rule)]
        worst = max(verdicts.values(), key=["pass", "unknown", "fail"].index)
        found = {row["rule"]: row
                 for row in rows("check", path, *rules, *options, status=STATUSES[worst])}
        self.assertEqual({rule: row["result"] for rule, row in found.items()}, verdicts)
        return found

    def test_the_scope_applies(self):
        self.assertEqual(self.expect(EVENTS, {ELEMENTS: "fail"})[ELEMENTS]["measured"],
                         "300 <= 250")
        self.expect(EVENTS, {ELEMENTS: "pass", "event_count('Numbers') = 0": "pass",
                             "(select count(*) from ElementCreated) = 250": "pass"},
                    "--until", "Demo-Ui/AppSuspended")
        self.expect(EVENTS, {ELEMENTS: "unknown", "1 = 1": "unknown"}, "--until", "Demo-Ui/Never")

    def test_each_function(self):
        self.expect(EVENTS, dict.fromkeys([
            "round(event_time('AppSuspended')) = 267", "span_count('Demo-Ui/Layout') = 10",
            "span_unfinished('Layout') = 0", "span_total('Layout') between 275 and 285",
            "span_median('Layout') between 27.5 and 28.5",
            "span_p95('Layout') = span_max('Layout')",
            "span_max('Layout') between 50 and 51", "total('exceptions') = 22",
            "inclusive('exceptions', 'ThrowQuota') = 17", "inclusive('exceptions', 'Throw*') = 22",
            "exclusive('exceptions', 'Program.Main') = 0",
            "inclusive('exceptions', 'Type *QuotaException') = 17",
            "inclusive('event:ElementCreated', 'BuildAfterResume') = 50",
            "optional_event_count('Demo-Ui/Crashed') = 0",
            "3 in (select count(*) from Moved)", "not exists (select 1 from Moved where id > 2)",
            "select count(*) = 3 from Moved"], "pass"))
        self.expect(RECORDED / "heap-after.gcdump", dict.fromkeys([
            "heap_count('LeakedView') = 510", "heap_bytes('HeapDemo.Customer') = 32000",
            "heap_retained('SharedBlob') = 50048", "heap_retained('Owner?') = 48",
            "heap_retained('Customer|Address') = 56000", "heap_bytes() > old_heap_bytes()",
            "heap_count() > 6000", "heap_count('TempJob') = old_heap_count('TempJob') - 300"],
            "pass"), "--baseline", RECORDED / "heap-before.gcdump")

    def test_against_a_baseline(self):
        rule = "inclusive('alloc', '*{0}*') <= 1.1 * old_inclusive('alloc', '*{0}*')".format
        found = self.expect(AFTER, {
            rule("BuildCacheKey"): "fail", rule("ParseOrders"): "pass", rule("LegacyCopy"): "pass",
            rule("BuildCacheKye"): "unknown", "(select max(pause_ms) from gc) < 50": "pass",
            "(select count(*) from gc) <= (select count(*) from old_gc)": "fail",
        }, "--baseline", BEFORE)
        self.assertNear(int(found[rule("BuildCacheKey")]["measured"].split()[0]), 89.6e6, 0.01)
        top = {row["name"]: row for row in rows("top", AFTER, "--metric", "alloc")}
        self.expect(AFTER, {f"{cost}('alloc', '={name}') = {row[cost]}": "pass"
                            for name, row in list(top.items())[:3]
                            for cost in ("inclusive", "exclusive")})

    def test_what_the_file_cannot_settle_never_passes(self):
        found = self.expect(EVENTS, dict.fromkeys([
            "event_count('Demo-Ui/ElementCraeted') <= 250", "event_count('Demo-Iu/Numbers') < 9",
            "event_count('Numbers|Nmubers') < 9", "optional_event_count('Demo-Iu/Crashed') = 0",
            "1 or event_count('Nmubers') < 9", "coalesce(total('alloc'), 0) < 9",
            "inclusive('exceptions', 'ThrowQouta') < 9", "span_count('Lyaout') < 99",
            "heap_bytes() < 1e9", "(select count(*) from gc) = 0",
            "(select max(id) from Moved where id > 9) < 1",
            "(select count(*) from events where event = 'Nmubers') = 0",
            "(select count(*) from events where fields->>'nmae' = 'x') = 0",
            '(select count(*) from "Demo-Ui/Nmubers") = 0'], "unknown"))
        self.assertIn("is Demo-Ui/ElementCreated", next(iter(found.values()))["reason"])
        self.expect(RECORDED / "heap-after.gcdump", {"heap_count('LeakedVeiw') = 0": "unknown",
                                                     "heap_count('Leaked') = 0": "unknown"})

    def test_a_scope_that_selects_nothing_never_passes(self):
        rules = dict.fromkeys([ELEMENTS, "span_count('Layout') < 1", "total('exceptions') < 1",
                               "(select count(*) from events) < 1"], "unknown")
        for options in (("--thread", "main"), ("--thread", 1), ("--start", 999999), ("-p", "x")):
            self.expect(EVENTS, rules, *options)
        self.expect(EVENTS, {ELEMENTS: "unknown"}, "--thread", "19401,mian")
        self.expect(EVENTS, {ELEMENTS: "fail"}, "--thread", 19401)
        rules = ["total('alloc') < 1000", "(select count(*) from functions('alloc')) < 1"]
        self.expect(AFTER, dict.fromkeys(rules, "unknown"), "--include", "Typo")
        self.expect(AFTER, dict.fromkeys(rules, "fail"), "--include", "ParseOrders")

    def test_names_in_subqueries_are_confirmed(self):
        rule = "(select count(*) from {}) < 11".format
        self.expect(EVENTS, {
            rule("spans where name = 'Layot'"): "unknown",
            rule("spans where name = 'Demo-Ui/Layout'"): "pass",
            rule("functions where name like '%Typo%'"): "unknown",
            rule("functions where name glob '*Quota*'"): "pass",
            rule("span_stats a left join functions b using (name)"): "pass"})
        self.expect(AFTER, {rule("gc where type = 'BackgroundGC'"): "pass"})

    def test_values_and_frames_are_confirmed(self):
        rule = "(select count(*) from {}) < 9999".format
        for spelt, misspelt, sources in (
                ("Größe", "Gröse", ["ElementCreated e where id < 0 and e.name = '{}'",
                                    "ElementCreated where name not in ('Größe', '{}')",
                                    "ElementCreated where id = 0 or \"name\" <> '{}'",
                                    "ElementCreated where trim(name) is not '{}'",
                                    "events where fields->>'name' == '{}'",
                                    "events where json_extract(fields, '$.name') != '{}'"]),
                ("Quota", "Qouta", ["samples('exceptions') where lower(type) like '%{}%'",
                                    "samples('exceptions') where type glob '*{}*'",
                                    "samples where metric = 'exceptions' and stack not like '%{}%'",
                                    "frames('exceptions') where name like '%{}%' escape '!'"]),
                ("Moved", "Mvoed", ["events where time_ms < 0 or event <> '{}'",
                                    "events where event = '{}' collate nocase"])):
            self.expect(EVENTS, {rule(source.format(text)): verdict for source in sources
                                 for text, verdict in ((spelt, "pass"), (misspelt, "unknown"))})
        absent = rule("ElementCreated where name = 'Gone'")
        found = self.expect(EVENTS, {
            absent: "unknown", absent.replace("'Gone'", "optional('Gone')"): "pass",
            "inclusive('exceptions', 'ThrowQuota|Thorw') < 99": "unknown",
            "inclusive('exceptions', 'ThrowQuota|Throw') = 22": "pass"})
        self.assertIn("optional('Gone')", found[absent]["reason"])
        legacy = rule("frames('alloc') where name like '%LegacyCopy%'")
        self.expect(AFTER, {legacy: "unknown", rule("gc where reason = 'LowMemory'"): "pass",
                            rule("gc where reason = 'induced'"): "unknown",
                            rule("GCStart where Reason = 'AllocSmall'"): "unknown"})
        self.expect(AFTER, {legacy: "pass"}, "--baseline", BEFORE)

    def test_a_string_that_cannot_be_confirmed_gets_a_note(self):
        for condition in ("instr(name, 'Typo')", "'Typo' = name", "name like 'Typo' || '%'",
                          "case name when 'Typo' then 1 end", "alias = 'Typo'"):
            rule = f"not exists (select name as alias from ElementCreated where {condition})"
            self.assertIn("'Typo' is taken as written",
                          notes(result("check", EVENTS, "--expect", rule), "info"), condition)

    def test_mistakes_are_wrong_usage(self):
        for rule, cause in {"event_cuont('a') < 1": "no such function", "total('aloc') < 1": "aloc",
                            "event_count('Moved')": "not a condition", "1) or (1": "bracket",
                            'event_count("Moved") < 9': "single quotes", "# nothing": "no rule",
                            "old_total('exceptions') > 0": "--baseline",
                            "total(‘cpu’) < 1": "plain",
                            "(select 1 from cg) = 1": "no table", "'open": "quote",
                            "? < 1": "takes", "event_count('Moved') <= '2'": "with text",
                            "span_max('Layout') < '5ms'": "with text",
                            "load_extension('./absent') is null": "not authorized",
                            "1 = 1; attach 'made.db' as x": "syntax"}.items():
            failure = strata("check", EVENTS, "--expect", rule, status=2, cwd=self.folder)
            self.assertIn(cause, failure.stderr, rule)
        self.assertEqual(list(self.folder.iterdir()), [])
        strata("check", EVENTS, status=2)

    def test_losses_matter_only_where_they_could_change_the_answer(self):
        trace = Nettrace()
        for i in range(10):
            trace.event(i * MS, "App", 1, name="Tick", lost=5 * (i == 4))
            trace.flush()
        count = "event_count('Tick')"
        self.expect(self.write("lossy.nettrace", trace.build()), {
            f"{count} <= 15": "pass", f"{count} <= 14": "unknown", f"{count} <= 9": "fail",
            f"{count} >= 10": "pass", f"{count} >= 11": "unknown", f"{count} = 12": "unknown",
            f"{count} <> 12": "unknown", f"{count} = 16": "fail", "event_time('Tick') < 1": "pass",
            f"{count} - 1 = 11": "unknown", "(select count(*) from Tick) < 99": "unknown"})
        cut = self.write("cut.nettrace", EVENTS.read_bytes()[:-200])
        self.expect(cut, {ELEMENTS: "fail", ELEMENTS + "000": "unknown"})


class Files(Scenario):
    RULES = """# Start-up
    event_count('Demo-Ui/ElementCreated')  -- all of them
        <= 300

    span_max('Layout') < 60 and
    span_count('Layout') = 10; /* two
    lines */ (select count(*)
      from ElementCreated where name = 'Größe' or name = optional('#;')) = 60;
    total('exceptions') < 20"""

    def test_a_rules_file_as_users_save_it(self):
        for contents in (self.RULES, "\ufeff" + self.RULES.replace("\n", "\r\n") + "\r\n\r\n",
                         self.RULES.replace("\n", "\r"), self.RULES.encode("utf-16"),
                         self.RULES.replace("  ", "\t\xa0"), gzip.compress(self.RULES.encode())):
            found = rows("check", EVENTS, "--budget", self.write("budget.sql", contents), status=1)
            self.assertEqual([row["result"] for row in found], ["pass", "pass", "pass", "fail"])
            self.assertEqual(found[0]["rule"], "event_count('Demo-Ui/ElementCreated') <= 300")
        piped = rows("check", EVENTS, "--budget", "-", stdin=self.RULES.encode(), status=1)
        self.assertEqual(piped, found)

    def test_a_mistake_has_its_line(self):
        for contents, cause in ((self.RULES + "\nspan_mxa('a') < 1", "line 10: .*span_mxa"),
                                ("1 = 1\n(1 = 1\n", "line 2: a bracket"), ("", "has no rule"),
                                ("1 = 1".encode("utf-16-le"), "UTF-8")):
            failure = strata("check", EVENTS, "--budget", self.write("b.sql", contents), status=2)
            self.assertRegex(failure.stderr, r"b\.sql.*" + cause)

    def test_junit(self):
        path, rules = self.folder / "report.xml", [ELEMENTS, "'<&\"' <> ''", "total('cpu') < 1"]
        answer = result("check", EVENTS, *[word for rule in rules for word in ("--expect", rule)],
                        "--junit", path, status=1)
        self.assertIn("cpu", notes(answer, "not_recorded"))
        suite, = ElementTree.parse(path).getroot()
        self.assertEqual([suite.get(name) for name in ("tests", "failures", "errors")],
                         ["3", "1", "1"])
        cases = suite.findall("testcase")
        self.assertEqual([case.get("name") for case in cases], rules)
        self.assertEqual([case[0].tag for case in cases], ["failure", "system-out", "error"])
        self.assertIn("300 <= 250", cases[0][0].get("message"))

    def test_junit_does_not_replace_an_input(self):
        budget = self.write("budget.sql", "1 = 1")
        strata("check", EVENTS, "--budget", budget, "--junit", budget, status=2)
        self.assertEqual(budget.read_text(), "1 = 1")
