#include "conversions.hpp"

#include <petsc/private/matimpl.h>

#include <array>
#include <cstring>

#include "errors.hpp"

namespace ferrule::petsc {
namespace {

template <class Handle, PetscErrorCode (*Destroy)(Handle*)>
struct Owned {
  Handle handle = nullptr;

  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { (void)Destroy(&handle); }
};

bool has_operation(Mat matrix, MatOperation operation) {
  PetscBool has = PETSC_FALSE;
  check(MatHasOperation(matrix, operation, &has));
  return has == PETSC_TRUE;
}

bool has_one_triangle(Mat matrix) {
  PetscBool has = PETSC_FALSE;
  check(PetscObjectTypeCompareAny(reinterpret_cast<PetscObject>(matrix), &has, MATSEQSBAIJ,
                                  MATMPISBAIJ, ""));
  return has == PETSC_TRUE;
}

bool is_nested(Mat matrix) {
  PetscBool is = PETSC_FALSE;
  check(PetscObjectTypeCompare(reinterpret_cast<PetscObject>(matrix), MATNEST, &is));
  return is == PETSC_TRUE;
}

// This rank's rows, with ascending global columns.
struct Rows {
  std::vector<Index> offsets{0};
  std::vector<PetscInt> columns;
  std::vector<Value> values;
};

Rows rows_of(Mat given, const Layout& layout, bool needs_columns) {
  Owned<Mat, MatDestroy> whole;
  if (has_one_triangle(given) || is_nested(given))
    check(MatConvert(given, has_one_triangle(given) ? MATBAIJ : MATAIJ, MAT_INITIAL_MATRIX,
                     &whole.handle));
  Mat matrix = whole.handle != nullptr ? whole.handle : given;
  MatInfo info{};
  if (matrix->ops->getinfo != nullptr) check(MatGetInfo(matrix, MAT_LOCAL, &info));
  Rows rows;
  rows.values.reserve(static_cast<std::size_t>(info.nz_used));
  if (needs_columns) rows.columns.reserve(rows.values.capacity());
  for (Index k = 0; k < layout.local_size(); ++k) {
    const auto row = static_cast<PetscInt>(layout.first() + k);
    PetscInt count = 0;
    const PetscInt* columns = nullptr;
    const PetscScalar* values = nullptr;
    check(MatGetRow(matrix, row, &count, &columns, &values));
    if (needs_columns) rows.columns.insert(rows.columns.end(), columns, columns + count);
    for (PetscInt j = 0; j < count; ++j)
      std::memcpy(&rows.values.emplace_back(), values + j, sizeof(Value));
    rows.offsets.push_back(std::ssize(rows.values));
    check(MatRestoreRow(matrix, row, &count, &columns, &values));
  }
  return rows;
}

Operator<Value> by_products(Mat matrix, const Layout& rows, const Layout& cols) {
  const auto vectors = std::make_shared<std::array<Owned<Vec, VecDestroy>, 2>>();
  check(MatCreateVecs(matrix, &(*vectors)[0].handle, &(*vectors)[1].handle));
  const auto through = [&](PetscErrorCode (*multiply)(Mat, Vec, Vec), int input) {
    return [=](Context& /*ctx*/, const Vector<Value>& x, Vector<Value>& y) {
      to_petsc(x, (*vectors)[input].handle);
      check(multiply(matrix, (*vectors)[input].handle, (*vectors)[1 - input].handle));
      read_into((*vectors)[1 - input].handle, y);
    };
  };
  PetscBool is_known = PETSC_FALSE;
  PetscBool is_hermitian = PETSC_FALSE;
  check(MatIsHermitianKnown(matrix, &is_known, &is_hermitian));
  Operator<Value> made(rows, cols, through(MatMult, 0),
                       {.hermitian = is_known == PETSC_TRUE && is_hermitian == PETSC_TRUE});
  made.set_adjoint(through(MatMultHermitianTranspose, 1));
  return made;
}

}  // namespace

void read_into(Vec from, Vector<Value>& to) {
  const auto target = write(to).on_host();
  const PetscScalar* elements = nullptr;
  check(VecGetArrayRead(from, &elements));
  if (!to.empty())
    std::memcpy(static_cast<void*>(target.data()), elements, to.size() * sizeof(Value));
  check(VecRestoreArrayRead(from, &elements));
}

Vector<Value> from_petsc(Vec from, const Layout& layout) {
  Vector<Value> copy(layout);
  read_into(from, copy);
  return copy;
}

void to_petsc(const Vector<Value>& from, Vec to) {
  const auto source = read(from).on_host();
  PetscScalar* elements = nullptr;
  check(VecGetArrayWrite(to, &elements));
  if (!from.empty())
    std::memcpy(static_cast<void*>(elements), source.data(), from.size() * sizeof(Value));
  check(VecRestoreArrayWrite(to, &elements));
}

std::vector<Vector<Value>> modes_of(Context& ctx, Mat matrix, const Layout& layout) {
  MatNullSpace space = nullptr;
  check(MatGetNearNullSpace(matrix, &space));
  const bool is_near = space != nullptr;
  if (!is_near) check(MatGetNullSpace(matrix, &space));
  PetscBool has_constant = PETSC_FALSE;
  PetscInt count = 0;
  const Vec* vectors = nullptr;
  if (space != nullptr) check(MatNullSpaceGetVecs(space, &has_constant, &count, &vectors));
  std::vector<Vector<Value>> modes;
  // A lone null vector, such as a constant pressure, need not be smooth for every block.
  if (count == 0 || (!is_near && count == 1)) return modes;
  if (has_constant == PETSC_TRUE) fill(ctx, modes.emplace_back(layout), 1);
  for (PetscInt k = 0; k < count; ++k) modes.push_back(from_petsc(vectors[k], layout));
  return modes;
}

bool has_constant_null_space(Mat matrix) {
  MatNullSpace space = nullptr;
  PetscBool has_constant = PETSC_FALSE;
  check(MatGetNullSpace(matrix, &space));
  if (space != nullptr) check(MatNullSpaceGetVecs(space, &has_constant, nullptr, nullptr));
  return has_constant == PETSC_TRUE;
}

Mirror::Change Mirror::follow(Context& ctx, const Communicator& ranks, Mat matrix) {
  Stamp now;
  check(PetscObjectGetId(reinterpret_cast<PetscObject>(matrix), &now.id));
  check(PetscObjectStateGet(reinterpret_cast<PetscObject>(matrix), &now.values));
  check(MatGetNonzeroState(matrix, &now.pattern));
  const auto on_any_rank = [&](bool value) {
    int found = value ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &found, 1, MPI_INT, MPI_MAX,
                  PetscObjectComm(reinterpret_cast<PetscObject>(matrix)));
    return found != 0;
  };
  // A nested matrix's state does not follow that of its blocks.
  if (!on_any_rank(now.id != stamp_.id || now.values != stamp_.values || is_nested(matrix)))
    return Change::none;
  const bool keeps_pattern = !on_any_rank(now.id != stamp_.id || now.pattern != stamp_.pattern);
  stamp_ = {};
  if (keeps_pattern && entries_) {
    Rows rows = rows_of(matrix, entries_->row_layout(), false);
    entries_->set_values(ctx, Array<Value>(std::move(rows.values)));
  } else if (keeps_pattern) {
    operator_->mark_changed();
  } else {
    PetscInt sizes[2] = {};
    check(MatGetLocalSize(matrix, &sizes[0], &sizes[1]));
    const Layout rows = Layout::from_local_size(ranks, sizes[0]);
    const Layout cols = Layout::from_local_size(ranks, sizes[1]);
    entries_.reset();
    if (has_operation(matrix, MATOP_GET_ROW) || is_nested(matrix)) {
      Rows own = rows_of(matrix, rows, true);
      entries_ = SparseMatrix<Value>::from_csr(
          ctx, rows, cols, Array<Index>(std::move(own.offsets)),
          Array<PetscInt>(std::move(own.columns)), Array<Value>(std::move(own.values)));
    }
    operator_ = entries_ ? Operator<Value>(*entries_) : by_products(matrix, rows, cols);
  }
  stamp_ = now;
  return keeps_pattern ? Change::values : Change::pattern;
}

const Operator<Value>& Mirror::get() const {
  if (!operator_) throw UsageError("the solver has no matrix yet");
  return *operator_;
}

}  // namespace ferrule::petsc
