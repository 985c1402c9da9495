truzz_test(grammar SOURCES campaign_test.c load_test.c mutator_test.c parse_test.c
    ../fuzz/fixture.c)
