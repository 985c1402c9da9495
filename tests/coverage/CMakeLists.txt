truzz_test(coverage
    SOURCES bucket.c census.c edge_table.c novelty.c stability.c)
