#pragma once

#include <ferrule/linalg/operator.hpp>
#include <ferrule/parallel/range.hpp>

#include "runtime/process_group.hpp"

namespace ferrule::detail {

// A step length of a Krylov method. Its quotient is formed once, where the dot product ends.
template <class T>
struct Projection {
  T numerator;
  T dot;
  T quotient;
};

// Where wᴴAx goes. With no member set, it goes to the host.
template <class T>
struct DotTarget {
  Scalar<T>* value = nullptr;
  Scalar<Real<T>>* real_part = nullptr;
  bool take_root = false;  // of the real part
  Scalar<Projection<T>>* projection = nullptr;

  bool is_host() const { return value == nullptr && real_part == nullptr && projection == nullptr; }
};

template <Number T>
class SparseMap;

// What stands behind an `Operator`. Callers have checked sizes and aliasing.
template <Number T>
class LinearMap {
 public:
  LinearMap(Layout rows, Layout cols) : rows_(std::move(rows)), cols_(std::move(cols)) {}
  LinearMap(const LinearMap&) = delete;
  LinearMap& operator=(const LinearMap&) = delete;
  virtual ~LinearMap() = default;

  const Layout& row_layout() const { return rows_; }
  const Layout& column_layout() const { return cols_; }
  // On this rank.
  Index rows() const { return rows_.local_size(); }
  Index cols() const { return cols_.local_size(); }

  virtual void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) = 0;
  // wᴴAx, which it returns if the target is the host. Given y, it also sets y = A·x.
  virtual T apply_dot(Context& ctx, const Vector<T>& x, Vector<T>* y, const Vector<T>& w,
                      const DotTarget<T>& target);

  virtual std::optional<Vector<T>> diagonal(Context& /*ctx*/) { return std::nullopt; }
  virtual bool recordable() const { return true; }
  // To within rounding.
  virtual bool is_hermitian(Context& /*ctx*/) { return false; }
  // Changes when the entries do.
  virtual std::uint64_t version() const { return 0; }
  virtual SparseMap<T>* as_sparse() { return nullptr; }

 private:
  Layout rows_;
  Layout cols_;
};

// Returns body(), which is this rank's part of a collective call on `a`.
template <class T, class Body>
auto on_ranks_of(const Operator<T>& a, const Body& body) {
  return collectively(group_of(a.row_layout()), body);
}

template <class T>
Range dot_range(const Vector<T>& x) {
  return Range(x.layout(), "dot").flops(2 * x.size());
}

// yᴴx over the range, which it returns if the target is the host.
template <class T>
T dot_to_target(Context& ctx, const Range& range, const Vector<T>& x, const Vector<T>& y,
                const DotTarget<T>& target);

}  // namespace ferrule::detail
