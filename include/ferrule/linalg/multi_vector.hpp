#pragma once

#include <ferrule/linalg/vector.hpp>
#include <vector>

namespace ferrule {

/// Several vectors on one layout, such as the right-hand sides of a system. Each column is a
/// `Vector`, which kernels and vector operations take as they do any other.
template <Number T>
class MultiVector {
 public:
  /// Reads as zeros.
  MultiVector(const Layout& layout, Index columns);
  MultiVector(Index rows, Index columns) : MultiVector(Layout(rows), columns) {}
  /// Takes over at least one vector.
  explicit MultiVector(std::vector<Vector<T>> columns);

  const Layout& layout() const { return layout_; }
  /// On all ranks.
  Index rows() const { return layout_.global_size(); }
  Index cols() const { return std::ssize(columns_); }

  /// Column k. Any other k throws `UsageError`.
  Vector<T>& operator[](Index k) { return columns_[checked(k)]; }
  const Vector<T>& operator[](Index k) const { return columns_[checked(k)]; }

 private:
  Index checked(Index k) const;

  Layout layout_;
  std::vector<Vector<T>> columns_;
};

}  // namespace ferrule
