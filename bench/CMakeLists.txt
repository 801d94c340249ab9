find_package(Eigen3 REQUIRED NO_MODULE)

add_executable(ferrule_bench harness.cpp host.cpp main.cpp matrices.cpp reading.cpp)
target_link_libraries(ferrule_bench PRIVATE ferrule::ferrule ferrule_warnings Eigen3::Eigen OpenMP::OpenMP_CXX)
cmake_path(SET data_folder NORMALIZE ${PROJECT_SOURCE_DIR}/../shared/data)
set_source_files_properties(matrices.cpp PROPERTIES COMPILE_DEFINITIONS FERRULE_TEST_DATA="${data_folder}")
# The host's peers get wide vectors and fused multiply-adds, as their users would give them.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set_source_files_properties(host.cpp PROPERTIES COMPILE_OPTIONS "-march=x86-64-v3;-ffp-contract=fast")
endif()

if(FERRULE_ACCELERATOR STREQUAL "cuda")
  ferrule_add_kernels(ferrule_bench kernels.cpp reductions.cpp vendor_solvers.cpp)
  target_sources(ferrule_bench PRIVATE sparse.cpp)
  target_link_libraries(ferrule_bench PRIVATE ferrule::vendor)
endif()
