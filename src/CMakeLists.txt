include(kernel_sources.cmake)
file(GLOB_RECURSE plain_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER plain_sources EXCLUDE REGEX "^(mpi/|backend/(gpu/|omp/|no_accelerator))")
list(REMOVE_ITEM plain_sources ${kernel_sources})

if(FERRULE_ACCELERATOR MATCHES "^(cuda|hip)$")
  list(APPEND kernel_sources backend/gpu/failure_kernels.cpp backend/gpu/radix_sort.cpp)
  file(GLOB gpu_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} backend/gpu/*.cpp)
  list(REMOVE_ITEM gpu_sources ${kernel_sources})
  if(FERRULE_ACCELERATOR STREQUAL "hip" AND ferrule_language STREQUAL "CUDA")
    # HIP's NVIDIA header shows its graph functions only to nvcc, which cannot compile fmt 9.
    list(APPEND kernel_sources ${gpu_sources})
  else()
    list(APPEND plain_sources ${gpu_sources})
  endif()
elseif(FERRULE_ACCELERATOR STREQUAL "omp")
  list(APPEND kernel_sources backend/omp/omp_backend.cpp)
else()
  list(APPEND plain_sources backend/no_accelerator.cpp)
endif()

if(FERRULE_BUILD_SHARED)
  set(linkage SHARED)
else()
  set(linkage STATIC)
endif()
add_library(ferrule ${linkage} ${kernel_sources} ${plain_sources})
add_library(ferrule::ferrule ALIAS ferrule)
set_target_properties(ferrule PROPERTIES POSITION_INDEPENDENT_CODE ON DEFINE_SYMBOL "")
target_include_directories(ferrule PRIVATE .)
target_link_libraries(
  ferrule
  PUBLIC ferrule::portable ferrule_accelerator
  PRIVATE OpenMP::OpenMP_CXX
          ZLIB::ZLIB
          LibArchive::LibArchive
          $<BUILD_INTERFACE:ferrule_warnings>
          $<BUILD_INTERFACE:fmt::fmt-header-only>
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# Neither changes a result. They let loops with square roots and selections vectorise.
target_compile_options(
  ferrule PRIVATE "$<$<COMPILE_LANGUAGE:CXX,HIP>:-fno-math-errno;-fno-trapping-math;-fno-semantic-interposition>"
                  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fno-math-errno,-fno-trapping-math,-fno-semantic-interposition>")
ferrule_add_kernels(ferrule ${kernel_sources})

if(FERRULE_ACCELERATOR STREQUAL "omp")
  add_library(ferrule_anchor OBJECT)
  ferrule_add_kernels(ferrule_anchor backend/omp/anchor.cpp)
  set_target_properties(ferrule_anchor PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_NAME anchor)
  add_dependencies(ferrule ferrule_anchor)
  target_link_libraries(ferrule INTERFACE $<BUILD_INTERFACE:$<TARGET_OBJECTS:ferrule_anchor>>
                                          $<INSTALL_INTERFACE:$<TARGET_OBJECTS:ferrule::anchor>>)
endif()

# The vendor's libraries, for <ferrule/vendor/>. A program keeps only those that it calls.
add_library(ferrule_vendor INTERFACE)
add_library(ferrule::vendor ALIAS ferrule_vendor)
set_target_properties(ferrule_vendor PROPERTIES EXPORT_NAME vendor)
target_link_libraries(ferrule_vendor INTERFACE ferrule ${ferrule_vendor_libraries})
target_link_options(ferrule_vendor INTERFACE $<HOST_LINK:LINKER:--as-needed>)

if(FERRULE_MPI)
  file(GLOB mpi_sources CONFIGURE_DEPENDS mpi/*.cpp)
  add_library(ferrule_mpi ${linkage} ${mpi_sources})
  add_library(ferrule::mpi ALIAS ferrule_mpi)
  set_target_properties(ferrule_mpi PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_NAME mpi)
  target_include_directories(ferrule_mpi PRIVATE .)
  target_link_libraries(ferrule_mpi PUBLIC ferrule MPI::MPI_CXX PRIVATE $<BUILD_INTERFACE:ferrule_warnings>)
endif()
