cmake_minimum_required(VERSION 3.22)
project(ferrule VERSION 0.1.0 LANGUAGES CXX)

set(FERRULE_ACCELERATOR auto CACHE STRING "auto (cuda if nvcc is found), none, cuda, hip or omp")
option(FERRULE_BUILD_CLI "Build the ferrule command" ${PROJECT_IS_TOP_LEVEL})
option(FERRULE_BUILD_TESTS "Build the tests and examples" OFF)
option(FERRULE_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(FERRULE_WARNINGS_AS_ERRORS "Fail on a warning in Ferrule's own code" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

include(GNUInstallDirs)
include(cmake/Accelerator.cmake)
include(cmake/FerruleKernels.cmake)
include(cmake/Warnings.cmake)

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

if(FERRULE_MPI OR NOT DEFINED FERRULE_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
option(FERRULE_MPI "Build ferrule::mpi; the default is on where MPI is found" ${MPI_CXX_FOUND})
if(FERRULE_MPI AND NOT MPI_CXX_FOUND)
  message(FATAL_ERROR "FERRULE_MPI is on, but no MPI was found")
endif()

add_library(ferrule_portable INTERFACE)
add_library(ferrule::portable ALIAS ferrule_portable)
set_target_properties(ferrule_portable PROPERTIES EXPORT_NAME portable)
target_include_directories(
  ferrule_portable INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(ferrule_portable INTERFACE cxx_std_20)
# A fused multiply-add rounds once, and only on some devices. FERRULE_ALLOW_FMA on a target lifts this.
set(unfused "$<NOT:$<BOOL:$<TARGET_PROPERTY:FERRULE_ALLOW_FMA>>>")
target_compile_options(
  ferrule_portable
  INTERFACE "$<$<AND:${unfused},$<COMPILE_LANGUAGE:CXX,HIP>>:-ffp-contract=off>"
            "$<$<AND:${unfused},$<COMPILE_LANGUAGE:CUDA>>:--fmad=false;-Xcompiler=-ffp-contract=off>")

add_subdirectory(src)
if(FERRULE_BUILD_CLI)
  find_package(CLI11 REQUIRED)
  add_subdirectory(cli)
endif()
if(FERRULE_BUILD_TESTS)
  enable_testing()
  include(cmake/Programs.cmake)
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(FERRULE_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
include(cmake/Install.cmake)
