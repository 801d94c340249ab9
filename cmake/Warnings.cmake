# For Ferrule's own targets. Users' flags are left alone.
add_library(ferrule_warnings INTERFACE)
set(warnings -Wall -Wextra -Wshadow -Wnon-virtual-dtor)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  list(APPEND warnings -Wno-array-bounds) # a false alarm inside fmt 9
endif()
if(NOT PROJECT_IS_TOP_LEVEL)
  set(warnings -w) # the enclosing project's warnings are meant for its own code
elseif(FERRULE_WARNINGS_AS_ERRORS)
  list(APPEND warnings -Werror)
  target_compile_options(ferrule_warnings INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
endif()
list(JOIN warnings "$<COMMA>" nvcc_warnings)
target_compile_options(
  ferrule_warnings INTERFACE "$<$<COMPILE_LANGUAGE:CXX,HIP>:${warnings}>"
                             "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${nvcc_warnings}>")
