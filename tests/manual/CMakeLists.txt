find_package(Python REQUIRED COMPONENTS Interpreter)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set(extractor ${PROJECT_SOURCE_DIR}/scripts/snippets.py)
set(snippets ${CMAKE_CURRENT_BINARY_DIR}/snippets.cpp)
add_custom_command(OUTPUT ${snippets} COMMAND Python::Interpreter ${extractor} ${snippets} DEPENDS ${extractor} ${pages})

add_library(manual_snippets OBJECT)
ferrule_add_kernels(manual_snippets ${snippets})
target_include_directories(manual_snippets PRIVATE .)
target_compile_options(manual_snippets PRIVATE -w)
target_link_libraries(manual_snippets PRIVATE ferrule::ferrule $<TARGET_NAME_IF_EXISTS:ferrule::mpi>)
target_compile_definitions(manual_snippets PRIVATE FERRULE_SNIPPETS_WITH_MPI=$<BOOL:${FERRULE_MPI}>)

add_test(NAME python COMMAND Python::Interpreter -m pytest -q -rs -p no:cacheprovider ${PROJECT_SOURCE_DIR}/tests)
set(settings PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/scripts
             FERRULE_PROGRAMS=$<TARGET_FILE_DIR:ferrule_cli> ${ferrule_mpi_test_settings})
set_tests_properties(python PROPERTIES ENVIRONMENT "${settings}")
