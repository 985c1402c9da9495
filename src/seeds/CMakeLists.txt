pkg_check_modules(zlib REQUIRED IMPORTED_TARGET GLOBAL zlib)

truzz_module(seeds USES truzz_base PkgConfig::zlib)
