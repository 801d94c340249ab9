#pragma once

// Factors the square at the top of a panel, in a team's scratch.

#include "dense/block.hpp"
#include "dense/pivot.hpp"

namespace ferrule::detail {

// Enough to choose pivots by.
template <class T>
FERRULE_INLINE Real<T> size_of(T x) {
  return is_complex<T> ? magnitude(real(x)) + magnitude(imag(x)) : magnitude(real(x));
}

// In a matrix that has been scaled, a smaller one may be all rounding.
template <class T>
inline constexpr Real<T> negligible_pivot = 64 * Limits<Real<T>>::epsilon;

// The matrix has been scaled so that its largest entries are near one. A Hermitian block gives its
// lower triangle. Afterwards the block holds L and U.
template <class T>
class DiagonalBlock {
 public:
  static constexpr Index stride = panel_width + 1;
  static constexpr Index scratch_entries = stride * panel_width;

  FERRULE_INLINE DiagonalBlock(Team team, Span<T> scratch, Factoring factoring,
                               Span<Pivot<T>> pivots)
      : team_(team),
        factoring_(factoring),
        a_{scratch.data(), 0, stride},
        pivots_(pivots.data()),
        size_(pivots.size()) {}

  FERRULE_INLINE void factor(const Block<T>& block) const {
    for_each_in_columns(
        team_, size_, [&](Index j) { return Interval(is_hermitian() ? j : 0, size_); },
        [&](Index i, Index j) { a_(i, j) = block(i, j); });
    team_.for_each(size_, [&](Index k) { pivots_[k].source = static_cast<std::int8_t>(k); });
    for (Index p = 0; p < size_;) {
      if (choose_pivot(p) == 1) {
        eliminate_one(p++);
      } else {
        eliminate_two(p);
        p += 2;
      }
    }
    for_each_in_columns(
        team_, size_, [&](Index /*j*/) { return Interval(size_); },
        [&](Index i, Index j) { block(i, j) = entry(i, j); });
  }

 private:
  using R = Real<T>;
  static constexpr R negligible = negligible_pivot<T>;
  static constexpr R replacement = Limits<R>::single ? 0x1p-11 : 0x1p-26;

  struct Largest {
    R size;
    Index row;
  };

  FERRULE_INLINE bool is_hermitian() const { return factoring_ != Factoring::general; }

  FERRULE_INLINE T entry(Index i, Index j) const {
    return i < j && is_hermitian() ? conj(a_(j, i)) : a_(i, j);
  }

  FERRULE_INLINE Largest largest_off_diagonal(Index p, Index column) const {
    Largest largest{0, column};
    for (Index i = p; i < size_; ++i) {
      const R size = i != column ? size_of(entry(i, column)) : 0;
      if (size > largest.size) largest = {size, i};
    }
    return largest;
  }

  // Moves it to row p, and returns its order.
  FERRULE_INLINE int choose_pivot(Index p) const {
    if (factoring_ == Factoring::definite) return 1;
    // The diagonal is preferred, as the matching has made it large in the rows below the block too.
    constexpr R threshold = 0.25;
    const R own = size_of(a_(p, p));
    const Largest rival = largest_off_diagonal(p, p);
    if (!(own < threshold * rival.size) || rival.size < negligible) return 1;
    Index from = rival.row;
    int order = 1;
    if (is_hermitian()) {
      const R across = largest_off_diagonal(p, rival.row).size;
      if (own * across >= threshold * rival.size * rival.size) return 1;
      if (size_of(a_(from, from)) < threshold * across) order = 2;
    }
    if (from != p + order - 1) swap(p + order - 1, from);
    return order;
  }

  FERRULE_INLINE void set_entry(Index i, Index j, T value) const {
    if (i < j) {
      a_(j, i) = conj(value);
    } else {
      a_(i, j) = value;
    }
  }

  // Rows p < q, and in a Hermitian block their columns too.
  FERRULE_INLINE void swap(Index p, Index q) const {
    team_.for_each(size_, [&](Index k) {
      if (k == p) {
        const std::int8_t source = pivots_[p].source;
        pivots_[p].source = pivots_[q].source;
        pivots_[q].source = source;
      }
      if (is_hermitian() && k == q) {
        a_(q, p) = conj(a_(q, p));
      } else if (is_hermitian() && k != p) {
        const T upper = entry(p, k);
        set_entry(p, k, entry(q, k));
        set_entry(q, k, upper);
      } else {
        const T upper = a_(p, k);
        T& lower = a_(q, is_hermitian() ? q : k);
        a_(p, k) = lower;
        lower = upper;
      }
    });
  }

  FERRULE_INLINE void set_pivot(Index p, T inverse, T coupling, int partner, int sign) const {
    pivots_[p] = {inverse, coupling, static_cast<std::int8_t>(partner), pivots_[p].source,
                  static_cast<std::int8_t>(sign)};
  }

  FERRULE_INLINE void eliminate_one(Index p) const {
    const T pivot = is_hermitian() ? T{real(a_(p, p))} : a_(p, p);
    const int sign = size_of(pivot) < negligible ? 0 : real(pivot) < 0 ? -1 : 1;
    const T inverse = T{1} / (sign != 0 ? pivot : T{replacement});
    const Index next = p + 1;
    team_.for_each(size_ - next, lane_count(), [&](Index k, Index lane) {
      const Index j = next + k;
      const T factor = inverse * entry(p, j);
      FERRULE_INDEPENDENT_ITEMS
      for (Index i = (is_hermitian() ? j : next) + lane; i < size_; i += lane_count())
        a_(i, j) -= a_(i, p) * factor;
    });
    team_.for_each(size_ - p, [&](Index k) {
      if (k == 0) return set_pivot(p, inverse, T{}, 0, sign);
      a_(p + k, p) *= inverse;
      if (!is_hermitian()) a_(p, p + k) *= inverse;
    });
  }

  // The choice makes the determinant negative, so there is an eigenvalue of each sign.
  FERRULE_INLINE void eliminate_two(Index p) const {
    const Index q = p + 1;
    const Index next = p + 2;
    const R scale = 1 / (real(a_(p, p)) * real(a_(q, q)) - abs_squared(a_(q, p)));
    const T first{real(a_(q, q)) * scale};
    const T second{real(a_(p, p)) * scale};
    const T below = a_(q, p) * T{-scale};
    const auto left_of = [&](Index i) { return a_(i, p) * first + a_(i, q) * below; };
    const auto right_of = [&](Index i) { return a_(i, p) * conj(below) + a_(i, q) * second; };
    team_.for_each(size_ - next, lane_count(), [&](Index k, Index lane) {
      const Index j = next + k;
      const T left = conj(left_of(j));
      const T right = conj(right_of(j));
      for (Index i = j + lane; i < size_; i += lane_count())
        a_(i, j) -= a_(i, p) * left + a_(i, q) * right;
    });
    team_.for_each(size_ - q, [&](Index k) {
      if (k == 0) {
        a_(q, p) = T{};
        set_pivot(p, first, conj(below), 1, 1);
        return set_pivot(q, second, below, -1, -1);
      }
      const T left = left_of(q + k);
      a_(q + k, q) = right_of(q + k);
      a_(q + k, p) = left;
    });
  }

  Team team_;
  Factoring factoring_;
  Block<T> a_;
  Pivot<T>* pivots_;
  Index size_;
};

}  // namespace ferrule::detail
