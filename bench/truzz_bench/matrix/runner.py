"""Plans a matrix's trials, and runs those that are not done, one on each free core."""

import math
import os
import queue
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from truzz_bench.campaign import afl_version, find_fuzzer
from truzz_bench.matrix.design import AFL, TARGETS, Limit, Trial, options_of
from truzz_bench.matrix.results import Results, digest, program_digest, scale_settings
from truzz_bench.matrix.trial import TrialRunner
from truzz_bench.system import BenchError, install_packages, processor, say

LEAST_IDLE = 0.75  # of a second; a core that is busier is not free
# Guesses, for the duration of a plan.
JUDGING_SECONDS = 4
EXECUTIONS_A_SECOND = 5000


@dataclass(frozen=True)
class Plan:
    """The part of a matrix that one command asks for."""

    matrix: str
    programs: list[str]
    fuzzers: list[str]
    trials: int
    limit: Limit
    results: Results

    def pending(self) -> list[Trial]:
        """Goes round by round, so that results that are cut short are balanced.

        The fuzzers take turns to go first.
        """
        count = len(self.fuzzers)
        every = (
            Trial(program, self.fuzzers[(place + turn) % count], turn + 1)
            for turn in range(self.trials)
            for program in self.programs
            for place in range(count)
        )
        return [trial for trial in every if not self.results.place_of(trial).exists()]

    def describe(self, cores: int) -> str:
        pending, total = len(self.pending()), len(self.programs) * len(self.fuzzers) * self.trials
        seconds = self.limit.amount / (1 if self.limit.is_time else EXECUTIONS_A_SECOND)
        minutes = math.ceil(math.ceil(pending / cores) * (seconds + JUDGING_SECONDS) / 60)
        facts = {
            "matrix": self.matrix,
            "programs": " ".join(self.programs),
            "fuzzers": " ".join(self.fuzzers),
            "trials": f"{self.trials} of {self.limit}",
            "results": self.results.folder,
            "campaigns": f"{pending} to run, of {total}",
            "duration": f"about {minutes // 60} h {minutes % 60} min, {cores} at a time",
        }
        return "\n".join(f"{key:10} {value}" for key, value in facts.items())


@dataclass(frozen=True)
class Builds:
    neutral: dict[str, Path]
    cmplog: dict[str, Path]
    missing: list[str]


def find_builds(plan: Plan) -> Builds:
    """A program that cannot be built is left out, so that the others can still be measured."""
    install_packages("afl")
    builds = Builds({}, {}, [])
    for name in plan.programs:
        target = TARGETS[name]
        if not target.stock.exists():
            install_packages("targets", "held_out")
        try:
            neutral = target.instrumented()
            if AFL in plan.fuzzers:
                builds.cmplog[name] = target.instrumented(cmplog=True)
            builds.neutral[name] = neutral
        except BenchError:
            say(f"{name} has no neutral build, so it is left out; the cause is above")
            builds.missing.append(name)
    return builds


def _idle_and_total_ticks() -> dict[int, tuple[int, int]]:
    ticks = {}
    for line in Path("/proc/stat").read_text().splitlines():
        name, *fields = line.split()
        if name.startswith("cpu") and name != "cpu":
            times = [int(field) for field in fields[:8]]  # the rest are part of these
            ticks[int(name[3:])] = times[3] + times[4], sum(times)
    return ticks


def choose_cores(wanted: int | None) -> list[int]:
    """The free cores, or as many of the idlest as are wanted."""
    allowed = os.sched_getaffinity(0)
    if wanted == len(allowed):
        return sorted(allowed)
    before = _idle_and_total_ticks()
    time.sleep(1)
    idle = {
        core: (idle_ticks - before[core][0]) / max(total - before[core][1], 1)
        for core, (idle_ticks, total) in _idle_and_total_ticks().items()
        if core in allowed
    }
    cores = sorted(idle, key=lambda core: -idle[core])
    return cores[:wanted] if wanted else [core for core in cores if idle[core] >= LEAST_IDLE]


def _fix_settings(plan: Plan, builds: Builds) -> None:
    """Records all that trials depend on, and refuses what differs from the earlier trials'."""
    results = plan.results
    settings = scale_settings(plan.matrix, plan.limit) | {"processor": processor()}
    fuzzer = results.incoming / "truzz-pt"
    if plan.fuzzers != [AFL]:
        shutil.copy(find_fuzzer(), fuzzer)
        settings["truzz-pt"] = digest([fuzzer])
    settings["AFL++"] = afl_version()
    for name in plan.fuzzers:
        settings[f"fuzzer {name}"] = " ".join(options_of(name))
    for name in plan.programs:
        target, seeds = TARGETS[name], results.seeds(name)
        if not seeds.exists():
            target.make_seeds(results.incoming / name).rename(seeds)
        settings[f"program {name}"] = f"{program_digest(target.stock)} {target.arguments}"
        settings[f"seeds of {name}"] = digest(sorted(seeds.iterdir()))
        settings[f"neutral {name}"] = digest([builds.neutral[name]])
        if name in builds.cmplog:
            settings[f"CmpLog {name}"] = digest([builds.cmplog[name]])
    results.record(settings)
    if fuzzer.exists():
        fuzzer.replace(results.fuzzer)
    (results.folder / "unjudged").write_text(" ".join(builds.missing) + "\n")


def _run_trials(runner: TrialRunner, trials: list[Trial], cores: list[int]) -> None:
    unclaimed: queue.SimpleQueue[int] = queue.SimpleQueue()
    for core in cores:
        unclaimed.put(core)

    def bind_thread() -> None:
        os.sched_setaffinity(0, {unclaimed.get()})  # and with it, all that the thread starts

    pool = ThreadPoolExecutor(len(cores), initializer=bind_thread)
    try:
        list(pool.map(runner.run, trials))
    finally:
        runner.stop.set()
        pool.shutdown(cancel_futures=True)


def run_plan(plan: Plan, scratch: Path, wanted_cores: int | None) -> list[str]:
    """Runs the pending trials in results that are open. Returns what is wrong afterwards."""
    plan.results.check(scale_settings(plan.matrix, plan.limit))
    builds = find_builds(plan)
    plan = replace(plan, programs=[*builds.neutral])
    _fix_settings(plan, builds)
    if trials := plan.pending():
        if not (cores := choose_cores(wanted_cores)):
            raise BenchError("no core is free; stop the other work, or give -j to run beside it")
        say(f"the plan:\n{plan.describe(len(cores))}")
        stop = threading.Event()
        runner = TrialRunner(plan.results, scratch, plan.limit, builds.neutral, builds.cmplog, stop)
        _run_trials(runner, trials, cores)

    problems = []
    if left := plan.pending():
        problems.append(f"{len(left)} campaigns are not done; the same command runs them")
    if builds.missing:
        problems.append(f"left out for lack of a neutral build: {' '.join(builds.missing)}")
    return problems
