#pragma once

// Between PETSc's error codes and exceptions.

#include <petscsys.h>

#include <ferrule/runtime/error.hpp>

namespace ferrule::petsc {

// PETSc has already reported it.
class PetscFailure : public Error {
 public:
  explicit PetscFailure(PetscErrorCode status) : Error("a call to PETSc failed"), code(status) {}
  PetscErrorCode code;
};

inline void check(PetscErrorCode status) {
  if (status != 0) throw PetscFailure(status);
}

template <class Body>
PetscErrorCode guarded(const char* function, const Body& body) noexcept {
  const auto raise = [&](PetscErrorCode code, PetscErrorType type, const std::exception& error) {
    return PetscError(PETSC_COMM_SELF, __LINE__, function, __FILE__, code, type, "ferrule: %s",
                      error.what());
  };
  try {
    body();
    return PetscErrorCode{};
  } catch (const PetscFailure& error) {
    return raise(error.code, PETSC_ERROR_REPEAT, error);
  } catch (const UsageError& error) {
    return raise(PETSC_ERR_ARG_WRONG, PETSC_ERROR_INITIAL, error);
  } catch (const OutOfMemory& error) {
    return raise(PETSC_ERR_MEM, PETSC_ERROR_INITIAL, error);
  } catch (const std::exception& error) {
    return raise(PETSC_ERR_LIB, PETSC_ERROR_INITIAL, error);
  }
}

}  // namespace ferrule::petsc
