set(kernel_sources
    io/model_problems.cpp
    linalg/diagonal.cpp
    linalg/dots.cpp
    linalg/sparse/banded_layout.cpp
    linalg/sparse/matrix_product.cpp
    linalg/sparse/pattern.cpp
    linalg/sparse/remote_entries.cpp
    linalg/sparse/sliced_layout.cpp
    linalg/sparse/sparse_map.cpp
    linalg/sparse/sparse_matrix.cpp
    linalg/sparse/distribution.cpp
    linalg/sparse/distributed_matrix.cpp
    linalg/sparse/symmetry.cpp
    linalg/sparse/triplet_plan.cpp
    linalg/vector_reductions.cpp
    linalg/vector_updates.cpp
    parallel/exchange.cpp
    parallel/sort.cpp
    solve/bicgstab.cpp
    solve/block_jacobi.cpp
    solve/cg.cpp
    solve/chebyshev.cpp
    solve/gmres.cpp
    solve/jacobi.cpp
    solve/minres.cpp
    solve/multigrid/aggregates.cpp
    solve/multigrid/coarsening.cpp
    solve/multigrid/dense_inverse.cpp
    solve/multigrid/near_null_space.cpp
    solve/penalty_rows.cpp
    solve/progress_channel.cpp
    solve/set_up.cpp
    solve/true_residual.cpp)

set(plain_sources
    backend/cpu/chunked_run.cpp
    backend/cpu/cpu_queue.cpp
    backend/host/host_backend.cpp
    backend/sim/sim_backend.cpp
    io/byte_window.cpp
    io/input_file.cpp
    io/market_entries.cpp
    io/market_header.cpp
    io/market_reader.cpp
    io/matrix_file.cpp
    io/petsc_reader.cpp
    io/shared_output.cpp
    io/text_fields.cpp
    io/writers.cpp
    linalg/operator.cpp
    parallel/arena.cpp
    parallel/halo.cpp
    parallel/layout.cpp
    parallel/range.cpp
    parallel/route.cpp
    runtime/buffer.cpp
    runtime/collectives.cpp
    runtime/communicator.cpp
    runtime/context.cpp
    runtime/device.cpp
    runtime/error.cpp
    runtime/graph.cpp
    runtime/launch.cpp
    runtime/output_file.cpp
    runtime/profile_log.cpp
    runtime/profiler.cpp
    runtime/queue.cpp
    runtime/storage.cpp
    runtime/storage_handle.cpp
    runtime/subtrees.cpp
    solve/batch_runner.cpp
    solve/multigrid/multigrid.cpp
    solve/options.cpp
    solve/solver.cpp)

if(FERRULE_ACCELERATOR MATCHES "^(cuda|hip)$")
  list(APPEND kernel_sources backend/gpu/failure_kernels.cpp backend/gpu/radix_sort.cpp)
  set(gpu_sources backend/gpu/check.cpp backend/gpu/gpu_backend.cpp backend/gpu/gpu_queue.cpp
                  backend/gpu/interop.cpp backend/gpu/kernel_launch.cpp)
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

# Static, so that the library and its user's kernels share one copy of the vendor's runtime.
add_library(ferrule STATIC ${kernel_sources} ${plain_sources})
add_library(ferrule::ferrule ALIAS ferrule)
set_target_properties(ferrule PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(ferrule PRIVATE .)
target_link_libraries(
  ferrule
  PUBLIC ferrule::portable ferrule_accelerator
  PRIVATE OpenMP::OpenMP_CXX
          ZLIB::ZLIB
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
  add_library(ferrule_mpi STATIC mpi/communicator.cpp mpi/mpi_group.cpp mpi/notice.cpp)
  add_library(ferrule::mpi ALIAS ferrule_mpi)
  set_target_properties(ferrule_mpi PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_NAME mpi)
  target_include_directories(ferrule_mpi PRIVATE .)
  target_link_libraries(ferrule_mpi PUBLIC ferrule MPI::MPI_CXX PRIVATE $<BUILD_INTERFACE:ferrule_warnings>)
endif()
