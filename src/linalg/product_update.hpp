#pragma once

// What a smoother or a cycle does with each element of a product A·x, which a matrix fuses with it.

#include <ferrule/linalg/vector.hpp>
#include <ferrule/parallel/bundle.hpp>

#include "linalg/destination.hpp"

namespace ferrule::detail {

enum class UpdateKind : std::uint8_t {
  add,            // y += A·x
  residual,       // y = b − A·x
  relax,          // y = own·x + gain·weights∘(b − A·x)
  relax_and_mix,  // the same, plus (1 − own)·y
  // These are not for `LinearMap::apply_update`.
  store,  // y = A·x
  start,  // y = gain·weights∘b
};

FERRULE_INLINE bool reads_output(UpdateKind kind) {
  return kind == UpdateKind::add || kind == UpdateKind::relax_and_mix;
}

template <class T>
struct ProductUpdate {
  UpdateKind kind;
  const Vector<T>* b = nullptr;
  const Vector<T>* weights = nullptr;
  Real<T> gain = 1;
  Real<T> own = 1;

  struct Inputs {
    Span<const T> x;
    Span<const T> b;
    Span<const T> weights;
  };

  // Takes (row, product, inputs, y).
  struct Kernel {
    UpdateKind kind;
    Real<T> gain;
    Real<T> own;

    FERRULE_INLINE void operator()(Index i, T product, const Inputs& in, Span<T> y) const {
      if (kind == UpdateKind::add) {
        y[i] += product;
      } else if (kind == UpdateKind::residual) {
        y[i] = in.b[i] - product;
      } else {
        const T next = own * in.x[i] + gain * (in.weights[i] * (in.b[i] - product));
        y[i] = kind == UpdateKind::relax ? next : next + (1 - own) * y[i];
      }
    }

    // With the last two kinds as well, which would keep a CPU's loop from being vectorised.
    FERRULE_INLINE void of_any_kind(Index i, T product, const Inputs& in, Span<T> y) const {
      if (kind == UpdateKind::store) {
        y[i] = product;
      } else if (kind == UpdateKind::start) {
        y[i] = gain * (in.weights[i] * in.b[i]);
      } else {
        (*this)(i, product, in, y);
      }
    }
  };

  auto inputs(const Vector<T>& x) const {
    return bundle<Inputs>(read(x), b != nullptr ? read(*b) : no_input<T>(),
                          weights != nullptr ? read(*weights) : no_input<T>());
  }
  Access<T> output(Vector<T>& y) const { return reads_output(kind) ? update(y) : write(y); }
  Kernel kernel() const { return {kind, gain, own}; }
};

// The unfused form, for some rows of a product that is stored.
template <class T>
void update_from_product(Context& ctx, Interval rows, const Vector<T>& product, const Vector<T>& x,
                         const ProductUpdate<T>& update, const Access<T>& y);

}  // namespace ferrule::detail
