"""The figures of `bench/run libraries`, without any of its builds."""

import contextlib
import io
import os
import subprocess

from support import BENCH, BenchCase
from truzz_bench.experiments.libraries import Measurement, Report, ratio_to_faster_peer
from truzz_bench.harness_fuzzers import Result, read_libfuzzer_log
from truzz_bench.system import BenchError
from truzz_bench.targets import LIBRARIES

STATISTICS = "stat::number_of_executed_units: 1234\nstat::average_exec_per_sec:     617\n"


def trials(*rates, early_end=""):
    return [Measurement(Result(rate, rate / 10, (), early_end), rate * 2) for rate in rates]


class LibFuzzerLog(BenchCase):
    def test_a_whole_campaign(self):
        self.assertEqual(read_libfuzzer_log(f"#1234\tDONE\n{STATISTICS}"), (1234, ""))

    def test_a_finding(self):
        for kind in "crash", "oom", "timeout":
            log = f"artifact_prefix='./'; Test unit written to ./{kind}-da39a3\n{STATISTICS}"
            self.assertEqual(read_libfuzzer_log(log), (1234, kind))

    def test_a_failure(self):
        self.assertRaisesRegex(BenchError, "no such", read_libfuzzer_log, "no such folder\n")


class Figures(BenchCase):
    def test_a_ratio_needs_us_and_a_peer(self):
        self.assertIsNone(ratio_to_faster_peer({"truzz-pt": 1}))
        self.assertIsNone(ratio_to_faster_peer({"libfuzzer": 1, "afl++": 2}))

    def test_the_tables(self):
        fuzzers = ["libfuzzer", "afl++", "truzz-pt"]
        libraries = {
            "expat": [trials(100, 10, 900), trials(50), trials(800)],
            "tiff": [trials(10, early_end="after 1.5 s (oom)"), trials(200), trials(100)],
            "empty": [trials(1000), trials(10), trials(10)],
        }
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            report = Report(fuzzers)
            for name, figures in libraries.items():
                report.add(name, dict(zip(fuzzers, figures, strict=True)))
            report.print_summary()
            report.print_memory_and_edges()
        lines = [" ".join(line.replace("|", "").split()) for line in printed.getvalue().split("\n")]
        for line in (
            "expat 100 50 800 8.00",
            "tiff 10 200 100 0.50",
            "empty 1,000 10 10 0.01",
            "geometric mean 2.00",
            "lowest 0.50",
            "- libFuzzer on tiff, trial 1: after 1.5 s (oom)",
            "expat 90 5 80",
            "expat 200 100 1,600",
        ):
            self.assertIn(line, lines)


class SetUp(BenchCase):
    def test_every_harness_is_listed(self):
        self.assertEqual({path.stem for path in (BENCH / "harnesses").glob("*.c")}, {*LIBRARIES})

    def test_mistakes_on_the_command_line(self):
        self.expect(2, "'honggfuzz' is not among", "libraries", "--only", "honggfuzz")
        self.expect(2, "no corpus to replay", "libraries", "--replay", "empty")

    def test_the_mutator_gives_the_corpus_in_turn(self):
        for number, text in enumerate(["a", "bcd"]):
            self.write(f"corpus/{number}", text)
        main = self.write(
            "main.c",
            """#include <stdio.h>
            size_t LLVMFuzzerCustomMutator(char *, size_t, size_t, unsigned);
            int main(void) {
                char data[2];
                for (int i = 0; i < 3; i++)
                    printf("%.*s ", (int)LLVMFuzzerCustomMutator(data, 0, 2, 0), data);
            }""",
        )
        program = self.work / "main"
        subprocess.check_call(["gcc", main, BENCH / "replay_mutator.c", "-o", program])
        environment = os.environ | {"REPLAY_CORPUS": str(self.work / "corpus")}
        self.assertEqual(subprocess.check_output([program], env=environment), b"a bc a ")
