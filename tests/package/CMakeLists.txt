# A user's project, built against the installed package.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CXX)

find_package(ferrule REQUIRED)

add_executable(app ../../examples/tour.cpp)
target_link_libraries(app PRIVATE ferrule::ferrule)
ferrule_add_kernels(app ../../examples/tour.cpp)

add_executable(plain plain.cpp)
target_link_libraries(plain PRIVATE ferrule::ferrule)

add_executable(header_only header_only.cpp)
target_link_libraries(header_only PRIVATE ferrule::portable)
