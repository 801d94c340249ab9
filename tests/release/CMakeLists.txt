# 0.1.0/ holds that release's examples and its manual's programs, which must keep working as they
# are. Never edit them: mend the library. tests/manual runs their Python and shell, and
# tests/package their CMake.

add_test(NAME release_is_unedited COMMAND sha256sum --check --quiet SHA256SUMS
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

# The manual's fragments are linked, but not run.
ferrule_add_program(release_manual 0.1.0/manual.cpp)
target_sources(release_manual PRIVATE manual_names.cpp)
target_link_libraries(release_manual PRIVATE $<TARGET_NAME_IF_EXISTS:ferrule::mpi>)
target_compile_definitions(release_manual PRIVATE FERRULE_SNIPPETS_WITH_MPI=$<BOOL:${FERRULE_MPI}>)

# Sets `files` to the release's copies if today's example differs. Otherwise examples/ builds and
# runs the very same program, and `files` is empty.
function(find_changed_example)
  set(files "" PARENT_SCOPE)
  list(TRANSFORM ARGV PREPEND 0.1.0/examples/ OUTPUT_VARIABLE copies)
  foreach(name ${ARGV})
    set(today ${PROJECT_SOURCE_DIR}/examples/${name})
    set(hash "")
    if(EXISTS ${today})
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${today})
      file(SHA256 ${today} hash)
    endif()
    file(SHA256 ${CMAKE_CURRENT_SOURCE_DIR}/0.1.0/examples/${name} released_hash)
    if(NOT hash STREQUAL released_hash)
      set(files ${copies} PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

foreach(example tour heat_stencil finite_elements elasticity)
  find_changed_example(${example}.cpp)
  if(files)
    ferrule_add_program(release_${example} ${files})
    if(NOT example STREQUAL "tour") # it needs a file, which tests/package gives it
      add_test(NAME release_${example} COMMAND release_${example})
    endif()
  endif()
endforeach()

find_changed_example(transport/main.cpp transport/cross_sections.cpp transport/cross_sections.hpp)
if(files)
  list(FILTER files INCLUDE REGEX "cpp$")
  ferrule_add_program(release_transport RELOCATABLE ${files})
  add_test(NAME release_transport COMMAND release_transport)
endif()

find_changed_example(matrix_free_mpi.cpp)
if(files AND FERRULE_MPI)
  ferrule_add_program(release_matrix_free_mpi ${files})
  target_link_libraries(release_matrix_free_mpi PRIVATE ferrule::mpi)
  ferrule_add_mpi_test(release_matrix_free_mpi 3 release_matrix_free_mpi)
endif()

find_changed_example(existing_cuda.cpp)
if(files AND FERRULE_ACCELERATOR STREQUAL "cuda")
  ferrule_add_vendor_program(release_existing_cuda ${files})
endif()

# Today's warnings are not for yesterday's code.
get_directory_property(programs BUILDSYSTEM_TARGETS)
foreach(program ${programs})
  target_compile_options(${program} PRIVATE -w)
endforeach()
