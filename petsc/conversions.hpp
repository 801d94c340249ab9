#pragma once

// Copies between PETSc's objects and Ferrule's. Each function is collective.

#include <petscmat.h>

#include <ferrule/linalg/sparse_matrix.hpp>
#include <ferrule/precond/hints.hpp>

namespace ferrule::petsc {

#ifdef PETSC_USE_COMPLEX
using Value = Complex<PetscReal>;
#else
using Value = PetscReal;
#endif

void read_into(Vec from, Vector<Value>& to);
Vector<Value> from_petsc(Vec from, const Layout& layout);
void to_petsc(const Vector<Value>& from, Vec to);

// The matrix's near null space, or else its null space, unless that is just the constant.
std::vector<Vector<Value>> modes_of(Context& ctx, Mat matrix, const Layout& layout);
bool has_constant_null_space(Mat matrix);

// A matrix as an operator: a copy of its entries, or where it has none, a call of MatMult.
class Mirror {
 public:
  enum class Change : std::uint8_t { none, values, pattern };

  // Brings it up to date.
  Change follow(Context& ctx, const Communicator& ranks, Mat matrix);
  const Operator<Value>& get() const;

 private:
  struct Stamp {
    PetscObjectId id = -1;
    PetscObjectState values = 0;
    PetscObjectState pattern = 0;
  };

  Stamp stamp_;
  std::optional<SparseMatrix<Value>> entries_;
  std::optional<Operator<Value>> operator_;
};

}  // namespace ferrule::petsc
