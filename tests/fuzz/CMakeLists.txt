truzz_test(fuzz
    SOURCES
        byte_analysis.c campaign.c corpus.c dictionary.c dry_run.c judge.c mutant.c rig.c steps.c)
