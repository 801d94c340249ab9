#include <ferrule/parallel/for_each.hpp>

#include "linalg/number_types.hpp"
#include "solve/preconditioner.hpp"

namespace ferrule::detail {
namespace {

template <class T>
struct InvertEntry {
  using IsScalarCode = void;
  bool positive;

  FERRULE_INLINE void operator()(Index i, Span<T> diagonal) const {
    diagonal[i] = inverse_or_one(positive ? T{modulus(diagonal[i])} : diagonal[i]);
  }
};

}  // namespace

template <class T>
Vector<T> jacobi_weights(Context& ctx, Vector<T> diagonal, bool positive) {
  for_each(ctx, {diagonal.size(), "Jacobi: invert"}, update(diagonal), InvertEntry<T>{positive});
  return diagonal;
}

#define INSTANTIATE(T) template Vector<T> jacobi_weights(Context&, Vector<T>, bool);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
