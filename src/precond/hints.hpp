#pragma once

#include <ferrule/linalg/submatrix.hpp>
#include <ferrule/precond/hints.hpp>
#include <string>

namespace ferrule::detail {

// What the user has said about the problem, checked, in a form that many can share.
template <Number T>
struct Hints {
  template <class Value>
  using Vectors = std::shared_ptr<const std::vector<Vector<Value>>>;

  int block_size = 0;
  // Each of these may be null.
  Vectors<T> near_null_space{};
  Vectors<double> coordinates{};
  Vectors<double> fields{};  // one vector of whole numbers
  std::optional<Operator<T>> gradient{};
  std::optional<Operator<T>> schur_complement{};
  // For a matrix that the library has made, which rounding may have left far from Hermitian.
  bool is_self_adjoint = false;

  // Both throw unless the hints suit the layout. The first is collective.
  void set(const Layout& layout, SystemHints<T> given);
  void set_near_null_space(const Layout& layout, std::vector<Vector<T>> vectors);

  // What all ranks must agree on.
  std::string shape() const;

  // Replaces each vector that has an element for each of these rows by change(vector).
  template <class Change>
  Hints with_rows(Index rows, const Change& change) const {
    Hints changed = *this;
    const auto replace = [&]<class Value>(Vectors<Value>& vectors) {
      if (!vectors || vectors->front().layout().global_size() != rows) return;
      std::vector<Vector<Value>> made;
      for (const Vector<Value>& vector : *vectors) made.push_back(change(vector));
      vectors = share(std::move(made));
    };
    replace(changed.near_null_space);
    replace(changed.coordinates);
    replace(changed.fields);
    return changed;
  }
  // For a submatrix on the diagonal.
  Hints restricted(Context& ctx, const Layout& whole, const IndexSet& rows) const;

  template <class Value>
  static Vectors<Value> share(std::vector<Vector<Value>> vectors) {
    if (vectors.empty()) return nullptr;
    return std::make_shared<std::vector<Vector<Value>>>(std::move(vectors));
  }
};

}  // namespace ferrule::detail
