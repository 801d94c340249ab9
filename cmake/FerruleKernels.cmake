# ferrule_add_kernels(<target> [RELOCATABLE] <file>...)
#
# Compiles those files of the target for the accelerator that Ferrule was built with. With
# RELOCATABLE, their kernels may call functions in other relocatable files and static libraries.

# Global, so that a project which adds Ferrule as a subdirectory sees them too.
foreach(setting language architectures kernel_options)
  set_property(GLOBAL PROPERTY ferrule_${setting} "${ferrule_${setting}}")
endforeach()

function(_ferrule_mark_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 given RELOCATABLE "" "")
  set(files ${given_UNPARSED_ARGUMENTS})
  if(NOT files)
    message(FATAL_ERROR "ferrule_add_kernels(${target}) needs the files that hold kernels")
  endif()
  foreach(setting language architectures kernel_options)
    get_property(${setting} GLOBAL PROPERTY ferrule_${setting})
  endforeach()
  if(language STREQUAL "CUDA" AND NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
    # CMake before 3.25.2 does not know that nvcc has C++20.
    list(APPEND kernel_options -std=c++20)
  endif()
  if(given_RELOCATABLE AND language STREQUAL "CUDA")
    set_target_properties(${target} PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
  elseif(given_RELOCATABLE AND language STREQUAL "HIP")
    list(APPEND kernel_options -fgpu-rdc)
    target_link_options(${target} PUBLIC -fgpu-rdc --hip-link)
  endif()
  get_target_property(linkage ferrule::ferrule TYPE)
  if(language STREQUAL "CUDA" AND linkage STREQUAL "SHARED_LIBRARY")
    set_target_properties(${target} PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
  endif()
  target_sources(${target} PRIVATE ${files})
  set_source_files_properties(${files} TARGET_DIRECTORY ${target} PROPERTIES LANGUAGE ${language})
  set_property(SOURCE ${files} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS ${kernel_options})
  if(architectures)
    set_target_properties(${target} PROPERTIES ${language}_ARCHITECTURES "${architectures}")
  endif()
endfunction()

# A macro, because a language cannot be enabled inside a function.
macro(ferrule_add_kernels target)
  get_property(_ferrule_language GLOBAL PROPERTY ferrule_language)
  if(NOT CMAKE_${_ferrule_language}_COMPILER_LOADED)
    enable_language(${_ferrule_language})
  endif()
  _ferrule_mark_kernels(${target} ${ARGN})
endmacro()
