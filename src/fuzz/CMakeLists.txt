pkg_check_modules(gzip REQUIRED IMPORTED_TARGET zlib)

truzz_module(fuzz
    USES truzz_base truzz_cfg truzz_coverage truzz_target truzz_neural truzz_truzz
         PkgConfig::xxhash PkgConfig::gzip m)
