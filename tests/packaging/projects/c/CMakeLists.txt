cmake_minimum_required(VERSION 3.16)
project(count C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JOURNALKIT REQUIRED IMPORTED_TARGET journalkit)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

add_executable(direct ../../../../capi-tests/count.c)
target_link_libraries(direct PkgConfig::JOURNALKIT)

add_executable(unmodified ../../../../capi-tests/count.c)
target_compile_definitions(unmodified PRIVATE WITH_BUS)
target_link_libraries(unmodified PkgConfig::SYSTEMD)
