truzz_test(cli
    SOURCES options_test.c tally_test.c byte_map_test.c dashboard_test.c dialogue_test.c)
