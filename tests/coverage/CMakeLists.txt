truzz_test(coverage
    SOURCES bucket.c edge_table.c fault_map.c novelty.c stability.c)
