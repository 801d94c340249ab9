#include <ferrule/parallel/for_each.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/sparse_map.hpp"
#include "solve/preconditioner.hpp"

namespace ferrule::detail {
namespace {

template <class T>
FERRULE_INLINE T inverse_or_one(T entry) {
  return entry == T{0} ? T{1} : T{1} / entry;
}

template <class T>
struct InvertEntry {
  using IsScalarCode = void;
  bool positive;

  FERRULE_INLINE void operator()(Index i, Span<T> diagonal) const {
    diagonal[i] = inverse_or_one(positive ? T{modulus(diagonal[i])} : diagonal[i]);
  }
};

// One diagonal block, in an array that holds column k of every block side by side.
template <class T>
struct Block {
  Span<T> entries;
  Index rows;
  Index first;
  int size;

  FERRULE_INLINE T& operator()(int i, int k) const { return entries[k * rows + first + i]; }
};

template <class T>
FERRULE_INLINE void exchange(T& a, T& b) {
  const T kept = a;
  a = b;
  b = kept;
}

// Gauss-Jordan with row pivoting. It ruins `a`, and returns false if that is singular.
template <class T>
FERRULE_INLINE bool invert(const Block<T>& a, const Block<T>& inverse, Span<const Real<T>> scales) {
  for (int k = 0; k < a.size; ++k) {
    int pivot = k;
    for (int i = k + 1; i < a.size; ++i)
      pivot = modulus(a(i, k)) > modulus(a(pivot, k)) ? i : pivot;
    if (!(modulus(a(pivot, k)) > 64 * Limits<Real<T>>::epsilon * scales[a.first + k])) return false;
    const T divisor = a(pivot, k);
    for (int j = 0; j < a.size; ++j) {
      exchange(a(k, j), a(pivot, j));
      exchange(inverse(k, j), inverse(pivot, j));
      a(k, j) /= divisor;
      inverse(k, j) /= divisor;
    }
    for (int i = 0; i < a.size; ++i) {
      const T factor = a(i, k);
      for (int j = 0; j < a.size && i != k; ++j) {
        a(i, j) -= factor * a(k, j);
        inverse(i, j) -= factor * inverse(k, j);
      }
    }
  }
  return true;
}

template <class T>
struct InvertBlock {
  using IsScalarCode = void;
  int block_size;

  FERRULE_INLINE void operator()(Index block, const PatternView& pattern, Span<const T> values,
                                 Span<T> work, Span<Real<T>> column_scales,
                                 Span<T> inverses) const {
    const Index first = block * block_size;
    const int size = static_cast<int>(smaller<Index>(block_size, pattern.rows() - first));
    const Block<T> a{work, pattern.rows(), first, size};
    const Block<T> inverse{inverses, pattern.rows(), first, size};
    for (int k = 0; k < size; ++k) {
      Real<T> scale = 0;
      for (int i = 0; i < size; ++i) {
        a(i, k) = pattern.value_at(values, first + i, first + k);
        inverse(i, k) = i == k ? T{1} : T{0};
        scale = larger(scale, modulus(a(i, k)));
      }
      column_scales[first + k] = scale;
    }
    if (invert<T>(a, inverse, column_scales)) return;
    for (int k = 0; k < size; ++k) {
      for (int i = 0; i < size; ++i) inverse(i, k) = T{0};
      inverse(k, k) = inverse_or_one(pattern.value_at(values, first + k, first + k));
    }
  }
};

template <class T>
struct ApplyBlocks {
  using IsScalarCode = void;
  int block_size;

  FERRULE_INLINE void operator()(Index row, Span<const T> inverses, Span<const T> r,
                                 Span<T> z) const {
    const Index first = row - static_cast<int>(row) % block_size;
    const Index size = smaller<Index>(block_size, r.size() - first);
    T total{0};
    for (Index k = 0; k < size; ++k) total += inverses[k * r.size() + row] * r[first + k];
    z[row] = total;
  }
};

template <Number T>
class BlockJacobi final : public LinearMap<T> {
 public:
  BlockJacobi(Context& ctx, SparseMap<T>& matrix, int block_size)
      : LinearMap<T>(matrix.rows(), matrix.rows()),
        block_size_(block_size),
        inverses_(matrix.rows() * block_size) {
    Array<T> work(inverses_.size());
    Array<Real<T>> column_scales(matrix.rows());
    for_each(ctx, {divide_up(matrix.rows(), block_size), "block Jacobi: invert"},
             matrix.pattern()->view(), read(matrix.values()), write(work), write(column_scales),
             write(inverses_), InvertBlock<T>{block_size});
  }

  void apply(Context& ctx, const Vector<T>& r, Vector<T>& z) override {
    for_each(ctx, Range(r.size(), "block Jacobi").flops(2 * inverses_.size()), read(inverses_),
             read(r), write(z), ApplyBlocks<T>{block_size_});
  }

 private:
  int block_size_;
  Array<T> inverses_;
};

}  // namespace

template <class T>
Vector<T> jacobi_weights(Context& ctx, Vector<T> diagonal, bool positive) {
  for_each(ctx, {diagonal.size(), "Jacobi: invert"}, update(diagonal), InvertEntry<T>{positive});
  return diagonal;
}

template <class T>
std::shared_ptr<LinearMap<T>> make_block_jacobi(Context& ctx, SparseMap<T>& matrix,
                                                int block_size) {
  return std::make_shared<BlockJacobi<T>>(ctx, matrix, block_size);
}

#define INSTANTIATE(T)                                          \
  template Vector<T> jacobi_weights(Context&, Vector<T>, bool); \
  template std::shared_ptr<LinearMap<T>> make_block_jacobi(Context&, SparseMap<T>&, int);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
