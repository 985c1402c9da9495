# What `cmake --install` installs, and the .deb that CPack makes of it. No installed file names the
# prefix, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_custom_command(OUTPUT truzz-pt.1 truzz-pt.bash
    COMMAND truzz-pt --generate man > truzz-pt.1
    COMMAND truzz-pt --generate bash > truzz-pt.bash
    DEPENDS truzz-pt)

set(built ${CMAKE_CURRENT_BINARY_DIR})
set(top ${PROJECT_SOURCE_DIR})
set(docs ${CMAKE_INSTALL_DATAROOTDIR}/doc/truzz-pt)

# The manual, without its links to the pages that stay in the source tree.
file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${top} ${top}/docs/guides/*.md)
list(APPEND pages README.md CHANGELOG.md docs/reference.md docs/sessions.md)
set(rewrite ${CMAKE_CURRENT_SOURCE_DIR}/installed_links.sed)
foreach(page IN LISTS pages)
    cmake_path(GET page PARENT_PATH folder)
    add_custom_command(OUTPUT ${built}/${page}
        COMMAND sed -E -f ${rewrite} ${top}/${page} > ${built}/${page}
        DEPENDS ${top}/${page} ${rewrite})
    file(MAKE_DIRECTORY ${built}/${folder})
    install(FILES ${built}/${page} DESTINATION ${docs}/${folder})
endforeach()
list(TRANSFORM pages PREPEND ${built}/)
add_custom_target(manual ALL DEPENDS truzz-pt.1 truzz-pt.bash ${pages})

install(TARGETS truzz-pt)
install(FILES ${built}/truzz-pt.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${built}/truzz-pt.bash RENAME truzz-pt
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(PROGRAMS ${top}/scripts/cluster.sbatch DESTINATION ${CMAKE_INSTALL_DATADIR}/truzz-pt)
install(DIRECTORY ${top}/src/grammar/builtin/
    DESTINATION ${CMAKE_INSTALL_DATADIR}/truzz-pt/grammars)
install(FILES ${top}/LICENSE RENAME copyright DESTINATION ${docs})
install(FILES ${top}/docs/images/status.png ${top}/docs/images/report.png
    DESTINATION ${docs}/docs/images)
install(DIRECTORY ${top}/examples DESTINATION ${docs})

set(cmake_files ${CMAKE_INSTALL_LIBDIR}/cmake/truzz)
install(TARGETS truzz EXPORT truzz INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${top}/include/truzz TYPE INCLUDE)
install(EXPORT truzz NAMESPACE truzz:: FILE truzzConfig.cmake DESTINATION ${cmake_files})
write_basic_package_version_file(truzzConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${built}/truzzConfigVersion.cmake DESTINATION ${cmake_files})

file(RELATIVE_PATH pc_to_include
    ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(truzz.pc.in truzz.pc @ONLY)
install(FILES ${built}/truzz.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The truzz-pt authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "fuzzer for x86-64 Linux programs that cannot be recompiled")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"truzz-pt searches for inputs that crash a stock binary, guided by Intel PT or
by its own translator. The package also holds libtruzz and its headers, for
adding the Truzz method to other fuzzers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/compress_manual.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# dpkg-shlibdeps finds what is linked. These are loaded with dlopen, for NEUZZ and to demangle.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libopenblas0-serial | libopenblas0, libstdc++6")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, nats-server")
include(CPack)
