cmake_minimum_required(VERSION 3.21)
# The version is that of gformat.h: the first number rises if it changes, and the second if it grows.
project(gformat_reader VERSION 1.1.0 LANGUAGES CXX)

option(GFORMAT_DUMP "Build gf-dump" ${PROJECT_IS_TOP_LEVEL})
option(GFORMAT_INSTALL "Build the C library even if nothing links it, and install everything" ${PROJECT_IS_TOP_LEVEL})
option(GFORMAT_TESTS "Build the tests, which need Python" OFF)
option(GFORMAT_FUZZ "Build the fuzzer, which needs clang" OFF)
option(GFORMAT_TIDY "Run clang-tidy as one of the tests" OFF)
set(GFORMAT_SANITIZE OFF CACHE STRING
  "ON builds with ASan, UBSan and the standard library's bounds checks; `thread` builds with TSan")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

find_program(GFORMAT_FLATC flatc REQUIRED)
include(cmake/gformat-dependencies.cmake)
if(GFORMAT_MISSING)
  message(FATAL_ERROR "gformat needs FlatBuffers, xxHash and zstd with their headers. Not found: ${GFORMAT_MISSING}")
endif()

# Generated code compiles only against the FlatBuffers headers of its own flatc, so it is never committed.
cmake_path(SET repository NORMALIZE "${PROJECT_SOURCE_DIR}/../..")
set(generated "${PROJECT_BINARY_DIR}/generated")
add_custom_command(
  OUTPUT "${generated}/gformat_generated.h"
  COMMAND "${GFORMAT_FLATC}" --cpp --scoped-enums --reflect-names -o "${generated}" "${repository}/schema/gformat.fbs"
  DEPENDS "${repository}/schema/gformat.fbs" "${GFORMAT_FLATC}"
  VERBATIM)
add_custom_target(gformat_schema DEPENDS "${generated}/gformat_generated.h")

add_library(gformat_reader INTERFACE)
add_library(gformat::reader ALIAS gformat_reader)
add_dependencies(gformat_reader gformat_schema)
set_target_properties(gformat_reader PROPERTIES EXPORT_NAME reader)
target_compile_features(gformat_reader INTERFACE cxx_std_20)
target_include_directories(gformat_reader INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_include_directories(gformat_reader SYSTEM INTERFACE "$<BUILD_INTERFACE:${generated}>")
target_link_libraries(gformat_reader INTERFACE gformat::dependencies)

# The warnings and the sanitizers, for all that is compiled here.
function(gformat_checked name)
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow)
  if(NOT GFORMAT_SANITIZE)
    return()
  endif()
  set(sanitizers address,undefined)
  if(GFORMAT_SANITIZE STREQUAL "thread")
    set(sanitizers thread)
  endif()
  # The bounds checks catch a read that leaves its array but stays inside the file, which ASan cannot see.
  target_compile_definitions(${name} PRIVATE _GLIBCXX_ASSERTIONS)
  target_compile_options(${name} PRIVATE -fsanitize=${sanitizers} -fno-sanitize-recover=all)
  target_link_options(${name} PRIVATE -fsanitize=${sanitizers})
endfunction()

function(gformat_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE gformat::reader)
  gformat_checked(${name})
endfunction()

add_library(gformat SHARED EXCLUDE_FROM_ALL c/gformat.cpp)
add_library(gformat::gformat ALIAS gformat)
gformat_checked(gformat)
target_include_directories(gformat INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(gformat PRIVATE gformat::reader)
set_target_properties(gformat PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
if(NOT APPLE)
  # Hidden visibility alone would still export the templates of the standard library.
  target_link_options(gformat PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/c/exports.map")
endif()

if(GFORMAT_DUMP OR GFORMAT_TESTS)
  gformat_program(gf-dump dump/main.cpp)
endif()

if(GFORMAT_INSTALL)
  set_target_properties(gformat PROPERTIES EXCLUDE_FROM_ALL OFF)
  include(GNUInstallDirs)
  include(cmake/install.cmake)
endif()

if(GFORMAT_FUZZ)
  gformat_program(gf-fuzz fuzz/target.cpp)
  target_link_libraries(gf-fuzz PRIVATE gformat::gformat)
  target_compile_definitions(gf-fuzz PRIVATE GFORMAT_CONFORMANCE="${repository}/conformance")
  target_compile_options(gformat PRIVATE -fsanitize=fuzzer-no-link)
  target_compile_options(gf-fuzz PRIVATE -O1 -fsanitize=fuzzer)
  target_link_options(gf-fuzz PRIVATE -fsanitize=fuzzer)
endif()

if(GFORMAT_TESTS)
  enable_language(C)
  enable_testing()
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  gformat_program(gf-tests tests/main.cpp tests/api_test.cpp tests/damage_test.cpp tests/serving_test.cpp
    tests/parts_test.cpp tests/features_test.cpp tests/ragged_test.cpp tests/c_test.cpp)
  target_link_libraries(gf-tests PRIVATE gformat::gformat)
  target_compile_definitions(gf-tests PRIVATE GFORMAT_CONFORMANCE="${repository}/conformance")
  # Most of the time for each file goes to the library's headers, so they are compiled as one.
  set_target_properties(gf-tests PROPERTIES UNITY_BUILD ON)

  add_executable(gf-ask tests/ask.c)
  gformat_checked(gf-ask)
  target_link_libraries(gf-ask PRIVATE gformat::gformat)
  set_target_properties(gf-ask PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)

  add_test(NAME library COMMAND gf-tests)
  add_test(NAME programs COMMAND Python3::Interpreter "${PROJECT_SOURCE_DIR}/tests/programs_test.py" "${PROJECT_BINARY_DIR}")
  add_test(NAME conformance COMMAND Python3::Interpreter "${repository}/conformance/run.py" $<TARGET_FILE:gf-dump>)
  add_test(NAME conformance-in-c
    COMMAND Python3::Interpreter "${PROJECT_SOURCE_DIR}/tests/c_conformance_test.py" $<TARGET_FILE:gf-ask>
      "${repository}/conformance")
  # A sanitizer's own exit status is 1, which would pass for a refused file.
  set_tests_properties(programs conformance PROPERTIES ENVIRONMENT "ASAN_OPTIONS=exitcode=99;UBSAN_OPTIONS=exitcode=99")
  if(GFORMAT_FUZZ)
    add_test(NAME fuzz COMMAND "${PROJECT_SOURCE_DIR}/fuzz/run" -seed=1 -runs=4000 -verbosity=0 -print_funcs=0)
  endif()
  if(GFORMAT_TIDY)
    # Most of clang-tidy's time goes to the headers, so the three programs are read as one file. The analyzer starts
    # from the functions of the C library, and at its default depth it would take a minute more.
    add_test(NAME clang-tidy WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
      COMMAND clang-tidy --quiet c/gformat.cpp -- -std=c++20 -I include -isystem "${generated}"
        -include dump/main.cpp -include fuzz/target.cpp "-DGFORMAT_CONFORMANCE=\"\""
        -Xclang -analyzer-config -Xclang max-nodes=25000)
    set_tests_properties(clang-tidy PROPERTIES COST 100) # it takes longest, so it starts first
  endif()
endif()
