find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# A library of their own keeps nanobind's compiler options away from the accelerator's compiler.
add_library(ferrule_python_kernels STATIC)
ferrule_add_kernels(ferrule_python_kernels native/kernels.cpp)
set_target_properties(ferrule_python_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(ferrule_python_kernels PRIVATE ferrule::ferrule ferrule_warnings)

file(GLOB bindings CONFIGURE_DEPENDS native/*.cpp)
list(FILTER bindings EXCLUDE REGEX "/kernels\\.cpp$")
nanobind_add_module(ferrule_python NB_STATIC NB_SUPPRESS_WARNINGS ${bindings})
target_link_libraries(ferrule_python PRIVATE ferrule_python_kernels ferrule::ferrule ferrule_warnings)
target_compile_definitions(ferrule_python PRIVATE FERRULE_VERSION="${PROJECT_VERSION}")
# Other packages in the process bring GPU runtimes of their own.
target_link_options(ferrule_python PRIVATE LINKER:--exclude-libs,ALL)

# The build's python/ folder is importable, for the tests and the benchmark.
set(package ${CMAKE_CURRENT_BINARY_DIR}/ferrule)
set_target_properties(ferrule_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ferrule/*.py)
foreach(module ${modules})
  configure_file(${module} ${module} COPYONLY)
endforeach()

if(SKBUILD)
  install(TARGETS ferrule_python DESTINATION ferrule COMPONENT python)
endif()
