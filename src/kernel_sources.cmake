# The files that hold kernels. Every other source is compiled for the host alone.

# A new preconditioner needs no line here.
file(GLOB_RECURSE precond_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} precond/*.cpp)
list(FILTER precond_sources EXCLUDE REGEX "^precond/(hints|kinds|option_list|part|preconditioner).cpp$")
list(FILTER precond_sources EXCLUDE REGEX "/(amg|coarsening|cycle|hierarchy|ilu|level_pattern|sweep).cpp$")
list(FILTER precond_sources EXCLUDE REGEX "/(block_triangle|complement|schur).cpp$")
list(FILTER precond_sources EXCLUDE REGEX "^precond/direct/")

set(kernel_sources
    ${precond_sources}
    io/model_problems.cpp
    krylov/bicgstab.cpp
    krylov/cg.cpp
    krylov/gmres.cpp
    krylov/iterate.cpp
    krylov/minres.cpp
    krylov/progress_channel.cpp
    krylov/refinement.cpp
    linalg/diagonal.cpp
    linalg/dots.cpp
    linalg/interleaved.cpp
    linalg/linear_map.cpp
    linalg/product_chain.cpp
    linalg/sparse/assembly_plan.cpp
    linalg/sparse/banded_layout.cpp
    linalg/sparse/block_product.cpp
    linalg/sparse/constructions.cpp
    linalg/sparse/csr_matrix.cpp
    linalg/sparse/distributed_matrix.cpp
    linalg/sparse/distribution.cpp
    linalg/sparse/extended_rows.cpp
    linalg/sparse/ghost_split.cpp
    linalg/sparse/local_matrix.cpp
    linalg/sparse/matrix_product.cpp
    linalg/sparse/pattern.cpp
    linalg/sparse/remote_entries.cpp
    linalg/sparse/renumbering.cpp
    linalg/sparse/selection.cpp
    linalg/sparse/sliced_layout.cpp
    linalg/sparse/sparse_map.cpp
    linalg/sparse/sparse_matrix.cpp
    linalg/sparse/streamed_layout.cpp
    linalg/sparse/streamed_product.cpp
    linalg/sparse/submatrix.cpp
    linalg/sparse/symmetry.cpp
    linalg/sparse/triplet_plan.cpp
    linalg/sparse/uncoupled_rows.cpp
    linalg/sparse/wide_matrix.cpp
    linalg/vector_reductions.cpp
    linalg/vector_updates.cpp
    parallel/accumulator.cpp
    parallel/exchange.cpp
    parallel/fill.cpp
    parallel/migrate.cpp
    parallel/sort.cpp
    precond/direct/factor.cpp
    precond/direct/pivot_checks.cpp
    precond/direct/substitute.cpp
    precond/direct/substitute_wide.cpp
    solve/first_row.cpp
    solve/measurements.cpp
    solve/penalty_rows.cpp
    solve/residual_kernels.cpp)
