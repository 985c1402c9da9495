guest(compares SOURCES compares.c compare_forms.S COMPILE -fPIE -fstack-protector-all LINK -pie)
guest(compares_fixed SOURCES compares.c compare_forms.S COMPILE -fno-pie LINK -no-pie)
guest(compares_no_plt SOURCES compares.c compare_forms.S COMPILE -fPIE -fno-plt LINK -pie)
guest(compares_ibt SOURCES compares.c compare_forms.S
    COMPILE -fPIE -fcf-protection LINK -pie -Wl,-z,ibtplt,-z,now)
guest(compares_far SOURCES compares.c compare_forms.S ../../guests/far_away.c)
guest(compares_static SOURCES compares.c compare_forms.S COMPILE -fno-pie LINK -static -no-pie)

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
    enable_language(CXX)
    guest(compares_objects SOURCES compares_objects.cpp)
endif()

truzz_test(cmplog_reader SOURCES reader_test.c)
truzz_test(cmplog LABEL system SOURCES capture_test.c cmplog.c transparency_test.c
    USES system_support)
add_dependencies(test_cmplog guests small_object)
