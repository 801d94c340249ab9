#include <ferrule/parallel.hpp>
#include <ferrule/precond/factories.hpp>

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/remote_entries.hpp"
#include "linalg/sparse/sparse_map.hpp"
#include "linalg/sparse/symmetry.hpp"
#include "precond/jacobi.hpp"
#include "precond/kind.hpp"

namespace ferrule {
namespace detail {
namespace {

// Blocks follow the global index. A rank works on every block that holds a row of its own, so its
// first and last may take in other ranks' rows.
struct Blocks {
  int size;
  Index lead;  // the rows before the rank's first
  Index rows;  // in all these blocks

  Blocks(const Layout& layout, int block_size) : size(block_size), lead(0), rows(0) {
    if (layout.local_size() == 0) return;
    const Index end = divide_up(layout.first() + layout.local_size(), size) * size;
    lead = layout.first() % size;
    rows = smaller(end, layout.global_size()) - layout.first() + lead;
  }

  FERRULE_INLINE int size_from(Index first) const {
    return static_cast<int>(smaller<Index>(size, rows - first));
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
  Blocks blocks;

  // `ends` has the first block and the last, row by row, unless it is empty. Returns whether the
  // block differs from its adjoint by more than rounding.
  FERRULE_INLINE bool operator()(Index block, const PatternView& pattern, Span<const T> values,
                                 Span<const T> ends, Span<T> work, Span<Real<T>> column_scales,
                                 Span<T> inverses) const {
    const Index first = block * blocks.size;
    const int size = blocks.size_from(first);
    const bool is_end = !ends.empty() && (block == 0 || first + size == blocks.rows);
    const auto entry = [&](int i, int k) {
      if (is_end) return ends[(block == 0 ? i : blocks.size + i) * Index{blocks.size} + k];
      return pattern.value_at(values, first - blocks.lead + i, first - blocks.lead + k);
    };
    const Block<T> a{work, blocks.rows, first, size};
    const Block<T> inverse{inverses, blocks.rows, first, size};
    for (int k = 0; k < size; ++k) {
      Real<T> scale = 0;
      for (int i = 0; i < size; ++i) {
        a(i, k) = entry(i, k);
        inverse(i, k) = i == k ? T{1} : T{0};
        scale = larger(scale, modulus(a(i, k)));
      }
      column_scales[first + k] = scale;
    }
    bool differs = false;
    for (int k = 0; k < size; ++k) {
      for (int i = 0; i <= k; ++i) {
        differs |= differs_from_mirror(a(i, k), a(k, i), KnownDiagonals<T>{a(i, i), a(k, k)});
      }
    }
    if (invert<T>(a, inverse, column_scales)) return differs;
    for (int k = 0; k < size; ++k) {
      for (int i = 0; i < size; ++i) inverse(i, k) = T{0};
      inverse(k, k) = inverse_or_one(entry(k, k));
    }
    return differs;
  }
};

template <class T>
struct ApplyBlocks {
  using IsScalarCode = void;
  Blocks blocks;
  bool is_adjoint;

  FERRULE_INLINE void operator()(Index own_row, Span<const T> inverses, const WithGhosts<T>& r,
                                 Span<T> z) const {
    const Index row = blocks.lead + own_row;
    const Index first = row - static_cast<unsigned>(row) % blocks.size;
    const int size = blocks.size_from(first);
    T total{0};
    if (is_adjoint) {
      const Index column = (row - first) * blocks.rows + first;
      for (Index k = 0; k < size; ++k) total += conj(inverses[column + k]) * r(first + k);
    } else {
      for (Index k = 0; k < size; ++k) total += inverses[k * blocks.rows + row] * r(first + k);
    }
    z[own_row] = total;
  }
};

template <Number T>
class BlockJacobi final : public LinearMap<T> {
 public:
  BlockJacobi(Context& ctx, SparseMap<T>& matrix, int block_size)
      : LinearMap<T>(matrix.row_layout(), matrix.row_layout()),
        blocks_(matrix.row_layout(), block_size),
        inverses_(blocks_.rows * block_size) {
    const Array<T> ends =
        is_distributed(matrix.row_layout()) ? share_end_blocks(ctx, matrix) : Array<T>();
    Array<T> work(inverses_.size());
    Array<Real<T>> column_scales(blocks_.rows);
    sum(ctx, {divide_up(blocks_.rows, block_size), "block Jacobi: invert"},
        into(asymmetric_blocks_), matrix.pattern()->view(), read(matrix.values()), read(ends),
        write(work), write(column_scales), write(inverses_), InvertBlock<T>{blocks_});
  }

  void apply(Context& ctx, const Vector<T>& r, Vector<T>& z) override {
    multiply(ctx, r, z, false);
  }
  void apply_adjoint(Context& ctx, const Vector<T>& r, Vector<T>& z) override {
    multiply(ctx, r, z, true);
  }

  OperatorTraits declared_traits() const override { return {.recordable = !exchange_}; }
  bool is_hermitian(Context& /*ctx*/) override {
    return !is_true_anywhere(group_of(this->row_layout()), asymmetric_blocks_.to_host() > 0);
  }

 private:
  void multiply(Context& ctx, const Vector<T>& r, Vector<T>& z, bool is_adjoint) {
    const auto input =
        with_ghosts(r, exchange_ ? exchange_->run(ctx, r) : no_input<T>(), blocks_.lead);
    for_each(ctx, Range(r.size(), "block Jacobi").flops(2 * inverses_.size()), read(inverses_),
             input, write(z), ApplyBlocks<T>{blocks_, is_adjoint});
  }

  // Plans the exchange of the other ranks' rows, and returns the two blocks that may hold some.
  Array<T> share_end_blocks(Context& ctx, SparseMap<T>& matrix) {
    const Layout& layout = matrix.row_layout();
    const Index top = layout.first() - blocks_.lead;
    const Index end = top + blocks_.rows;
    std::vector<Index> foreign;
    for (Index row = top; row < layout.first(); ++row) foreign.push_back(row);
    for (Index row = layout.first() + layout.local_size(); row < end; ++row) foreign.push_back(row);
    exchange_.emplace(route_to_fetch(layout, foreign));

    std::vector<RowAndColumn> places;
    for (const Index first : {top, (end - 1) / blocks_.size * blocks_.size}) {
      for (int k = 0; k < blocks_.size * blocks_.size && blocks_.rows > 0; ++k) {
        places.push_back({smaller(first + k / blocks_.size, end - 1),
                          smaller(first + k % blocks_.size, end - 1)});
      }
    }
    return Array<T>(fetch_entries(ctx, *matrix.pattern(), matrix.values(), places));
  }

  Blocks blocks_;
  Array<T> inverses_;
  Scalar<Index> asymmetric_blocks_;
  std::optional<TypedExchange<T>> exchange_;
};

template <class T>
class BlockJacobiBuilder final : public Builder<T> {
 public:
  BlockJacobiBuilder(const BlockJacobiOptions& options, const Hints<T>& hints)
      : block_size_(options.block_size > 0 ? options.block_size
                    : hints.block_size > 0 ? hints.block_size
                                           : 6) {}

  Operator<T> build(Context& ctx, const Operator<T>& a, PreconditionerReport& /*report*/) override {
    return make_operator<BlockJacobi<T>>(ctx, require_sparse("block-jacobi", a), block_size_);
  }

 private:
  int block_size_;
};

void describe(OptionList& list, BlockJacobiOptions& options) {
  list.add("block_size", options.block_size, 0, max_block_size,
           "The rows of a block. Zero takes the solver's block_size, or 6.");
}

}  // namespace

PreconditionerKind block_jacobi_kind() {
  return make_kind<BlockJacobiBuilder>("block-jacobi", describe);
}

}  // namespace detail

template <class T>
Preconditioner<T> block_jacobi(Context& ctx, const Operator<T>& a,
                               const BlockJacobiOptions& options) {
  const detail::PreconditionerKind kind = detail::block_jacobi_kind();
  return detail::set_up_preconditioner(ctx, a, kind, kind.list_options(&options));
}

#define INSTANTIATE(T) \
  template Preconditioner<T> block_jacobi(Context&, const Operator<T>&, const BlockJacobiOptions&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
