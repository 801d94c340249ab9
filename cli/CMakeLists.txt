add_library(ferrule_commands OBJECT convert.cpp devices.cpp hint_files.cpp inspect.cpp options.cpp outcome.cpp
                                    outputs.cpp program.cpp report.cpp solve.cpp source.cpp)
target_compile_definitions(ferrule_commands PRIVATE FERRULE_VERSION="${PROJECT_VERSION}")
target_include_directories(ferrule_commands PRIVATE ../src) # only for format_text
target_link_libraries(ferrule_commands PUBLIC ferrule::ferrule ferrule_warnings
                      PRIVATE CLI11::CLI11 fmt::fmt-header-only nlohmann_json::nlohmann_json)
# Parsing arguments and printing need no speed, and optimising them takes long.
set_source_files_properties(devices.cpp hint_files.cpp options.cpp outcome.cpp outputs.cpp program.cpp report.cpp
                            PROPERTIES COMPILE_OPTIONS -O0)

add_executable(ferrule_cli main.cpp)
set_target_properties(ferrule_cli PROPERTIES OUTPUT_NAME ferrule)
target_link_libraries(ferrule_cli PRIVATE ferrule_commands)

if(FERRULE_MPI)
  add_executable(ferrule_mpi_cli mpi_main.cpp)
  set_target_properties(ferrule_mpi_cli PROPERTIES OUTPUT_NAME ferrule-mpi)
  target_link_libraries(ferrule_mpi_cli PRIVATE ferrule_commands ferrule::mpi)
  add_dependencies(ferrule_cli ferrule_mpi_cli)
endif()
