"""The server of `strata view`: its routes, its guards, and cancelling. Every request goes to a
server that the test itself starts on loopback."""
import concurrent.futures
import http.client
import json
import os
import signal
import socket
import subprocess
import time
import urllib.parse

from support import cli

CPU = cli.FIXTURES / "recorded/cpu.nettrace"
BEFORE = cli.FIXTURES / "recorded/heap-before.gcdump"
AFTER = cli.FIXTURES / "recorded/heap-after.gcdump"
ENDLESS = urllib.parse.quote(
    "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("it did not happen within a minute")
        time.sleep(0.02)


class Server:
    def __init__(self, *words, **options):
        self.process = subprocess.Popen([cli.STRATA, "view", *words], text=True,
                                        stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
        self.link = urllib.parse.urlsplit(self.process.stdout.readline().strip())

    def send(self, route, method="GET", headers={}):
        """A route that starts with a slash is sent without the token."""
        connection = http.client.HTTPConnection("127.0.0.1", self.link.port, timeout=120)
        path = route if route.startswith("/") else self.link.path + route
        connection.request(method, path, headers=headers)
        return connection

    def get(self, *arguments, **options):
        connection = self.send(*arguments, **options)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def json(self, route):
        response = self.get(route)
        assert response.status == 200, response.text
        return json.loads(response.text)

    def stages(self):
        return [query["stage"] for query in self.json("api/progress")["queries"]]

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        messages = self.process.communicate(timeout=60)[1]
        assert self.process.returncode == 0, messages


class ServerScenario(cli.Scenario):
    def serve(self, *words):
        server = Server("--no-open", *words)
        self.addCleanup(server.stop)
        return server

    def assertRefused(self, response, status, cause):
        self.assertEqual(response.status, status, response.text)
        self.assertIn(cause, json.loads(response.text)["error"])


class ChangingFiles(ServerScenario):
    def test_a_cut_or_overwritten_file_is_refused_and_the_others_are_still_served(self):
        other = (cli.FIXTURES / "recorded/events.nettrace").read_bytes()
        whole = CPU.read_bytes()
        for contents in (b"", whole[:len(whole) // 2], whole[:-20], other + bytes(len(whole))):
            trace = self.write("app.nettrace", whole)
            server = self.serve(trace, BEFORE)
            server.json("api/top?file=1")
            trace.write_bytes(contents)
            for command in ("top", "events"):
                self.assertRefused(server.get(f"api/{command}?file=1"), 422, "cut or overwritten")
            self.assertTrue(server.json("api/heap/types?file=2")["rows"])

    def test_a_file_may_grow_or_be_replaced_by_another(self):
        trace = self.write("app.nettrace", CPU.read_bytes())
        server = self.serve(trace)
        before = server.json("api/top?file=1")
        with trace.open("ab") as file:
            file.write(b"more")
        self.assertEqual(server.json("api/top?file=1"), before)
        self.write("new", b"").replace(trace)
        self.assertEqual(server.json("api/top?file=1"), before)


class Routes(ServerScenario):
    def test_answers_are_the_command_lines(self):
        server = self.serve(CPU, BEFORE, AFTER)
        for route, words in [
            ("info?file=1", ["info", CPU]),
            ("top?file=1&sort=inclusive&reverse&rows=5&skip=2",
             ["top", CPU, "--sort", "inclusive", "--reverse", "-n", 5, "--skip", 2]),
            ("tree?file=1&start=500&end=900&fold=Ping&fold=Pong",
             ["tree", CPU, "--start", 500, "--end", 900, "--fold", "Ping", "--fold", "Pong"]),
            ("tree?file=1", ["tree", CPU]),
            ("callers?operand=BurnTen&file=1", ["callers", "BurnTen", CPU]),
            ("heap/diff?file=2&file=3", ["heap", "diff", BEFORE, AFTER]),
            ("diff?file=1&file=1", ["diff", CPU, CPU]),
        ]:
            with self.subTest(route):
                self.assertEqual(server.json("api/" + route), cli.result(*words))

    def test_other_formats_are_downloads(self):
        server = self.serve(CPU)
        for route, words, media_type in [
            ("top?file=1&format=csv", ["top", CPU, "--format", "csv"], "text/csv"),
            ("flame?file=1", ["flame", CPU], "image/svg+xml"),
            ("export?file=1&to=folded", ["export", CPU, "--to", "folded"], "text/plain"),
        ]:
            response = server.get("api/" + route)
            self.assertEqual(response.text, cli.strata(*words).stdout)
            self.assertIn(media_type, response.headers["Content-Type"])
            self.assertEqual(response.headers["Content-Disposition"], "attachment")

    def test_session_lists_files_and_no_terminal_command(self):
        session = self.serve(CPU, AFTER, "--symbols", "none").json("api/session")
        self.assertEqual(session["files"], [str(CPU), str(AFTER)])
        self.assertEqual(session["given"], [{"name": "symbols", "value": "none"}])
        names = {command["name"] for command in session["commands"]}
        self.assertLessEqual({"top", "heap types"}, names)
        self.assertFalse(names & {"view", "report", "record", "snapshot", "ps"})

    def test_queries_side_by_side_agree(self):
        server = self.serve(CPU, BEFORE, AFTER)
        routes = ["api/tree?file=1", "api/top?file=1&metric=wall&start=100",
                  "api/heap/diff?file=2&file=3", "api/heap/diff?file=3&file=2",
                  "api/heap/types?file=3"]
        with concurrent.futures.ThreadPoolExecutor(10) as pool:
            answers = list(pool.map(server.json, routes * 4))
        self.assertEqual(answers, [server.json(route) for route in routes] * 4)

    def test_standard_input(self):
        with open(CPU) as trace:
            server = Server("--no-open", "-", stdin=trace)
        self.addCleanup(server.stop)
        self.assertEqual(server.json("api/top?file=1")["rows"], cli.rows("top", CPU))


class Guards(ServerScenario):
    def test_listens_on_loopback_with_a_fresh_token(self):
        first, second = self.serve(CPU), self.serve(CPU)
        self.assertEqual(first.link.hostname, "127.0.0.1")
        self.assertRegex(first.link.path, "^/[0-9a-f]{32}/$")
        self.assertRefused(first.get(second.link.path), 403, "token")

    def test_everything_needs_the_token(self):
        server = self.serve(CPU)
        token = server.link.path
        for path in ["/", "/page.js", "/api/session", "/api/top?file=1", token[:-2] + "/",
                     token[:-2] + "x/", token[:-1] + "0/", "/x" + token]:
            self.assertRefused(server.get(path), 403, "token")

    def test_host_header(self):
        server = self.serve(CPU, "--allow-host", "build-box")
        port = server.link.port
        for host in ["localhost", f"LOCALHOST:{port}", "127.0.0.1:9", "[::1]:9", "build-box:80"]:
            self.assertEqual(server.get("", headers={"Host": host}).status, 200, host)
        for host in [f"other.invalid:{port}", "localhost.invalid", "127.0.0.1.invalid", "",
                     "localhost:1@other.invalid", "build-box2"]:
            self.assertRefused(server.get("", headers={"Host": host}), 403, "Host header")

    def test_every_answer_has_the_policy(self):
        server = self.serve(CPU)
        for route in ["", "page.js", "page.css", "api/top?file=1", "api/none", "/"]:
            headers = server.get(route).headers
            self.assertIn("default-src 'none'; script-src 'self';",
                          headers["Content-Security-Policy"])
            self.assertNotIn("unsafe", headers["Content-Security-Policy"])
            self.assertEqual(headers["X-Content-Type-Options"], "nosniff")
            self.assertEqual(headers["Referrer-Policy"], "no-referrer")

    def test_only_the_opened_files_are_served(self):
        server = self.serve(CPU)
        other = self.write("other.folded", "secret 1\n")
        self.assertRefused(server.get(f"api/top?file=1&operand={other}"), 400, "not one of the")
        self.assertRefused(server.get(f"api/flame?file=1&base={other}"), 400, "not one of the")
        self.assertRefused(server.get(f"api/top?operand={other}"), 400, "file=1")
        self.assertRefused(server.get(f"../..{other}"), 404, "no such route")
        self.assertRefused(server.get("api/view?file=1"), 404, "no command")
        written = self.folder / "written"
        self.assertRefused(server.get(f"api/top?file=1&output={written}"), 400, "over HTTP")
        self.assertFalse(written.exists())

    def test_no_option_that_names_a_file_or_a_host_is_taken(self):
        server = self.serve(CPU)
        routes = [f"api/{command['name'].replace(' ', '/')}?file=1&{option['name']}={self.folder}"
                  for command in server.json("api/session")["commands"]
                  for option in command["options"]
                  if option["value"] in ("FILE", "DIR", "PATH", "URL")]
        self.assertTrue(routes)
        for route in routes:
            self.assertRefused(server.get(route), 400, "over HTTP")

    def test_bad_requests_get_their_cause(self):
        server = self.serve(CPU)
        for route, status, cause in [
            ("top", 400, "file=1"),
            ("top?file=2", 400, "from 1 to 1"),
            ("top?file=0", 400, "from 1 to 1"),
            ("top?file", 400, "from 1 to 1"),
            ("top?file=1&colour=red", 400, "no option --colour"),
            ("top?file=1&rows=many", 400, "whole number"),
            ("top?file=1&sort", 400, "needs a value"),
            ("top?file=1&reverse=false", 400, "takes no value"),
            ("top?file=1&fold=a%00b", 400, "NUL"),
            ("top?file=1&fold=@(", 400, "--fold"),
            ("top?file=1&%ff=1", 400, "no option"),
            ("diff?file=1", 400, "too few"),
            ("top?file=1&metric=retained", 422, "strata snapshot"),
            ("heap?file=1", 404, "no command"),
        ]:
            with self.subTest(route):
                self.assertRefused(server.get("api/" + route), status, cause)
        self.assertRefused(server.get("api/top?file=1", method="POST"), 405, "GET")
        with socket.create_connection(("127.0.0.1", server.link.port)) as raw:
            raw.sendall(b"not http\r\n\r\n")
            raw.recv(100)
        self.assertEqual(server.get("api/top?file=1").status, 200)


class Cancelling(ServerScenario):
    def start_endless_query(self, server):
        server.json("api/info?file=1")  # so that the server's own first reading is over
        connection = server.send(f"api/sql?file=1&operand={ENDLESS}")
        self.addCleanup(connection.close)
        wait_until(lambda: server.stages() not in ([], ["waiting"]))
        return connection

    def test_an_abandoned_query_ends_and_frees_its_file(self):
        server = self.serve(CPU, AFTER)
        running = self.start_endless_query(server)
        self.assertTrue(server.json("api/heap/types?file=2")["rows"])
        impatient, patient = server.send("api/top?file=1"), server.send("api/top?file=1")
        self.addCleanup(patient.close)
        wait_until(lambda: server.stages()[1:] == ["waiting", "waiting"])
        impatient.close()
        wait_until(lambda: len(server.stages()) == 2)
        running.close()
        self.assertEqual(json.load(patient.getresponse()), cli.result("top", CPU))
        self.assertEqual(server.stages(), [])

    def test_a_runaway_query_meets_the_time_limit(self):
        server = self.serve(CPU, "--time-limit", "0.3")
        self.assertRefused(server.get(f"api/sql?file=1&operand={ENDLESS}"), 422, "--time-limit")
        self.assertEqual(server.stages(), [])

    def test_stopping_does_not_wait_for_a_query(self):
        server = Server("--no-open", CPU)
        try:
            self.start_endless_query(server)
        finally:
            server.stop()


class Starting(ServerScenario):
    def test_the_browser_gets_a_link_that_works_once(self):
        noted = self.folder / "link"
        browser = self.write("browser", f'#!/bin/sh\necho "$1" >{noted}~; mv {noted}~ {noted}')
        browser.chmod(0o755)
        server = Server(CPU, env={**os.environ, "BROWSER": str(browser)})
        self.addCleanup(server.stop)
        wait_until(noted.exists)
        ticket = urllib.parse.urlsplit(noted.read_text().strip()).path
        self.assertNotEqual(ticket, server.link.path)
        self.assertEqual(server.get(ticket).headers["Location"], server.link.path)
        self.assertRefused(server.get(ticket), 403, "token")

    def test_mistakes(self):
        taken = self.serve(CPU).link.port
        for words, status, cause in [
            ([self.write("notes.txt", "hello")], 3, "notes.txt"),
            ([CPU, "--port", taken], 3, "already in use"),
            ([CPU, "--port", 70000], 2, "--port"),
            ([CPU, "--listen", "everywhere"], 2, "IP address"),
            ([CPU, "--time-limit", 0], 2, "--time-limit"),
        ]:
            done = cli.strata("view", "--no-open", *words, status=status)
            self.assertIn(cause, done.stderr)
            self.assertEqual(done.stdout, "")
