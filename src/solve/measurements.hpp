#pragma once

// What the policy and the checked solve measure in an operator. Each function is collective and
// waits, and its answer is the same on every device and with any split.

#include "linalg/linear_map.hpp"
#include "linalg/several_sums.hpp"

namespace ferrule::detail {

struct Pattern;

// What one pass finds in a sparse matrix's rows.
struct RowSummary {
  // Moduli of entries, and the least of the rows' largest, among rows that are not all zero.
  double largest_coupling;
  double largest_diagonal;
  double smallest_scale;
  // The largest sum of a row's moduli.
  double norm;
  // Each row's sum over that of its moduli: the largest modulus, and the sum of the real parts.
  double largest_imbalance;
  double total_imbalance;
  // Of the diagonal.
  Both<Index> signs;
  Index zero_diagonals;  // in rows that have other entries
  Index lone_diagonals;  // that are their rows' only entries
};

// It also writes each row's largest modulus.
template <class T>
RowSummary summarize_rows(Context& ctx, const SparseMap<T>& a, Array<Real<T>>& scales);

// How many entries have a positive real part, and how many a negative one.
template <class T>
Both<Index> count_signs(Context& ctx, const Vector<T>& diagonal);

// The moduli of a row's couplings, over its diagonal entry.
struct CouplingSums {
  double opposed;  // to that entry's sign
  double others;
  double balanced;  // one if the row sums to nearly zero

  FERRULE_INLINE friend CouplingSums operator+(const CouplingSums& a, const CouplingSums& b) {
    return {a.opposed + b.opposed, a.others + b.others, a.balanced + b.balanced};
  }
};

// The means over all rows.
template <class T>
CouplingSums weigh_couplings(Context& ctx, const SparseMap<T>& a);

// Whether a few rows have many times the entries of most, as in a network. One dense row does not
// count, nor do rows with no couplings.
bool has_hubs(Context& ctx, const Pattern& pattern);

// Each element of x times a number from -1 to 1 that rests on its global index. A null x is ones.
template <class T>
Vector<T> with_random_factors(Context& ctx, const Layout& layout, int seed,
                              const Given<Vector<T>>* x = nullptr);

// |vᴴAu − conj(uᴴAv)| over the most that it could be, which is from 0 to 1. Zero if u or v is.
template <class T>
double asymmetry(Context& ctx, LinearMap<T>& a, Vector<T> u, Vector<T> v);

// These try the map on random vectors, so they serve a function too.
template <class T>
bool seems_hermitian(Context& ctx, LinearMap<T>& a);
template <class T>
bool seems_linear(Context& ctx, LinearMap<T>& a);
template <class T>
bool seems_to_annihilate_constants(Context& ctx, LinearMap<T>& a);

template <class T>
T mean(Context& ctx, const Vector<T>& x);

}  // namespace ferrule::detail
