# It reads the types in fuzz/campaign.h, and calls nothing there.
truzz_module(store USES truzz_process truzz_base)
