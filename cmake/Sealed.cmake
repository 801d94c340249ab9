# ferrule_seal(<target> <version script>)
#
# For a shared library that other languages load. It holds Ferrule, and exports only the names of
# the script, so that its copy of Ferrule and of the GPU's runtime meets no other.
function(ferrule_seal target script)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:ferrule::ferrule> $<BUILD_INTERFACE:ferrule_warnings>)
  target_link_options(${target} PRIVATE $<HOST_LINK:LINKER:--version-script=${script}>)
  # Its threads and its handlers at exit outlive a dlclose.
  target_link_options(${target} PRIVATE $<HOST_LINK:LINKER:-znodelete>)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${script})
endfunction()
