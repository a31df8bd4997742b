# A project of its own, which builds against an installed gformat.
cmake_minimum_required(VERSION 3.21)
project(gformat_examples LANGUAGES C CXX)

find_package(gformat 1 REQUIRED)

add_executable(serve serve.c)
target_link_libraries(serve PRIVATE gformat::gformat)

foreach(example edges lookup)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE gformat::reader)
endforeach()
