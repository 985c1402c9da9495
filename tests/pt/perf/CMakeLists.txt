truzz_test(pt_perf SOURCES perf_test.c builder.c ../fixture.c ../capture/support.c)
