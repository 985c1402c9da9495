"""A matrix from end to end, with the stand-in fuzzer and a real afl-showmap."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from support import BENCH, HERE, STAND_IN, BenchCase


def has_ended(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


class Matrix(BenchCase):
    def setUp(self):
        for tool in "afl-clang-fast", "djpeg":
            if not shutil.which(tool):
                print(f"\n[SKIP] bench: there is no {tool}")
                self.skipTest(tool)
        super().setUp()
        self.results = self.work / "it's here"
        self.command = ["coverage", "hosts", "-o", self.results, "-p", "djpeg", "-f", "auto,afl"]
        self.command += ["-n", 2, "-t", 10, "-j", 1]
        # With one core to choose from, no run spends a second on finding the idlest.
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(cores)})
        self.addCleanup(os.sched_setaffinity, 0, cores)

    def build_judge(self):
        judge = self.work / "truzz-pt/neutral/libjpeg-turbo/out/djpeg-static"
        judge.parent.mkdir(parents=True)
        compiler = ["afl-clang-fast", "-O0", "-o", judge, HERE / "judge.c"]
        subprocess.run(compiler, capture_output=True, check=True)

    def starts(self):
        path = self.work / "starts"
        return [line.split() for line in path.read_text().splitlines()] if path.exists() else []

    def stop_in_second_trial(self, number):
        before = len(self.starts())
        process = self.start(*self.command, STALL="2")
        self.wait_until(lambda: any(start[2] == "2" for start in self.starts()[before:]))
        process.send_signal(number)
        self.wait_until(lambda: has_ended(self.starts()[-1][0]))
        return process.wait()

    def test_mistakes_are_named(self):
        self.expect(2, "'nn' is not among the programs", *self.command, "-p", "nn")
        self.expect(2, "whole number", *self.command, "-t", "5m")
        self.expect(2, "not allowed with", *self.command, "-E", 5)
        self.expect(2, "equal executions", "coverage", "validity", "--paper")
        self.write("notes", "")
        self.expect(1, "holds other files", *self.command, "-o", self.work)

    def test_a_dry_run_writes_nothing(self):
        self.expect(0, "4 to run, of 4", *self.command, "--dry-run")
        self.assertFalse(self.results.exists())

    def test_a_stopped_matrix_resumes(self):
        self.build_judge()
        self.assertEqual(self.stop_in_second_trial(signal.SIGTERM), -signal.SIGINT)
        self.assertEqual(self.stop_in_second_trial(signal.SIGKILL), -signal.SIGKILL)
        self.assertFalse((self.results / "failed").exists())

        self.expect(2, "campaign '10 seconds', not '11 seconds'", *self.command, "-t", 11)
        rebuilt = self.write("rebuilt", STAND_IN.read_text() + "# rebuilt\n")
        rebuilt.chmod(0o755)
        self.expect(2, "set TRUZZ_PT=", *self.command, TRUZZ_PT=str(rebuilt))

        self.expect(1, "2 campaigns are not done", *self.command, QUIT="2")
        self.assert_line(self.results / "failed/djpeg.auto.2.log", "it ended before 10 seconds")
        self.expect(0, "2 to run, of 4", *self.command, TRUZZ_PT=str(self.results / "truzz-pt"))
        self.assertEqual([start[2] for start in self.starts()].count("1"), 2)
        self.assertEqual([*self.work.glob("truzz-evaluate.*"), *self.results.glob("failed/*")], [])
        self.check_report(self.results / "report")

    def check_report(self, report):
        trials = (report / "trials.csv").read_text().splitlines()[1:]
        self.assertEqual(len(trials), 4)
        seeds = int(trials[0].split(",")[5])
        self.assert_line(report / "summary.csv", "djpeg,afl,2,1,1,1,1,1,200")
        self.assert_line(report / "comparisons.csv", "auto,afl,djpeg,2,1,100,1,0.3333333333,,1")
        for moment, found in (0, 0), (5, 1), (5.5, 2), (10, 2):
            edges = f",{seeds + found}" * 3
            self.assert_line(report / "coverage.csv", f"djpeg,auto,{moment}{edges}")
        self.assertIn(">auto<", (report / "coverage.svg").read_text())

    def test_a_build_does_not_hold_its_date(self):
        source = "truzz-pt/neutral/giflib"
        for name in "getarg", "qprintf", "dgif_lib", "gifalloc", "gif_err", "openbsd-reallocarray":
            self.write(f"{source}/{name}.c", "")
        self.write(f"{source}/giftext.c", "int puts(); int main() { puts(__DATE__ __TIME__); }")
        # The stand-in source needs none of the packages that a real one does.
        self.write("bin/dpkg-query", "#!/bin/sh\necho installed\n").chmod(0o755)
        environment = self.environment | {"PATH": f"{self.work}/bin:{os.environ['PATH']}"}
        program = subprocess.check_output(
            [BENCH / "builds.sh", "giftext"], env=environment, stderr=subprocess.DEVNULL, text=True
        )
        self.assertEqual(subprocess.check_output([program.strip()]), b"Jan  1 197000:00:00\n")
