# find_package(gformat) gives gformat::gformat, the C library, and gformat::reader, the header-only C++ library.
# The second can be linked only where the headers of FlatBuffers, xxHash and zstd are found.
include("${CMAKE_CURRENT_LIST_DIR}/gformat-dependencies.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/gformat-targets.cmake")
