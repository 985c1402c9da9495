"""The figures of `bench/run libraries`, without any of its builds."""

import contextlib
import io
import os
import subprocess

from support import BENCH, BenchCase
from truzz_bench.experiments.libraries import Report, ratio_to_better_peer
from truzz_bench.growth import curve_of, moments
from truzz_bench.harness_fuzzers import Remains, Result, read_coverage, read_libfuzzer_log
from truzz_bench.kept_trials import KeptTrials, Measurement
from truzz_bench.system import BenchError
from truzz_bench.targets import LIBRARIES

STATISTICS = "stat::number_of_executed_units: 1234\nstat::average_exec_per_sec:     617\n"


def trials(*rates, early_end=""):
    return [
        Measurement(Result(rate, rate / 10, (), early_end), {60: rate / 4, 180: rate * 2})
        for rate in rates
    ]


class LibFuzzerLog(BenchCase):
    def test_a_whole_campaign(self):
        self.assertEqual(read_libfuzzer_log(f"#1234\tDONE\n{STATISTICS}"), (1234, ""))

    def test_a_finding(self):
        for kind in "crash", "oom", "timeout":
            log = f"artifact_prefix='./'; Test unit written to ./{kind}-da39a3\n{STATISTICS}"
            self.assertEqual(read_libfuzzer_log(log), (1234, kind))

    def test_a_failure(self):
        self.assertRaisesRegex(BenchError, "no such", read_libfuzzer_log, "no such folder\n")

    def test_what_remains_is_in_entered_functions(self):
        log = (
            "COVERED_FUNC: hits: 9 edges: 2/3 small a.c:1\n"
            "UNCOVERED_FUNC: hits: 0 edges: 0/50 never a.c:2\n"
            "COVERED_FUNC: hits: 1 edges: 4/14 large a.c:3\n"
        )
        self.assertEqual(read_coverage(log), (6, 11, ["large 10", "small 1"]))


class Keeping(BenchCase):
    def test_only_whole_turns_of_the_same_length_come_back(self):
        path, fuzzers = self.work / "kept", ["afl++", "truzz-pt"]
        measured = Measurement(Result(7, 8, (), "oom"), {1.19: 2, 60: 5}, Remains(1, 2, ["f 2"]))
        kept = KeptTrials(path, 60, fuzzers)
        for turn, fuzzer in (1, "afl++"), (1, "truzz-pt"), (2, "afl++"):
            kept.add(("expat", turn), fuzzer, measured)
        self.assertEqual(KeptTrials(path, 60, fuzzers).find(("expat", 1), "afl++"), measured)
        self.assertIsNone(KeptTrials(path, 60, fuzzers).find(("expat", 2), "afl++"))
        self.assertIsNone(KeptTrials(path, 30, fuzzers).find(("expat", 1), "afl++"))

    def test_a_damaged_line_is_named(self):
        path = self.write("kept", '{"version": 1, "sec')
        self.assertRaisesRegex(BenchError, "kept:1 ", KeptTrials, path, 60, [])


class Figures(BenchCase):
    def test_a_ratio_needs_us_and_a_peer(self):
        self.assertIsNone(ratio_to_better_peer({"truzz-pt": 1}))
        self.assertIsNone(ratio_to_better_peer({"libfuzzer": 1, "afl++": 2}))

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
            report.print_memory()
            report.print_new_edges()
            report.print_time_to_catch_up()
        lines = [" ".join(line.replace("|", "").split()) for line in printed.getvalue().split("\n")]
        for line in (
            "expat 100 50 800 8.00",
            "tiff 10 200 100 0.50",
            "empty 1,000 10 10 0.01",
            "geometric mean 2.00",
            "lowest 0.50",
            "- libFuzzer on tiff, trial 1: after 1.5 s (oom)",
            "expat 90 5 80",
            "expat 200 100 1,600 8.00",
            "expat 200 180 never 60",
        ):
            self.assertIn(line, lines)


class Growth(BenchCase):
    def test_the_first_minute_and_the_end_are_measured(self):
        self.assertIn(60, moments(2700))
        for seconds in 1, 30, 60, 120, 2700:
            self.assertEqual(moments(seconds)[-1], seconds)
            self.assertEqual(moments(seconds), sorted({*moments(seconds)}))

    def test_edges_count_from_when_they_were_found_unless_the_seeds_have_them(self):
        finds = [(0, "ab"), (59.9, "bc"), (60.1, "cd"), (180.4, "e")]
        curve = curve_of(finds, 180, {"a", "b"}, lambda inputs: {*"".join(inputs)})
        self.assertEqual([curve[30], curve[60], curve[120], curve[180]], [0, 1, 2, 3])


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
