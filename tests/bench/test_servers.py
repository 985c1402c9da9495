"""The parts of the experiments on servers and profiles that need neither a server nor perf."""

import sys
import unittest
from dataclasses import replace

from support import BenchCase
from truzz_bench.campaign import Campaign
from truzz_bench.dialogue import read_dialogue
from truzz_bench.experiments import profile, servers
from truzz_bench.replay import Replayer


class Dialogues(BenchCase):
    def test_text_and_dumps_are_decoded(self):
        lines = [
            "the target's own output",
            r"< a\\\x00\r\n",
            "  b",
            f"> 0000 {' 7c' * 16}  |{'|' * 16}|",
            f"  0010  ff{' ' * 45}  |.|",
        ]
        self.assertEqual(
            read_dialogue("\n".join(lines).encode()),
            [(b"<", b"a\\\0\r\nb"), (b">", b"|" * 16 + b"\xff")],
        )

    def is_same(self, emulated, native):
        script = f"case $* in *--native*) echo '{native}' ;; *) echo '{emulated}' ;; esac"
        fuzzer = self.write("fuzzer", f"#!/bin/bash\n{script}")
        fuzzer.chmod(0o755)
        replayer, seed = Replayer(fuzzer, ["server"], self.work), self.write("seeds/a", "")
        return servers.has_same_dialogue(servers.SERVERS["lighttpd"], replayer, seed)

    def test_only_the_date_may_differ(self):
        reply = r"< HTTP/1.1 200 OK\r\nDate: Thu, 01 Jan 2026 00:00:00 GMT\r\n"
        self.assertTrue(self.is_same(reply, reply.replace("00:00", "12:34")))
        self.assertFalse(self.is_same(reply, reply.replace("200", "404")))

    def test_a_dialogue_needs_a_reply(self):
        self.assertFalse(self.is_same("> a", "> a"))


class Checks(BenchCase):
    def test_each_limit_is_checked(self):
        good = servers.Trial(1, 1, stability=98, edges=1, crashes=1, false_crashes=0, memory=299)
        bad = replace(good, stability=97.9, false_crashes=1, memory=300)
        self.assertEqual(servers.misses(good, True), [])
        self.assertEqual(servers.misses(bad, False), ["dialogue", "stability", "crashes", "memory"])

    def test_a_crash_must_be_repeated_natively(self):
        script = "import os\nif input() == 'real': os.abort()"
        fuzzer = self.write("fuzzer", f"#!{sys.executable}\n{script}")
        fuzzer.chmod(0o755)
        self.write("out/default/fuzzer_stats", "saved_unconfirmed : 2\n")
        for name in "0,sig:11", "1,heap:stack-overflow,", "2,sig:11,sched:1", "4,heap:overflow,":
            self.write(f"out/default/crashes/id:{name}", "false")
        self.write("out/default/crashes/id:3,sig:06", "real")
        replayer = Replayer(fuzzer, ["server"], self.work)
        self.assertEqual(servers.count_false_crashes(replayer, Campaign(self.work / "out")), 4)


class Profiles(unittest.TestCase):
    def test_only_the_campaigns_processes_count(self):
        script = """\
            10      70001000 (/memfd:truzz-pt-runtime (deleted))
            10 PERF_RECORD_FORK(11:11):(10:10)
            11      71000000 (/memfd:truzz-pt-shared (deleted))
            11 ffffffff81000000 ([kernel.kallsyms])
            10  7f0000001000 (/usr/lib/x86_64-linux-gnu/libc.so.6)
            20 PERF_RECORD_FORK(21:21):(20:20)
            21 ffffffff81000000 ([kernel.kallsyms])"""
        self.assertEqual(profile.count_samples(script, [10]), dict.fromkeys(profile.PLACES, 1))
