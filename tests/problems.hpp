#pragma once

// Small systems that the solver's tests share, and dense oracles for operators.

#include "numbers.hpp"

namespace support {

// A chain with varying couplings. `shift` is added to a diagonal that makes its rows sum to zero.
template <class T>
Triplets<T> chain(Index n, double shift, T forward = T{1}, T backward = T{1}) {
  Triplets<T> triplets{n, n};
  for (Index i = 0; i < n; ++i) {
    triplets.add(i, i, number<T>(shift));
    if (i == 0) continue;
    const T coupling = number<T>(1.0 + static_cast<double>(i % 5));
    triplets.add(i, i, coupling);
    triplets.add(i - 1, i - 1, coupling);
    triplets.add(i - 1, i, -coupling * forward);
    triplets.add(i, i - 1, -coupling * backward);
  }
  return triplets;
}

// A square grid with no boundary, whose rows sum to `shift`.
template <class T>
Triplets<T> grid(Index side, double shift, T phase = T{1}) {
  Triplets<T> triplets{side * side, side * side};
  for (Index i = 0; i < side * side; ++i) {
    triplets.add(i, i, number<T>(shift));
    for (const Index j : {i % side > 0 ? i - 1 : -1, i - side}) {
      if (j < 0) continue;
      const T coupling = number<T>(1 + 0.3 * static_cast<double>(i * j % 7));
      triplets.add(i, i, coupling);
      triplets.add(j, j, coupling);
      triplets.add(i, j, -coupling * phase);
      triplets.add(j, i, -coupling * fr::conj(phase));
    }
  }
  return triplets;
}

template <class T>
fr::Vector<T> product(fr::Context& ctx, const fr::Operator<T>& a, const fr::Vector<T>& x) {
  fr::Vector<T> y(a.row_layout());
  a.apply(ctx, x, y);
  return y;
}

// ‖x − y‖ / ‖y‖
template <class T>
long double distance(const fr::Vector<T>& x, const fr::Vector<T>& y) {
  const std::vector<T> first = x.to_host();
  const std::vector<T> second = y.to_host();
  long double apart = 0;
  long double size = 0;
  for (std::size_t i = 0; i < second.size(); ++i) {
    apart += std::norm(exact(first.at(i)) - exact(second[i]));
    size += std::norm(exact(second[i]));
  }
  return std::sqrt(apart / size);
}

// |yᴴAx − (Aᴴy)ᴴx| over the size of either.
template <class T>
long double adjoint_error(fr::Context& ctx, const fr::Operator<T>& a) {
  const fr::Vector<T> x(random_numbers<T>(a.cols(), 11));
  const fr::Vector<T> y(random_numbers<T>(a.rows(), 12));
  fr::Vector<T> back(a.cols());
  a.apply_adjoint(ctx, y, back);
  const fr::Vector<T> forth = product(ctx, a, x);
  return std::abs(exact(dot(ctx, forth, y)) - exact(dot(ctx, x, back))) /
         (static_cast<long double>(norm2(ctx, forth)) * norm2(ctx, y));
}

}  // namespace support
