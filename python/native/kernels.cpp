#include "kernels.hpp"

#include <ferrule/parallel.hpp>

namespace native {
namespace {

namespace fr = ferrule;
using fr::Index;

template <class I>
struct CountDifference {
  FERRULE_INLINE Index operator()(Index i, fr::Span<const I> a, fr::Span<const I> b) const {
    return a[i] != b[i] ? 1 : 0;
  }
};

template <class T>
struct CopyEntry {
  FERRULE_INLINE void operator()(Index i, fr::Span<const T> from, fr::Span<T> to) const {
    to[i] = from[i];
  }
};

template <class I>
bool are_equal(fr::Context& ctx, const fr::Array<I>& a, const fr::Array<I>& b) {
  return a.size() == b.size() && fr::sum(ctx, {a.size(), "compare patterns"}, fr::read(a),
                                         fr::read(b), CountDifference<I>{}) == 0;
}

}  // namespace

template <class T>
bool take_values(fr::Context& ctx, const fr::SparseMatrix<T>& from, fr::SparseMatrix<T>& a) {
  const bool has_same_pattern = are_equal(ctx, from.row_offsets(), a.row_offsets()) &&
                                are_equal(ctx, from.columns(), a.columns());
  if (has_same_pattern) a.set_values(ctx, from.values());
  return has_same_pattern;
}

template <class T>
void take_entries(fr::Context& ctx, const fr::Diagonal<T>& from, fr::Diagonal<T>& d) {
  fr::for_each(ctx, {d.rows(), "copy entries"}, fr::read(from.entries()), d.update_entries(),
               CopyEntry<T>{});
}

#define INSTANTIATE(T)                                                                       \
  template bool take_values(fr::Context&, const fr::SparseMatrix<T>&, fr::SparseMatrix<T>&); \
  template void take_entries(fr::Context&, const fr::Diagonal<T>&, fr::Diagonal<T>&);
INSTANTIATE(float)
INSTANTIATE(double)
INSTANTIATE(fr::Complex<float>)
INSTANTIATE(fr::Complex<double>)

}  // namespace native
