# What the headers of the C++ reader need, as the target gformat::dependencies. The build and the installed package
# share this file. Nothing is required here, since a program that uses the C library needs none of it.
find_path(GFORMAT_FLATBUFFERS_INCLUDE flatbuffers/flatbuffers.h)
find_path(GFORMAT_XXHASH_INCLUDE xxhash.h)
find_path(GFORMAT_ZSTD_INCLUDE zstd.h)
find_library(GFORMAT_XXHASH_LIBRARY xxhash)
find_library(GFORMAT_ZSTD_LIBRARY zstd)

set(GFORMAT_MISSING "")
foreach(gformat_need FLATBUFFERS_INCLUDE XXHASH_INCLUDE ZSTD_INCLUDE XXHASH_LIBRARY ZSTD_LIBRARY)
  if(NOT GFORMAT_${gformat_need})
    list(APPEND GFORMAT_MISSING GFORMAT_${gformat_need})
  endif()
endforeach()

if(NOT GFORMAT_MISSING AND NOT TARGET gformat::dependencies)
  add_library(gformat::dependencies INTERFACE IMPORTED GLOBAL)
  target_include_directories(gformat::dependencies INTERFACE
    "${GFORMAT_FLATBUFFERS_INCLUDE}" "${GFORMAT_XXHASH_INCLUDE}" "${GFORMAT_ZSTD_INCLUDE}")
  target_link_libraries(gformat::dependencies INTERFACE "${GFORMAT_XXHASH_LIBRARY}" "${GFORMAT_ZSTD_LIBRARY}" -pthread)
endif()
