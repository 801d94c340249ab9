add_executable(ferrule_cli convert.cpp devices.cpp inspect.cpp main.cpp report.cpp solve.cpp source.cpp)
set_target_properties(ferrule_cli PROPERTIES OUTPUT_NAME ferrule)
target_compile_definitions(ferrule_cli PRIVATE FERRULE_VERSION="${PROJECT_VERSION}")
target_link_libraries(ferrule_cli PRIVATE ferrule::ferrule ferrule_warnings CLI11::CLI11
                                          fmt::fmt-header-only nlohmann_json::nlohmann_json)
# Parsing arguments and printing need no speed, and optimising them takes long.
set_source_files_properties(main.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS ferrule_cli)
