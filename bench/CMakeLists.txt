find_package(Eigen3 REQUIRED NO_MODULE)

add_library(bench_support OBJECT harness.cpp matrices.cpp)
target_link_libraries(bench_support PUBLIC ferrule::ferrule ferrule_warnings Eigen3::Eigen OpenMP::OpenMP_CXX)

add_executable(ferrule_bench host.cpp host_lambdas.cpp host_products.cpp main.cpp multigrid.cpp reading.cpp
                             simulations/plain_loops.cpp)
ferrule_add_kernels(ferrule_bench host_kernels.cpp simulations/compare.cpp)
target_link_libraries(ferrule_bench PRIVATE bench_support)
cmake_path(SET data_folder NORMALIZE ${PROJECT_SOURCE_DIR}/../shared/data)
set_source_files_properties(matrices.cpp PROPERTIES COMPILE_DEFINITIONS FERRULE_TEST_DATA="${data_folder}")
# The host's peers get wide vectors and fused multiply-adds, as their users would give them.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set_source_files_properties(host.cpp host_products.cpp simulations/plain_loops.cpp
                              PROPERTIES COMPILE_OPTIONS "-march=x86-64-v3;-ffp-contract=fast")
endif()

option(FERRULE_BENCHMARK_PETSC "Compare with PETSc" ON)
if(FERRULE_BENCHMARK_PETSC)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(petsc REQUIRED IMPORTED_TARGET PETSc mpi-c)
  target_sources(bench_support PRIVATE petsc_peer.cpp)
  target_link_libraries(bench_support PUBLIC PkgConfig::petsc)
  target_compile_definitions(bench_support PUBLIC FERRULE_BENCHMARK_PETSC)
endif()

if(FERRULE_MPI)
  foreach(name on_ranks multigrid_on_ranks)
    add_executable(ferrule_bench_${name} ${name}.cpp)
    target_link_libraries(ferrule_bench_${name} PRIVATE bench_support ferrule::mpi)
    add_dependencies(ferrule_bench ferrule_bench_${name})
  endforeach()
  target_sources(ferrule_bench PRIVATE ranks.cpp)
  target_compile_definitions(ferrule_bench PRIVATE FERRULE_BENCHMARK_MPI)
endif()

if(FERRULE_ACCELERATOR STREQUAL "cuda")
  ferrule_add_kernels(ferrule_bench kernels.cpp primitives.cpp reductions.cpp vendor_solvers.cpp)
  add_library(cuda_twins OBJECT)
  ferrule_add_kernels(cuda_twins simulations/cuda_twins.cpp)
  set_target_properties(cuda_twins PROPERTIES FERRULE_ALLOW_FMA ON)
  target_link_libraries(cuda_twins PRIVATE ferrule::ferrule ferrule_warnings)
  target_sources(ferrule_bench PRIVATE sparse.cpp)
  target_link_libraries(ferrule_bench PRIVATE cuda_twins ferrule::vendor)
endif()

add_executable(ferrule_bench_whole_solves whole_solves.cpp)
target_link_libraries(ferrule_bench_whole_solves PRIVATE ferrule::ferrule ferrule_warnings)

add_subdirectory(direct)
