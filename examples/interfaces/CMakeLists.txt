# A project of its own, which uses an installed Ferrule and no C++ compiler.
cmake_minimum_required(VERSION 3.22)
project(interfaces LANGUAGES C Fortran)

find_package(ferrule REQUIRED COMPONENTS c fortran)

add_executable(poisson_c poisson.c)
target_link_libraries(poisson_c PRIVATE ferrule::c)

add_executable(poisson_fortran poisson.f90)
target_link_libraries(poisson_fortran PRIVATE ferrule::fortran)
