#pragma once

#include "matrices.hpp"

namespace bench {

// Sets up and runs PETSc's CG to 1e-8 from zero, with further options as on its command line, and
// returns the iterations. It checks that the true relative residual is the one expected.
using PetscSolve = std::function<Index(const std::string& options, double residual)>;

#ifdef FERRULE_BENCHMARK_PETSC
// Copies the system into PETSc, in one process or on all of MPI's.
PetscSolve petsc_peer(fr::Context& ctx, const Matrix& a, const Vector& b);
#else
inline PetscSolve petsc_peer(fr::Context& /*ctx*/, const Matrix& /*a*/, const Vector& /*b*/) {
  return nullptr;
}
#endif

}  // namespace bench
