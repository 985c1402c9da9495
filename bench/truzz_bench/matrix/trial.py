"""One trial: a campaign, and the judging of its queue on the neutral build."""

import math
import re
import shutil
import subprocess
import tarfile
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from truzz_bench.campaign import AFL_FUZZ, Campaign, environment
from truzz_bench.matrix.design import AFL, TARGETS, Limit, Trial, options_of
from truzz_bench.matrix.results import Result, Results, flush
from truzz_bench.system import BenchError, ends_within, say, started

STEPS = 20  # points on a curve of coverage; each costs a start of afl-showmap
OVERTIME_SECONDS = 600  # after its limit, at which a fuzzer counts as stuck
POLL_SECONDS = 0.2  # how soon a trial notices that it is to stop


class StoppedError(Exception):
    """The user has stopped the matrix, which is no failure of the trial."""


def entries_by_step(entries: Iterable[Path], limit: Limit) -> list[list[Path]]:
    """Sorts finds by the part of the campaign that saved them. Those after the limit are left."""
    field, end = ("time", limit.amount * 1000) if limit.is_time else ("execs", limit.amount)
    steps: list[list[Path]] = [[] for _ in range(STEPS)]
    for entry in entries:
        if ",orig:" in entry.name:
            continue
        if not (found := re.search(rf",{field}:(\d+)", entry.name)):
            raise BenchError(f"there is no {field} in the name {entry.name}")
        if (moment := int(found[1])) <= end:
            steps[max(moment * STEPS - 1, 0) // end].append(entry)
    return steps


@dataclass(frozen=True)
class TrialRunner:
    results: Results
    scratch: Path
    limit: Limit
    neutral: dict[str, Path]  # builds, by program
    cmplog: dict[str, Path]
    stop: threading.Event

    def run(self, trial: Trial) -> None:
        """A trial counts once its folder is renamed into the results, and not at all before."""
        work = self.scratch / str(trial)
        work.mkdir()
        campaign = Campaign(work / "out")
        log = self.results.failure_log(trial)
        try:
            self._fuzz(trial, campaign)
            valid = campaign.statistics().get("total_passed")
            curve = self._judge(trial, campaign)
            executions = campaign.count("execs_done")
            self._commit(Result(trial, executions, int(valid) if valid else None, curve), campaign)
            log.unlink(missing_ok=True)
            say(f"{trial}: {curve[-1] - curve[0]} new edges")
        except BenchError as error:
            log.parent.mkdir(exist_ok=True)
            log.write_text(f"{campaign.messages()}{error}\n")
            say(f"{trial} failed; see {log}")
        finally:
            shutil.rmtree(work, ignore_errors=True)

    def _wait(self, process: subprocess.Popen[bytes], seconds: float = math.inf) -> None:
        deadline = time.monotonic() + seconds
        while not ends_within(process, POLL_SECONDS):
            if self.stop.is_set():
                raise StoppedError
            if time.monotonic() > deadline:
                raise BenchError("the fuzzer is stuck")

    def _fuzz(self, trial: Trial, campaign: Campaign) -> None:
        target, amount, timed = TARGETS[trial.program], self.limit.amount, self.limit.is_time
        if trial.fuzzer == AFL:
            fuzzer, command = AFL_FUZZ, target.command(self.neutral[trial.program])
            strategy = options_of(AFL, str(self.cmplog[trial.program]))
        else:
            fuzzer, command = self.results.fuzzer, target.command()
            strategy = options_of(trial.fuzzer)
        seeds = str(self.results.seeds(trial.program))
        options = ["-i", seeds, "-s", str(trial.number), "-V" if timed else "-E", str(amount)]
        with campaign.start(fuzzer, strategy + options, command) as process:
            self._wait(process, amount + OVERTIME_SECONDS if timed else math.inf)
            campaign.finish(process)
        # A fuzzer that is told to stop exits with 0 as well.
        if campaign.count("run_time" if timed else "execs_done") < amount:
            raise BenchError(f"it ended before {self.limit}")

    def _judge(self, trial: Trial, campaign: Campaign) -> list[int]:
        work = campaign.folder.parent
        edges = self._edges(trial, self.results.seeds(trial.program), work)
        curve = [len(edges)]
        finds = (entry for entry in campaign.files("queue") if entry.stat().st_size)
        for step, entries in enumerate(entries_by_step(finds, self.limit)):
            if entries:
                inputs = work / f"step-{step}"
                inputs.mkdir()
                for entry in entries:
                    (inputs / entry.name).hardlink_to(entry)
                edges |= self._edges(trial, inputs, work)
            curve.append(len(edges))
        return curve

    def _edges(self, trial: Trial, inputs: Path, work: Path) -> set[str]:
        command = TARGETS[trial.program].command(self.neutral[trial.program])
        listing = work / "edges"
        listing.write_text("")
        options = ["-q", "-C", "-e", "-t", "1000", "-i", str(inputs), "-o", str(listing)]
        line = ["afl-showmap", *options, "--", *command]
        with started(line, work / "showmap.log", environment()) as process:
            self._wait(process)  # its status is that of the last input
        edges = {row.partition(":")[0] for row in listing.read_text().split()}
        if not edges:
            raise BenchError(f"afl-showmap saw no edges from the files in {inputs}")
        return edges

    def _commit(self, result: Result, campaign: Campaign) -> None:
        draft = self.results.incoming / str(result.trial)
        draft.mkdir()
        (draft / "result").write_text(result.line())
        with tarfile.open(draft / "campaign.tar.gz", "w:gz", compresslevel=6) as archive:
            archive.add(campaign.log, "log")
            archive.add(campaign.folder, "out")
        flush(*draft.iterdir(), draft)
        draft.rename(self.results.place_of(result.trial))
