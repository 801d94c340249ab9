# For Ferrule's own tests and examples. A program that exits with 77 counts as skipped.

function(ferrule_add_program name)
  add_executable(${name})
  ferrule_add_kernels(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ferrule::ferrule ferrule_warnings)
endfunction()

# Where the vendor's libraries are only headers, the program is compiled but not linked.
function(ferrule_add_vendor_program name)
  if(ferrule_vendor_libraries)
    add_executable(${name})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
  else()
    add_library(${name} OBJECT)
  endif()
  ferrule_add_kernels(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ferrule::vendor ferrule_warnings)
endfunction()

# These let Open MPI 4 and 5 run as root, and with more ranks than cores. It does not free all that it
# allocates, so leaks are looked for in one process only.
set(ferrule_mpi_test_settings OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMP_WAIT_POLICY=passive
                              OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
                              LSAN_OPTIONS=detect_leaks=0)

function(ferrule_add_mpi_test name ranks program)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                                $<TARGET_FILE:${program}> ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${ferrule_mpi_test_settings}" TIMEOUT 900
                                          PROCESSORS ${ranks})
endfunction()
