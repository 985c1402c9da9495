"""A test case with a folder of its own, which runs bench/run with the stand-in fuzzer."""

import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
BENCH = HERE.parents[1] / "bench"
STAND_IN = HERE / "fuzzer.sh"
PATIENCE_SECONDS = 120


class BenchCase(unittest.TestCase):
    def setUp(self):
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.environment = os.environ | {
            "XDG_CACHE_HOME": str(self.work),
            "TMPDIR": str(self.work),
            "TRUZZ_PT": str(STAND_IN),
            "STARTS": str(self.work / "starts"),
        }

    def start(self, *arguments, **variables):
        process = subprocess.Popen(
            [BENCH / "run", *map(str, arguments)],
            cwd=self.work,
            env=self.environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def expect(self, status, text, *arguments, **variables):
        process = self.start(*arguments, **variables)
        output, _ = process.communicate(timeout=PATIENCE_SECONDS)
        self.assertEqual(process.returncode, status, output)
        self.assertIn(text, output)
        return output

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            self.assertLess(time.monotonic(), deadline, "gave up waiting")
            time.sleep(0.02)

    def write(self, name, text):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def assert_line(self, path, line):
        self.assertIn(line, path.read_text().splitlines())
