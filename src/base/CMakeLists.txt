truzz_module(base)
