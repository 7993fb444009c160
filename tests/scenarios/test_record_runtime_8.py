"""The tests of every profile once more, on runtime 8."""
import test_record_profiles
from support import targets


class Runtime8(test_record_profiles.Profiles):
    def setUp(self):
        self.dotnet = targets.runtime_8()
        super().setUp()

    def assertRuntime(self, major):
        self.assertEqual(major, 8)
