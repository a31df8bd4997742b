cmake_minimum_required(VERSION 3.21)
project(gformat_reader LANGUAGES CXX)

option(GFORMAT_DUMP "Build gf-dump" ${PROJECT_IS_TOP_LEVEL})
option(GFORMAT_TESTS "Build the tests, which need Python" OFF)
option(GFORMAT_FUZZ "Build the fuzzer, which needs clang" OFF)
option(GFORMAT_SANITIZE "Build the programs with ASan, UBSan and the standard library's bounds checks" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

find_program(GFORMAT_FLATC flatc REQUIRED)
find_path(GFORMAT_FLATBUFFERS_INCLUDE flatbuffers/flatbuffers.h REQUIRED)
find_path(GFORMAT_XXHASH_INCLUDE xxhash.h REQUIRED)
find_path(GFORMAT_ZSTD_INCLUDE zstd.h REQUIRED)
find_library(GFORMAT_XXHASH_LIBRARY xxhash REQUIRED)
find_library(GFORMAT_ZSTD_LIBRARY zstd REQUIRED)

# Generated code compiles only against the FlatBuffers headers of its own flatc, so it is never committed.
cmake_path(SET repository NORMALIZE "${PROJECT_SOURCE_DIR}/../..")
set(generated "${PROJECT_BINARY_DIR}/generated")
add_custom_command(
  OUTPUT "${generated}/gformat_generated.h"
  COMMAND "${GFORMAT_FLATC}" --cpp --scoped-enums --reflect-types -o "${generated}" "${repository}/schema/gformat.fbs"
  DEPENDS "${repository}/schema/gformat.fbs" "${GFORMAT_FLATC}"
  VERBATIM)
add_custom_target(gformat_schema DEPENDS "${generated}/gformat_generated.h")

add_library(gformat_reader INTERFACE)
add_library(gformat::reader ALIAS gformat_reader)
add_dependencies(gformat_reader gformat_schema)
target_compile_features(gformat_reader INTERFACE cxx_std_20)
target_include_directories(gformat_reader INTERFACE "${PROJECT_SOURCE_DIR}/include")
target_include_directories(gformat_reader SYSTEM INTERFACE
  "${generated}" "${GFORMAT_FLATBUFFERS_INCLUDE}" "${GFORMAT_XXHASH_INCLUDE}" "${GFORMAT_ZSTD_INCLUDE}")
target_link_libraries(gformat_reader INTERFACE "${GFORMAT_XXHASH_LIBRARY}" "${GFORMAT_ZSTD_LIBRARY}")

function(gformat_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE gformat::reader)
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow)
  if(GFORMAT_SANITIZE)
    # The bounds checks catch a read that leaves its array but stays inside the file, which ASan cannot see.
    target_compile_definitions(${name} PRIVATE _GLIBCXX_ASSERTIONS)
    target_compile_options(${name} PRIVATE -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_link_options(${name} PRIVATE -fsanitize=address,undefined)
  endif()
endfunction()

if(GFORMAT_DUMP OR GFORMAT_TESTS)
  gformat_program(gf-dump dump/main.cpp)
endif()

if(GFORMAT_FUZZ)
  gformat_program(gf-fuzz fuzz/target.cpp)
  target_compile_options(gf-fuzz PRIVATE -O1 -fsanitize=fuzzer)
  target_link_options(gf-fuzz PRIVATE -fsanitize=fuzzer)
endif()

if(GFORMAT_TESTS)
  enable_testing()
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  gformat_program(gf-example examples/edges.cpp)
  gformat_program(gf-tests tests/main.cpp tests/api_test.cpp tests/damage_test.cpp)
  target_compile_definitions(gf-tests PRIVATE GFORMAT_CONFORMANCE="${repository}/conformance")
  add_test(NAME library COMMAND gf-tests)
  add_test(NAME programs COMMAND Python3::Interpreter "${PROJECT_SOURCE_DIR}/tests/programs_test.py" "${PROJECT_BINARY_DIR}")
  add_test(NAME conformance COMMAND Python3::Interpreter "${repository}/conformance/run.py" $<TARGET_FILE:gf-dump>)
  # A sanitizer's own exit status is 1, which would pass for a refused file.
  set_tests_properties(programs conformance PROPERTIES ENVIRONMENT "ASAN_OPTIONS=exitcode=99;UBSAN_OPTIONS=exitcode=99")
endif()
