"""The Truzz paper's programs in its own versions, or the nearest that conda-forge has built."""

import os
import shutil
from pathlib import Path

from truzz_bench.system import BenchError, call_common, say
from truzz_bench.targets import BINUTILS, PAPER

PACKAGES = (
    "binutils_impl_linux-64=2.31.1=h37cb90b_20",  # the paper has 2.30
    "libtiff=4.0.9=h648cc4a_1002",  # with seven later patches, as in every build there
    "jpeg=9c",
    "libzlib=1.2.13",
    "liblzma",
)


def paper_command(name: str) -> list[str]:
    """The program with the paper's arguments. All are installed the first time."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    prefix = cache / "truzz-pt/paper-versions"
    path = prefix / "bin" / (f"x86_64-conda-linux-gnu-{name}" if name in BINUTILS else name)
    if not path.exists():
        if not shutil.which("micromamba"):
            raise BenchError("the paper's versions come from conda-forge; put micromamba on PATH")
        say(f"installing the paper's versions in {prefix}")
        create = ["micromamba", "create", "-y", "-c", "conda-forge", "--no-deps"]
        call_common("quietly", *create, "-p", prefix, *PACKAGES)
    return PAPER[name].command(path)
