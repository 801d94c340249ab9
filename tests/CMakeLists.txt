find_package(GTest REQUIRED)

add_library(test_support OBJECT support.cpp)
ferrule_add_kernels(test_support simple_kernels.cpp)
target_link_libraries(test_support PUBLIC ferrule::ferrule ferrule_warnings GTest::gtest_main)
cmake_path(SET data_folder NORMALIZE ${PROJECT_SOURCE_DIR}/../shared/data)
target_compile_definitions(test_support PRIVATE FERRULE_TEST_ACCELERATOR="${FERRULE_ACCELERATOR}"
                                                FERRULE_TEST_DATA="${data_folder}")

# A test in kernels/ is compiled for the accelerator. The others have no kernels that must run on
# one, and compile far quicker unoptimised.
file(GLOB plain_tests CONFIGURE_DEPENDS *_test.cpp)
list(FILTER plain_tests EXCLUDE REGEX "/(gpu|vendor)_test.cpp$")
if(NOT FERRULE_BUILD_C)
  list(FILTER plain_tests EXCLUDE REGEX "/c_test.cpp$")
endif()
file(GLOB kernel_tests CONFIGURE_DEPENDS kernels/*_test.cpp)
set_source_files_properties(${plain_tests} PROPERTIES COMPILE_OPTIONS -O0)
add_executable(ferrule_tests ${plain_tests})
ferrule_add_kernels(ferrule_tests ${kernel_tests})
target_include_directories(ferrule_tests PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ferrule_tests PRIVATE test_support nlohmann_json::nlohmann_json $<TARGET_NAME_IF_EXISTS:ferrule::c>)
# In shards, so that ctest can run them side by side.
foreach(shard RANGE 7)
  add_test(NAME suite_${shard} COMMAND ferrule_tests)
  set_tests_properties(suite_${shard} PROPERTIES ENVIRONMENT "GTEST_TOTAL_SHARDS=8;GTEST_SHARD_INDEX=${shard}")
endforeach()

ferrule_add_program(whole_process whole_process.cpp)
add_dependencies(ferrule_tests whole_process ferrule_cli)

if(FERRULE_ACCELERATOR MATCHES "^(cuda|hip)$")
  ferrule_add_kernels(ferrule_tests gpu_test.cpp)
  ferrule_add_vendor_program(vendor_tests vendor_test.cpp)
  target_link_libraries(vendor_tests PRIVATE test_support)
endif()

if(FERRULE_ACCELERATOR STREQUAL "cuda")
  add_library(stub_driver SHARED stub_driver.cpp)
  set_target_properties(stub_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                                               LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/stub-driver)
  add_dependencies(ferrule_tests stub_driver)
  add_test(NAME mistakes COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/kernels/mistakes.sh ${CMAKE_CXX_COMPILER}
                                 ${CMAKE_CUDA_COMPILER})
endif()

if(FERRULE_MPI)
  add_subdirectory(mpi)
  target_sources(ferrule_tests PRIVATE mpi/command_test.cpp)
  list(JOIN ferrule_mpi_test_settings [[","]] settings)
  set_source_files_properties(mpi/command_test.cpp PROPERTIES COMPILE_OPTIONS -O0
                              COMPILE_DEFINITIONS
                              "FERRULE_MPIEXEC=\"${MPIEXEC_EXECUTABLE}\";FERRULE_MPI_SETTINGS=\"${settings}\"")
endif()

add_executable(fuzz_readers fuzz_readers.cpp)
target_link_libraries(fuzz_readers PRIVATE ferrule::ferrule ferrule_warnings LibArchive::LibArchive)

# What runs under the sanitizers.
add_custom_target(test_suite)
add_dependencies(test_suite ferrule_tests)
if(FERRULE_MPI)
  add_dependencies(test_suite mpi_tests)
endif()

add_test(NAME card_choice COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/package/card_choice.cmake)
add_subdirectory(release)
add_subdirectory(two_libraries)
add_custom_target(shared_tests)
add_dependencies(shared_tests two_libraries first_part second_part)
if(FERRULE_PETSC)
  add_dependencies(shared_tests ferrule_petsc)
  set(FERRULE_PETSC_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with petsc4py, for the plug-in's tests")
  add_test(NAME petsc COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/petsc/run.sh $<TARGET_FILE:ferrule_petsc>
                              ${MPIEXEC_EXECUTABLE} ${FERRULE_PETSC_PYTHON})
  # Debian keeps petsc4py beside its PETSc.
  set(settings PYTHONPATH=${ferrule_petsc_PREFIX}/lib/python3/dist-packages ${ferrule_mpi_test_settings})
  set_tests_properties(petsc PROPERTIES ENVIRONMENT "${settings}" SKIP_RETURN_CODE 77 TIMEOUT 900)
endif()
if(FERRULE_BUILD_PYTHON)
  add_subdirectory(manual)
endif()

if(FERRULE_INSTALL AND NOT ferrule_language STREQUAL "HIP")
  add_test(NAME package_installed
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/run.sh installed ${PROJECT_BINARY_DIR} -G ${CMAKE_GENERATOR}
                   -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}
                   -DCMAKE_EXE_LINKER_FLAGS=${CMAKE_EXE_LINKER_FLAGS})
  set_tests_properties(package_installed PROPERTIES ENVIRONMENT "${ferrule_mpi_test_settings}")
endif()
if(FERRULE_INSTALL AND FERRULE_BUILD_C)
  add_test(NAME package_interfaces COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/interfaces.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(package_interfaces PROPERTIES ENVIRONMENT "${ferrule_mpi_test_settings}")
endif()
