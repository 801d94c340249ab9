# A program of its own, since PETSc brings a MUMPS with the same names. OpenBLAS comes first, so that
# every peer calls it.
add_executable(ferrule_bench_direct on_host.cpp peers.cpp ../harness.cpp)
target_include_directories(ferrule_bench_direct PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ferrule_bench_direct PRIVATE ferrule::ferrule ferrule_warnings OpenMP::OpenMP_CXX openblas
                                                   cholmod umfpack dmumps_seq zmumps_seq metis)
set_target_properties(ferrule_bench_direct PROPERTIES EXCLUDE_FROM_ALL ON)

add_executable(ferrule_bench_steps steps.cpp ../harness.cpp)
target_link_libraries(ferrule_bench_steps PRIVATE ferrule::ferrule ferrule_warnings OpenMP::OpenMP_CXX)
