find_library(IPT_LIBRARY ipt REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
truzz_module(pt SOURCES ${sources} USES truzz_common ${IPT_LIBRARY})
