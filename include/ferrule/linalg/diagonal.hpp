#pragma once

#include <ferrule/linalg/operator.hpp>

namespace ferrule {

/// A diagonal matrix.
template <Number T>
class Diagonal : public Operator<T> {
 public:
  explicit Diagonal(Vector<T> entries);
  Diagonal(Diagonal&&) noexcept = default;
  Diagonal& operator=(Diagonal&&) noexcept = default;
  ~Diagonal() = default;

  /// The diagonal, whose layout is the operator's.
  const Vector<T>& entries() const;
  /// For kernels that change the entries.
  Access<T> update_entries();

  /// x = D⁻¹·b. A zero entry fails the kernel, which names its index.
  void solve(Context& ctx, const Vector<T>& b, Vector<T>& x) const;
  /// D = a·D
  void scale(Context& ctx, T a);
  /// D = D + a·I
  void shift(Context& ctx, T a);
};

}  // namespace ferrule
