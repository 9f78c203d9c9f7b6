# A CMake project that uses the installed runtime. scripts/check-package builds it.
cmake_minimum_required(VERSION 3.16)
project(parent C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(tirc REQUIRED IMPORTED_TARGET tirc-runtime)
add_executable(run_model ../../examples/run_model.c)
target_link_libraries(run_model PkgConfig::tirc)
