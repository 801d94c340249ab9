#pragma once

// The numbers of an incomplete factorisation, B ≈ L·D·U with unit triangles. B is A with its rows
// permuted, and its rows and columns scaled. One pattern holds L, D⁻¹ and U.

#include "precond/direct/structure.hpp"
#include "precond/ilu/sweep.hpp"

namespace ferrule::detail {

// What rests on the pattern and the matching, for any number type.
struct IncompleteStructure {
  std::shared_ptr<const Pattern> pattern;
  Array<Index> diagonals;  // their entries
  Sweep down;
  Sweep up;

  IncompleteStructure(Context& ctx, std::shared_ptr<const Pattern> of_factors);
};

template <class T>
struct IncompleteFactors {
  std::shared_ptr<const IncompleteStructure> structure;
  Vector<T> values;
  // By B's rows and columns:
  std::shared_ptr<const Array<Line>> rows;
  std::shared_ptr<const Array<Line>> columns;
};

// Sets the values, from B with its diagonal's moduli raised by that share. Returns whether every
// pivot was sound, which in a definite matrix includes its sign. Then U is exactly Lᴴ.
template <class T>
bool factor_incompletely(Context& ctx, const Pattern& pattern, const Array<T>& values,
                         bool is_definite, double shift, IncompleteFactors<T>& factors);

// x ≈ A⁻¹·b, for one vector or for that many interleaved ones. `work` is as long as they are.
template <class T>
void solve_incompletely(Context& ctx, const IncompleteFactors<T>& factors, int width,
                        const Array<T>& b, Array<T>& x, Array<T>& work);

}  // namespace ferrule::detail
