# A user's project. run.sh copies it, and fills manual.cmake with the manual's lines.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
enable_testing()

include(manual.cmake)

add_executable(plain plain.cpp)
target_link_libraries(plain PRIVATE ferrule::ferrule)
target_compile_options(plain PRIVATE -Wconversion -Wold-style-cast -Werror)

add_executable(header_only header_only.cpp)
target_link_libraries(header_only PRIVATE ferrule::portable)
