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
