set(plain_tests main.cpp matrix_test.cpp solve_test.cpp)
set_source_files_properties(${plain_tests} PROPERTIES COMPILE_OPTIONS -O0)
add_executable(mpi_tests ${plain_tests})
ferrule_add_kernels(mpi_tests parallel_test.cpp)
target_link_libraries(mpi_tests PRIVATE test_support ferrule::mpi)

foreach(ranks 1 2 3 5 8)
  ferrule_add_mpi_test(ranks_${ranks} ${ranks} mpi_tests --gtest_brief=1)
endforeach()
# MPI can read the memory of `sim`, which so stands in for a GPU that it takes buffers from.
ferrule_add_mpi_test(ranks_direct 3 mpi_tests --gtest_brief=1 --gtest_filter=*/sim)
set_property(TEST ranks_direct APPEND PROPERTY ENVIRONMENT FERRULE_MPI_DIRECT=1)
