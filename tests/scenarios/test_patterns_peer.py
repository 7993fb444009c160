"""Patterns give what TraceEvent's FilterStackSource and CallTree give."""
from support import cli, filter_peer, toolchain


@toolchain.needs_dotnet
class Differential(cli.Scenario):
    def test_seeded_pattern_sets(self):
        count = 25 if cli.IS_SANITIZED else 240
        trace = cli.FIXTURES / "recorded/cpu.nettrace"
        telling = filter_peer.compare(self, trace, seed=1, count=count, span_ms=3000)
        self.assertGreater(telling, count / 3)
