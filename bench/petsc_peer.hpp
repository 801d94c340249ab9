#pragma once

#include "matrices.hpp"

namespace bench {

// Sets up and runs PETSc's CG to 1e-8 from zero, with further options as on its command line, and
// returns the iterations. It checks that the true relative residual is the one expected.
using PetscSolve = std::function<Index(const std::string& options, double residual)>;

// BoomerAMG's defaults suit two dimensions. The tuned options are its manual's advice for three.
inline constexpr const char* with_gamg = "-pc_type gamg";
inline constexpr const char* with_boomeramg = "-pc_type hypre -pc_hypre_type boomeramg";
inline constexpr const char* with_tuned_boomeramg =
    "-pc_type hypre -pc_hypre_type boomeramg -pc_hypre_boomeramg_coarsen_type HMIS "
    "-pc_hypre_boomeramg_interp_type ext+i -pc_hypre_boomeramg_P_max 4 "
    "-pc_hypre_boomeramg_agg_nl 1 -pc_hypre_boomeramg_no_CF";

#ifdef FERRULE_BENCHMARK_PETSC
// Copies the system into PETSc, in one process or on all of MPI's.
PetscSolve petsc_peer(fr::Context& ctx, const Matrix& a, const Vector& b);
#else
inline PetscSolve petsc_peer(fr::Context& /*ctx*/, const Matrix& /*a*/, const Vector& /*b*/) {
  return nullptr;
}
#endif

}  // namespace bench
