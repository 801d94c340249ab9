// -pc_type ferrule: one of Ferrule's preconditioners, under PETSc's method.

#include <petsc/private/pcimpl.h>

#include "errors.hpp"
#include "system.hpp"

namespace ferrule::petsc {
namespace {

System& system_of(PC pc) { return *static_cast<System*>(pc->data); }

// PETSc's transpose does not conjugate.
PetscErrorCode apply(PC pc, Vec x, Vec y, bool is_transposed) {
  return guarded("PCApply_Ferrule", [&] {
    System& system = system_of(pc);
    const Preconditioner<Value>& m = system.preconditioner();
    const bool conjugates = is_transposed && is_complex<Value>;
    if (conjugates) {
      check(VecCopy(x, y));
      check(VecConjugate(y));
    }
    const Vector<Value> r = from_petsc(conjugates ? y : x, m.row_layout());
    Vector<Value> z(m.row_layout());
    is_transposed ? m.apply_adjoint(system.ctx(), r, z) : m.apply(system.ctx(), r, z);
    to_petsc(z, y);
    if (conjugates) check(VecConjugate(y));
  });
}

PetscErrorCode set_coordinates(PC pc, PetscInt axes, PetscInt points, PetscReal* coordinates) {
  return guarded("PCSetCoordinates_Ferrule", [&] {
    system_of(pc).set_coordinates(static_cast<int>(axes), points, coordinates);
  });
}

}  // namespace

PetscErrorCode create_pc(PC created) {
  return guarded("PCCreate_Ferrule", [&] {
    created->data = new System;
    // The type of the second argument differs between PETSc's releases.
    created->ops->setfromoptions = [](PC pc, auto /*items*/) {
      return guarded("PCSetFromOptions_Ferrule",
                     [&] { system_of(pc).read_options(reinterpret_cast<PetscObject>(pc)); });
    };
    created->ops->setup = [](PC pc) {
      return guarded("PCSetUp_Ferrule", [&] { system_of(pc).follow(pc->pmat); });
    };
    created->ops->apply = [](PC pc, Vec x, Vec y) { return apply(pc, x, y, false); };
    created->ops->applytranspose = [](PC pc, Vec x, Vec y) { return apply(pc, x, y, true); };
    created->ops->view = [](PC pc, PetscViewer viewer) {
      return guarded("PCView_Ferrule", [&] { view_text(viewer, system_of(pc).describe()); });
    };
    created->ops->destroy = [](PC pc) {
      delete static_cast<System*>(std::exchange(pc->data, nullptr));
      return PetscObjectComposeFunction(reinterpret_cast<PetscObject>(pc), "PCSetCoordinates_C",
                                        nullptr);
    };
    check(PetscObjectComposeFunction(reinterpret_cast<PetscObject>(created), "PCSetCoordinates_C",
                                     set_coordinates));
  });
}

}  // namespace ferrule::petsc
