"""The folder of results: who may write to it, and what its trials must have in common."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from truzz_bench.matrix.design import Limit, Trial
from truzz_bench.system import BenchError, UsageError, fields_of, make_scratch

FORMAT = "1"
SCRATCH_PREFIX = "truzz-evaluate."


@dataclass(frozen=True)
class Result:
    trial: Trial
    executions: int
    valid: int | None  # AFL++ does not count them
    curve: list[int]  # edges with the seeds alone, and then after each equal part of the campaign

    def line(self) -> str:
        valid = "-" if self.valid is None else self.valid
        return " ".join(map(str, (*self.trial, self.executions, valid, *self.curve))) + "\n"

    @staticmethod
    def parse(line: str) -> "Result":
        program, fuzzer, number, executions, valid, *curve = line.split()
        return Result(
            Trial(program, fuzzer, int(number)),
            int(executions),
            None if valid == "-" else int(valid),
            [int(edges) for edges in curve],
        )


def digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def program_digest(program: Path) -> str:
    """Covers its libraries, where most of its code may be."""
    listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=False).stdout
    return digest([program, *map(Path, re.findall(r"=> (/\S+)", listing))])


def scale_settings(matrix: str, limit: Limit) -> dict[str, str]:
    return {"format": FORMAT, "matrix": matrix, "campaign": str(limit)}


def flush(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@dataclass(frozen=True)
class Results:
    folder: Path

    @property
    def fuzzer(self) -> Path:
        """The copy that trials run, which no rebuild can change."""
        return self.folder / "truzz-pt"

    @property
    def incoming(self) -> Path:
        """Where things are made before a rename puts them in place."""
        return self.folder / "incoming"

    def seeds(self, program: str) -> Path:
        return self.folder / "seeds" / program

    def place_of(self, trial: Trial) -> Path:
        return self.folder / "trials" / str(trial)

    def failure_log(self, trial: Trial) -> Path:
        return self.folder / "failed" / f"{trial}.log"

    def finished(self) -> list[Result]:
        results = (Result.parse(path.read_text()) for path in self.folder.glob("trials/*/result"))
        return sorted(results, key=lambda result: result.trial)

    def binding_settings(self) -> dict[str, str]:
        """Settings bind only once a trial has been made with them."""
        has_trials = any(self.folder.glob("trials/*"))
        return fields_of(self.folder / "settings") if has_trials else {}

    def check(self, settings: dict[str, str]) -> None:
        """New keys are welcome, so that a matrix can be run a few programs or fuzzers at a time."""
        for key, old in self.binding_settings().items():
            if settings.get(key, old) != old:
                remedy = f"set TRUZZ_PT={self.fuzzer}" if key == "truzz-pt" else "restore that"
                raise UsageError(
                    f"the trials in {self.folder} were made with {key} '{old}', not "
                    f"'{settings[key]}', and results are never mixed; {remedy}, or change -o"
                )

    def record(self, settings: dict[str, str]) -> None:
        self.check(settings)
        merged = self.binding_settings() | settings
        draft = self.incoming / "settings"
        draft.write_text("".join(f"{key}: {value}\n" for key, value in merged.items()))
        flush(draft)
        draft.replace(self.folder / "settings")

    @contextmanager
    def opened(self) -> Iterator[Path]:
        """Takes the folder for this process alone, and gives a scratch folder for campaigns."""
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(self.folder, os.O_RDONLY)
        try:
            self._claim(lock)
            self._remove_scratch()
            try:
                yield self._make_scratch()
            finally:
                self._remove_scratch()
        finally:
            os.close(lock)

    def _claim(self, lock: int) -> None:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BenchError(f"a matrix is running in {self.folder}; wait, or change -o") from None
        settings = self.folder / "settings"
        is_ours = settings.exists() and not (self.folder / "trials.csv").exists()
        if not is_ours and any(self.folder.iterdir()):
            raise BenchError(f"{self.folder} holds other files; change -o")
        settings.touch()

    def _make_scratch(self) -> Path:
        scratch = make_scratch(SCRATCH_PREFIX)
        (self.folder / "scratch").symlink_to(scratch)  # for the next run, if this one is killed
        for name in "trials", "seeds", "incoming":
            (self.folder / name).mkdir(exist_ok=True)
        return scratch

    def _remove_scratch(self) -> None:
        link = self.folder / "scratch"
        if link.is_symlink():
            if link.readlink().name.startswith(SCRATCH_PREFIX):
                shutil.rmtree(link.readlink(), ignore_errors=True)
            link.unlink()
        shutil.rmtree(self.incoming, ignore_errors=True)
