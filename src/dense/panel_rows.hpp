#pragma once

// Finishes some of a panel's rows below its diagonal block, in a team's scratch.

#include "dense/block.hpp"
#include "dense/pivot.hpp"

namespace ferrule::detail {

template <class T>
class PanelRows {
 public:
  static constexpr Index most_rows = 64;
  static constexpr Index scratch_entries = most_rows * panel_width;

  FERRULE_INLINE PanelRows(Team team, Span<T> scratch, const Block<T>& diagonal,
                           Span<const Pivot<T>> pivots, Index rows)
      : team_(team),
        x_{scratch.data(), 0, most_rows},
        diagonal_(diagonal),
        pivots_(pivots.data()),
        columns_(pivots.size()),
        rows_(rows) {}

  // `lower` becomes rows of L, and `upper` rows of (D·U)ᵀ. A Hermitian matrix gives only the first.
  FERRULE_INLINE void finish(Factoring factoring, const Block<T>& lower,
                             const Block<T>& upper) const {
    const bool is_hermitian = factoring != Factoring::general;
    for (int side = 0; side < (is_hermitian ? 1 : 2); ++side) {
      const bool is_upper = side == 1;
      load(is_upper ? upper : lower, is_upper || is_hermitian);
      divide(is_upper);
      if (is_upper || is_hermitian)
        store([&](Index i, Index j) { upper(i, j) = is_upper ? x_(i, j) : conj(x_(i, j)); });
      if (is_upper) break;
      divide_by_pivots(lower);
    }
  }

 private:
  // The rows that one item takes, which a CPU keeps in its vector registers.
  static constexpr int strip = FERRULE_DEVICE_PASS ? 1 : 128 / sizeof(T);

  FERRULE_INLINE Index strips() const { return divide_up(rows_, strip); }

  FERRULE_INLINE void load(const Block<T>& from, bool permutes) const {
    team_.for_each(columns_, lane_count(), [&](Index j, Index lane) {
      const Index source = permutes ? Index{static_cast<std::uint8_t>(pivots_[j].source)} : j;
      Index i = lane;
      FERRULE_INDEPENDENT_ITEMS
      for (; i < rows_; i += lane_count()) x_(i, j) = from(i, source);
      for (; i < strips() * strip; i += lane_count()) x_(i, j) = T{};
    });
  }

  template <class Body>
  FERRULE_INLINE void store(const Body& body) const {
    for_each_in_columns(team_, columns_, [&](Index /*j*/) { return Interval(rows_); }, body);
  }

  // `to` = X·D⁻¹
  FERRULE_INLINE void divide_by_pivots(const Block<T>& to) const {
    team_.for_each(columns_, lane_count(), [&](Index j, Index lane) {
      const Pivot<T> pivot = pivots_[j];
      if (pivot.partner == 0) {
        FERRULE_INDEPENDENT_ITEMS
        for (Index i = lane; i < rows_; i += lane_count()) to(i, j) = x_(i, j) * pivot.inverse;
        return;
      }
      FERRULE_INDEPENDENT_ITEMS
      for (Index i = lane; i < rows_; i += lane_count())
        to(i, j) = x_(i, j) * pivot.inverse + x_(i, j + pivot.partner) * conj(pivot.coupling);
    });
  }

  // X = X·U⁻¹, or X·L⁻ᵀ
  FERRULE_INLINE void divide(bool by_lower) const {
    team_.for_each(strips(), [&](Index item) {
      const Index first = item * strip;
      for (Index j = 1; j < columns_; ++j) {
        T sums[strip];
        for (int i = 0; i < strip; ++i) sums[i] = x_(first + i, j);
        for (Index p = 0; p < j; ++p) {
          const T factor = by_lower ? diagonal_(j, p) : diagonal_(p, j);
          for (int i = 0; i < strip; ++i) sums[i] -= x_(first + i, p) * factor;
        }
        for (int i = 0; i < strip; ++i) x_(first + i, j) = sums[i];
      }
    });
  }

  Team team_;
  Block<T> x_;
  Block<T> diagonal_;
  const Pivot<T>* pivots_;
  Index columns_;
  Index rows_;
};

}  // namespace ferrule::detail
