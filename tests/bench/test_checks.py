"""The experiments' checks must notice what they are there for."""

import shutil
import sys
import unittest
from pathlib import Path

from support import STAND_IN, BenchCase
from truzz_bench.campaign import Campaign
from truzz_bench.experiments.soak import RISING_FIGURES, Ledger
from truzz_bench.replay import Replayer, is_same_use
from truzz_bench.system import BenchError


class Paired(BenchCase):
    def test_queues_are_compared_for_each_host(self):
        changed = self.write("changed", STAND_IN.read_text().replace("echo b", "echo B"))
        changed.chmod(0o755)
        options = ["-H", "auto,afl", "--queues-only"]
        output = self.expect(1, "differ: auto on readelf\n", "paired", STAND_IN, changed, *options)
        self.assertRegex(output, r"auto .* DIFFER from entry 1 ")
        self.assertRegex(output, r"afl .* identical ")

    def test_options_may_stand_between_the_builds_and_the_programs(self):
        options = ["-H", "auto", "--queues-only"]
        output = self.expect(0, "identical", "paired", STAND_IN, STAND_IN, *options, "size")
        self.assertRegex(output, r"\| size +\| auto ")


class Uses(unittest.TestCase):
    REPORT = """truzz-pt: use of uninitialised memory (a call of the C library depends on ...)
      backtrace     #0  libc.so.6+0x167ac0 in __strlen_evex
                  > #1  cpio+0x18275
      allocated     #0  cpio+0x1234
    """

    def is_confirmed(self, error: str, address: str) -> bool:
        log = f"==7== {error}\n==7==    at 0x4847798: strlen\n==7==    by {address}: ???\n==7== \n"
        return is_same_use(self.REPORT, log)

    def test_valgrind_must_see_one_at_the_same_place(self):
        use = "Conditional jump or move depends on uninitialised value(s)"
        self.assertTrue(self.is_confirmed(use, "0x120274"))
        self.assertFalse(self.is_confirmed("Invalid read of size 1", "0x120274"))
        for elsewhere in "0x120999", "0x120AC0", "0x109234":
            self.assertFalse(self.is_confirmed(use, elsewhere))


class Threads(BenchCase):
    def test_each_form_is_a_ratio_to_the_plain_one(self):
        output = self.expect(0, "To plain", "threads", "-t", "1", "-n", "2", TRUZZ_PT=self.fuzzer())
        self.assertRegex(output, r"\| plain +\| restore +\| +99.50% \| +200 \| +1.00 ")
        self.assertRegex(output, r"\| a pool.* 50 \| +0.250 ")

    def fuzzer(self):
        script = """#!/bin/sh
            case $* in *' pool '*) execs=50 ;; *) execs=200 ;; esac
            mkdir -p out/default
            printf '%s : %s\\n' run_time 1 execs_done $execs reset_mode restore stability 99.50% \\
                >out/default/fuzzer_stats"""
        path = self.write("fuzzer", script)
        path.chmod(0o755)
        return str(path)


class Kills(BenchCase):
    def setUp(self):
        super().setUp()
        self.write("out.log", "")
        self.write("out/default/plot_data", "# no rows yet\n")
        self.write_figures(5)
        self.entry = self.write("out/default/queue/id:000000,orig:a", "a")
        self.ledger = Ledger(Campaign(self.work / "out"))
        self.ledger.check()

    def write_figures(self, value):
        lines = (f"{key} : {value}\n" for key in RISING_FIGURES)
        self.write("out/default/fuzzer_stats", "".join(lines))

    def test_a_changed_finding(self):
        self.entry.write_text("b")
        self.assertRaisesRegex(BenchError, "lost or changed", self.ledger.check)

    def test_a_gap(self):
        self.write("out/default/queue/id:000002,op:havoc", "c")
        self.assertRaisesRegex(BenchError, "gap", self.ledger.check)

    def test_a_figure_that_goes_back(self):
        self.write_figures(4)
        self.assertRaisesRegex(BenchError, "went back from 5 to 4", self.ledger.check)


class Replay(BenchCase):
    def test_a_native_run_gives_its_signal_or_its_status(self):
        replayer = Replayer(Path("unused"), ["/bin/sh", "@@"], self.work / "replay")
        crash = self.write("id:000000,sig:11", "echo last words; kill -SEGV $$")
        self.assertEqual(replayer.native(crash).stdout, b"last words\n")
        self.assertTrue(replayer.confirms(crash))
        self.assertEqual(replayer.native(self.write("clean", "exit 139")).status, 139)

    @unittest.skipUnless(shutil.which("strace"), "strace is not installed")
    def test_threads_are_counted_and_child_processes_are_not(self):
        replayer = Replayer(Path("unused"), [sys.executable, "@@"], self.work / "replay")
        script = "import os, threading\nos.system('true')\nthreading.Thread(target=int).start()"
        self.assertEqual(replayer.count_threads(self.write("script", script)), 1)

    def test_without_a_file_name_the_input_is_on_stdin(self):
        replayer = Replayer(Path("unused"), ["/bin/cat"], self.work / "replay")
        self.assertEqual(replayer.native(self.write("input", "text")).stdout, b"text")
