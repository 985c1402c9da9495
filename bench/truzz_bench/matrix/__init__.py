"""Repeated trials of fuzzers on programs: running, storing and reporting them."""
