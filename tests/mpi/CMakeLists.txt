set(plain_tests main.cpp current_device_test.cpp matrix_test.cpp multigrid_test.cpp solve_test.cpp)
set_source_files_properties(${plain_tests} PROPERTIES COMPILE_OPTIONS -O0)
add_executable(mpi_tests ${plain_tests})
ferrule_add_kernels(mpi_tests failure_test.cpp grid_test.cpp parallel_test.cpp)
target_link_libraries(mpi_tests PRIVATE test_support ferrule::mpi)

foreach(ranks 1 2 3 5 8)
  ferrule_add_mpi_test(ranks_${ranks} ${ranks} mpi_tests --gtest_brief=1)
endforeach()
# MPI can read the memory of `sim`, which so stands in for a GPU that it takes buffers from.
ferrule_add_mpi_test(ranks_direct 3 mpi_tests --gtest_brief=1 --gtest_filter=*/sim:DirectBuffers.*)
set_property(TEST ranks_direct APPEND PROPERTY ENVIRONMENT FERRULE_MPI_DIRECT=1)

add_test(NAME two_networks COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/two_networks.sh ${MPIEXEC_EXECUTABLE}
                                   $<TARGET_FILE:ferrule_cli>)
set_tests_properties(two_networks PROPERTIES ENVIRONMENT "${ferrule_mpi_test_settings}" SKIP_RETURN_CODE 77
                                             TIMEOUT 900 PROCESSORS 16)

add_executable(whole_job whole_job.cpp)
target_include_directories(whole_job PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(whole_job PRIVATE ferrule::mpi ferrule_warnings)
ferrule_add_mpi_test(job_finalise 3 whole_job finalise)
ferrule_add_mpi_test(job_lone 2 whole_job lone)
ferrule_add_mpi_test(job_pinned 1 whole_job pinned)
set_property(TEST job_lone job_pinned APPEND PROPERTY ENVIRONMENT OMPI_MCA_hwloc_base_binding_policy=none
                                                      PRTE_MCA_hwloc_default_binding_policy=none)
set_property(TEST job_lone job_pinned PROPERTY ENVIRONMENT_MODIFICATION OMP_NUM_THREADS=unset:)
set_property(TEST job_pinned APPEND PROPERTY ENVIRONMENT OMP_PROC_BIND=true)
