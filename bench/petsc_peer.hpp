#pragma once

#include "matrices.hpp"

namespace bench {

// Sets up and runs PETSc's CG to 1e-8 from zero, with further options as on its command line. It
// checks the true residual, and returns the iterations.
using PetscSolve = std::function<Index(const std::string& options)>;

#ifdef FERRULE_BENCHMARK_PETSC
// Copies the system into PETSc, on one core.
PetscSolve petsc_peer(const Matrix& a, const Vector& b);
#else
inline PetscSolve petsc_peer(const Matrix& /*a*/, const Vector& /*b*/) { return nullptr; }
#endif

}  // namespace bench
