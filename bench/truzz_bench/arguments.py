"""The kinds of command-line argument that experiments share."""

import argparse
import os
from collections.abc import Callable, Sequence
from pathlib import Path

LARGEST_COUNT = 10**10  # more is a slip of the hand, and milliseconds of it stay within 64 bits


def count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= LARGEST_COUNT:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 to 10^10")
    return int(text)


def names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"'{text}' is not a folder")
    return Path(text).resolve()


def executable(text: str) -> Path:
    if not (Path(text).is_file() and os.access(text, os.X_OK)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a program")
    return Path(text).resolve()


def one_of(known: Sequence[str]) -> Callable[[str], str]:
    """Stands in for `choices`, which argparse cannot apply to a list that may be empty."""

    def check(name: str) -> str:
        if name not in known:
            raise argparse.ArgumentTypeError(f"'{name}' is not among: {' '.join(known)}")
        return name

    return check


def add_count(
    parser: argparse.ArgumentParser, flag: str, name: str, default: int, meaning: str
) -> None:
    parser.add_argument(flag, dest=name, type=count, default=default, help=f"{meaning} ({default})")


def add_programs(
    parser: argparse.ArgumentParser, known: Sequence[str], default: Sequence[str]
) -> None:
    chosen = "all" if default == known else " ".join(default)
    parser.add_argument(
        "programs",
        metavar="PROGRAM",
        nargs="*",
        type=one_of(known),
        default=default,
        help=f"any of {' '.join(known)} ({chosen})",
    )
