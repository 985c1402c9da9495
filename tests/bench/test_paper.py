"""The experiments that repeat the Truzz paper's."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

from support import HERE, BenchCase
from truzz_bench.experiments import bugs, validity
from truzz_bench.replay import Replayer
from truzz_bench.system import BenchError, cpu_seconds, output_of


class Validity(BenchCase):
    def setUp(self):
        super().setUp()
        self.program = str(self.work / "guarded")
        output_of("gcc", "-O0", "-o", self.program, HERE / "guarded.c")
        self.replayer = Replayer(Path("unused"), [self.program], self.work / "replay")
        for number, text in enumerate(["GUARDED!a.......", "GUARDED!.b......", "GUARDED!..c....."]):
            self.write(f"corpus/{number}", text)
        self.rejected = self.write("corpus/rejected", "no magic number.")

    def measure(self, host):
        sites = self.write("sites", "\n".join(validity.error_sites(self.program)))
        tool, corpus = os.environ["BENCH_VALIDITY"], self.work / "corpus"
        return validity.parse(output_of(tool, host, corpus, sites, 1, 8, 100, self.program))

    def test_error_sites_tell_what_the_exit_status_does_not(self):
        verdicts, _ = self.measure("greyone")
        self.assertEqual([file for file, valid in verdicts.items() if not valid], [self.rejected])
        validity.check_verdicts(self.replayer, verdicts)
        with self.assertRaisesRegex(BenchError, "do not match"):
            validity.check_verdicts(self.replayer, verdicts | {self.rejected: True})

    def test_every_rule_judges_the_same_mutants(self):
        counts = {rule: trial for rule, [trial] in self.measure("neuzz")[1].items()}
        self.assertEqual({trial.changed + trial.unchanged for trial in counts.values()}, {800})
        self.assertEqual(counts["none"].unchanged, 0)
        self.assertEqual(counts["lock"].of_valid_valid, counts["lock"].of_valid)
        self.assertLess(counts["none"].changed_valid, counts["authors"].changed_valid)
        self.assertLess(counts["authors"].changed_valid, counts["lock"].changed_valid)

    def test_unchanged_mutants_are_counted_both_ways(self):
        trial = validity.Counts(60, 15, 40, 35, 30, 12, new_edges=0)
        self.assertEqual(validity.shares([trial, trial]), [0.5, 0.25, 0.4, 0.4])


class Bugs(BenchCase):
    def crashes(self, instance, *costs):
        times = {f"id:00000{i},execs:{execs},op:havoc": s for i, (execs, s) in enumerate(costs)}
        self.write(f"{instance}/{bugs.TIMES_FILE}", json.dumps(times))
        return [self.work / instance / "crashes" / name for name in times]

    def test_a_campaign_counts_once_with_its_earliest_crash(self):
        crashes = self.crashes("truzz-1", (900, 3.0), (80, 0.5))
        crashes += self.crashes("truzz-2", (7000, 9.0)) + self.crashes("plain-1", (5, 0.1))
        self.assertEqual(bugs.first_finds(crashes, "truzz"), [(80, 0.5), (7000, 9.0)])
        self.assertEqual(bugs.first_finds(crashes, "plain"), [(5, 0.1)])

    def test_cpu_time_includes_children_that_have_ended(self):
        subprocess.run([sys.executable, "-c", "sum(range(10**7))"], check=True)
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        spent = sum(usage.ru_utime + usage.ru_stime for usage in usages)
        self.assertGreater(cpu_seconds(os.getpid()), spent - 0.05)  # it counts in ticks
