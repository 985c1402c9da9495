truzz_test(fuzz
    SOURCES
        byte_analysis.c checkpoint_test.c corpus.c dictionary.c dry_run.c evaluator.c fixture.c
        fuzzer.c heap_check.c large_entries.c mutant.c steps.c)
