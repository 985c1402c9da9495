"""The benchmarks: experiments, and what they share."""
