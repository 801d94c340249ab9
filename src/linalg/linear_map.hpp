#pragma once

#include <ferrule/linalg/operator.hpp>
#include <ferrule/parallel/range.hpp>
#include <string>

#include "runtime/process_group.hpp"

namespace ferrule::detail {

// Where wᴴAx goes. With no member set, it goes to the host.
template <class T>
struct DotTarget {
  Scalar<T>* value = nullptr;
  Scalar<Real<T>>* real_part = nullptr;
  bool take_root = false;  // of the real part

  bool is_host() const { return value == nullptr && real_part == nullptr; }
};

// x + factor·y, not stored.
template <class T>
struct Combination {
  const Vector<T>& x;
  const Scalar<Real<T>>& factor;
  const Vector<T>& y;
};

// A map whose product takes less time than its launch, so that a pass is best folded into it.
template <Number T>
class SmallMap {
 public:
  virtual ~SmallMap() = default;
  // y = A·v and dot = vᴴy, with the bits of `apply_dot` on a stored v.
  virtual void apply_dot_to(Context& ctx, const Combination<T>& v, Vector<T>& y,
                            Scalar<T>& dot) = 0;
};

template <class T>
struct ProductUpdate;
template <Number T>
class SparseMap;

// What stands behind an `Operator`. Callers have checked sizes and aliasing.
template <Number T>
class LinearMap {
 public:
  using Value = T;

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
  virtual void apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) = 0;

  // A map may fuse each of the next two with its product, which changes no bit.

  // wᴴAx, which it returns if the target is the host. Given y, it also sets y = A·x.
  virtual T apply_dot(Context& ctx, const Vector<T>& x, Vector<T>* y, const Vector<T>& w,
                      const DotTarget<T>& target);
  // Updates y from A·x. `scratch` has y's layout, and may be overwritten.
  virtual void apply_update(Context& ctx, const Vector<T>& x, Vector<T>& y,
                            const ProductUpdate<T>& update, Vector<T>& scratch);

  virtual std::optional<Vector<T>> diagonal(Context& /*ctx*/) { return std::nullopt; }
  // What is known without a look at the entries.
  virtual OperatorTraits declared_traits() const = 0;
  // To within rounding.
  virtual bool is_hermitian(Context& /*ctx*/) { return declared_traits().hermitian; }
  // Grows when the entries change.
  virtual std::uint64_t version() const { return 0; }

  // The same map for that many interleaved vectors, with the same bits, if it has such a form. That
  // is good while this map lives and is unchanged.
  virtual std::optional<Operator<T>> widened(Context& /*ctx*/, int /*width*/) {
    return std::nullopt;
  }

  // Each of these is null unless the map is of that kind.

  // The w of y = w∘x, which a caller may fuse into a pass of its own.
  virtual std::shared_ptr<const Vector<T>> pointwise_weights(Context& /*ctx*/) { return nullptr; }
  virtual SmallMap<T>* as_small(Context& /*ctx*/) { return nullptr; }
  virtual SparseMap<T>* as_sparse() { return nullptr; }

 private:
  Layout rows_;
  Layout cols_;
};

template <class Map, class... Arguments>
auto make_operator(Arguments&&... arguments) {
  using T = typename Map::Value;
  return Operator<T>(std::shared_ptr<LinearMap<T>>(new Map(std::forward<Arguments>(arguments)...)));
}

// The traits of a map that applies both parts. It is Hermitian if both are.
inline OperatorTraits joint_traits(const OperatorTraits& a, const OperatorTraits& b) {
  return {a.hermitian && b.hermitian, a.recordable && b.recordable, a.linear && b.linear,
          a.depends_on_split || b.depends_on_split};
}

template <class T>
void require_square(const std::string& operation, const Operator<T>& a) {
  if (a.row_layout() == a.column_layout()) return;
  throw_layout_mismatch((operation + ": the columns of a square operator").c_str(), a.row_layout(),
                        a.column_layout());
}

// For a square A, and a preconditioner for it.
template <class T>
void require_system(const std::string& operation, const Operator<T>& a,
                    const std::optional<Operator<T>>& m) {
  require_square(operation, a);
  if (!m) return;
  for (const Layout* layout : {&m->row_layout(), &m->column_layout()})
    require_layout((operation + ": the preconditioner").c_str(), a.row_layout(), *layout);
}

// Returns body(), which is this rank's part of a collective call on `a`.
template <class T, class Body>
auto on_ranks_of(const Operator<T>& a, const Body& body) {
  return collectively(group_of(a.row_layout()), body);
}

// A·x, as a new vector.
template <class T>
Vector<T> times(Context& ctx, const Given<Operator<T>>& a, const Vector<T>& x) {
  Vector<T> y(a.row_layout());
  a.apply(ctx, x, y);
  return y;
}

template <class T>
Vector<T> ones(Context& ctx, const Layout& layout) {
  Vector<T> x(layout);
  fill(ctx, x, 1);
  return x;
}

template <class T>
Range dot_range(const Vector<T>& x) {
  return Range(x.layout(), "dot").flops(2 * x.size());
}

// yᴴx over the range, which it returns if the target is the host.
template <class T>
T dot_to_target(Context& ctx, const Range& range, const Vector<T>& x, const Vector<T>& y,
                const DotTarget<T>& target);

// y = conj(x). They may be one vector.
template <class T>
void conjugate(Context& ctx, const Vector<T>& x, Vector<T>& y);

}  // namespace ferrule::detail
