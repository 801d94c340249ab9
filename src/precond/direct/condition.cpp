#include "precond/direct/condition.hpp"

#include <algorithm>

#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

template <class T>
double largest_column_sum(const SparseMap<T>& a) {
  const auto columns = read(a.pattern()->columns).on_host();
  const auto values = read(a.values()).on_host();
  std::vector<double> sums(a.cols());
  for (Index e = 0; e < values.size(); ++e) sums[columns[e]] += modulus(values[e]);
  return std::ranges::max(sums);
}

}  // namespace

template <class T>
double estimate_condition(Context& ctx, const SparseMap<T>& a, const Factors<T>& factors) {
  using R = Real<T>;
  const Index n = a.rows();
  if (n == 0) return 0;
  Array<T> work(work_size(*factors.structure));
  Vector<T> solution(n);
  const auto solve = [&](const std::vector<T>& b, bool is_adjoint) {
    substitute(ctx, factors, is_adjoint, read(Array<T>(b)), solution, work);
    return solution.to_host();
  };

  constexpr int most_steps = 5;
  double largest = 0;
  std::vector<T> x(n, T{1 / static_cast<R>(n)});
  for (int step = 0; step < most_steps; ++step) {
    x = solve(x, false);
    const double norm = norm1(ctx, solution);
    if (!(norm > largest)) break;
    largest = norm;
    for (T& value : x) value = value == T{0} ? T{1} : value / T{modulus(value)};
    x = solve(x, true);
    const Index steepest = std::ranges::max_element(x, {}, modulus<T>) - x.begin();
    x.assign(n, T{0});
    x[steepest] = T{1};
  }
  // A vector of another kind, for the matrices that mislead the ascent.
  for (Index k = 0; k < n; ++k)
    x[k] = T{(k % 2 == 0 ? 1 : -1) * (1 + static_cast<R>(k) / static_cast<R>(n))};
  solve(x, false);
  largest = larger(largest, norm1(ctx, solution) / (1.5 * static_cast<double>(n)));
  return largest * largest_column_sum(a);
}

#define INSTANTIATE(T) \
  template double estimate_condition(Context&, const SparseMap<T>&, const Factors<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
