#include "precond/normal_form.hpp"

#include <ferrule/linalg/operator_algebra.hpp>
#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>
#include <ferrule/portable/random.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/uncoupled_rows.hpp"

namespace ferrule::detail {
namespace {

// Above what a file's few digits leave, and below any convection that matters.
constexpr double most_asymmetry = 1e-5;

template <class T>
struct DirectionOfDiagonal {
  using IsScalarCode = void;

  FERRULE_INLINE T operator()(Index row, Span<const T> diagonal,
                              Span<const std::uint8_t> is_uncoupled) const {
    const Real<T> size = modulus(diagonal[row]);
    return is_uncoupled[row] == 0 && size > 0 && is_finite(size) ? diagonal[row] / size : T{0};
  }
};

template <class T>
struct RandomWhereCoupled {
  using IsScalarCode = void;
  Index first;

  FERRULE_INLINE void operator()(Index row, Span<const std::uint8_t> is_uncoupled,
                                 Span<T> x) const {
    const auto random = static_cast<Real<T>>(RandomStream(1, first + row).uniform() - 0.5);
    x[row] = is_uncoupled[row] == 0 ? T{random} : T{0};
  }
};

template <class T>
T phase_of_diagonal(Context& ctx, const SparseMatrix<T>& a, const Marks& is_uncoupled) {
  if constexpr (is_complex<T>) {
    const Vector<T> diagonal = a.diagonal(ctx);
    const T total = sum(ctx, {a.row_layout(), "normal form: phase"}, read(diagonal),
                        read(is_uncoupled), DirectionOfDiagonal<T>{});
    if (imag(total) != 0) return total / modulus(total);
  }
  return T{1};
}

template <class T>
bool is_nearly_hermitian(Context& ctx, SparseMap<T>& a, const Marks& is_uncoupled) {
  const Layout& layout = a.row_layout();
  Vector<T> x(layout);
  Vector<T> product(layout);
  Vector<T> skew(layout);
  for_each(ctx, {layout, "normal form: random"}, read(is_uncoupled), write(x),
           RandomWhereCoupled<T>{layout.first()});
  a.apply(ctx, x, product);
  a.apply_adjoint(ctx, x, skew);
  axpy(ctx, -1, product, skew);
  const double size = norm2(ctx, product);
  return norm2(ctx, skew) <= most_asymmetry * size;
}

}  // namespace

template <Number T>
NormalForm<T>::NormalForm(Context& ctx, const Operator<T>& a, bool is_self_adjoint)
    : matrix_(share_matrix(a)) {
  if (is_self_adjoint || map_of(a).is_hermitian(ctx)) return;
  const MarkedRows uncoupled = find_uncoupled_rows(ctx, sparse_of(matrix_), false);
  phase_ = phase_of_diagonal(ctx, matrix_, uncoupled.marks);
  if (uncoupled.count > 0 || phase_ != T{1}) {
    matrix_ = decouple(ctx, sparse_of(matrix_), uncoupled.marks);
    if (phase_ != T{1}) {
      sparse_of(matrix_).change_values(
          ctx, [&](Vector<T>& values) { scale(ctx, conj(phase_), values); });
    }
    if (sparse_of(matrix_).is_hermitian(ctx)) return;
  }
  is_self_adjoint_ = is_nearly_hermitian(ctx, sparse_of(matrix_), uncoupled.marks);
}

template <Number T>
Operator<T> NormalForm<T>::for_original(const Operator<T>& inverse) const {
  return phase_ == T{1} ? inverse : conj(phase_) * inverse;
}

#define INSTANTIATE(T) template class NormalForm<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
