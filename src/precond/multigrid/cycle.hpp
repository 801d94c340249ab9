#pragma once

#include "precond/chebyshev.hpp"

namespace ferrule::detail {

// What a V-cycle applies on one level.
template <Number T>
struct CycleLevel {
  std::optional<Operator<T>> inverse{};  // which makes the rest needless
  std::shared_ptr<Chebyshev<T>> smoother{};
  // None on the last level:
  std::optional<Operator<T>> restrictor{};
  std::optional<Operator<T>> prolongator{};
  Vector<T> coarse_r{};
  Vector<T> coarse_z{};

  void set_transfers(const Operator<T>& down, const Operator<T>& up);
};

// From z = 0, with the finest level first.
template <class T>
void run_cycle(Context& ctx, std::span<CycleLevel<T>> levels, const Vector<T>& r, Vector<T>& z,
               bool is_adjoint);

// The same cycle for that many interleaved vectors. Each part must have a wide form.
template <class T>
Operator<T> wide_cycle(Context& ctx, std::span<CycleLevel<T>> levels, Index rows, int width,
                       bool is_hermitian);

}  // namespace ferrule::detail
