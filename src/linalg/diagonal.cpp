#include <ferrule/linalg/diagonal.hpp>
#include <ferrule/parallel/for_each.hpp>

#include "linalg/dot_target.hpp"
#include "linalg/number_types.hpp"

namespace ferrule {
namespace {

template <class T>
struct WeightedTerm {
  static constexpr int items_per_thread = sizeof(T) <= 8 ? 8 : 4;
  FERRULE_INLINE T operator()(Index i, Span<const T> weights, Span<const T> x,
                              Span<const T> y) const {
    return conj(y[i]) * weights[i] * x[i];
  }
};

template <class T>
struct DivideByEntry {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index i, Span<const T> entries, Span<const T> b, Span<T> x) const {
    if (entries[i] == T{0}) FERRULE_THROW("cannot solve with a zero on the diagonal");
    x[i] = b[i] / entries[i];
  }
};

template <class T>
struct IsNotReal {
  using IsScalarCode = void;
  FERRULE_INLINE bool operator()(Index i, Span<const T> entries) const {
    return imag(entries[i]) != 0;
  }
};

template <Number T>
class DiagonalMap final : public detail::LinearMap<T> {
 public:
  explicit DiagonalMap(Vector<T> values)
      : detail::LinearMap<T>(values.layout(), values.layout()),
        shared_(std::make_shared<Vector<T>>(std::move(values))) {}

  Vector<T>& entries() const { return *shared_; }

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    pointwise_multiply(ctx, entries(), x, y);
  }

  // The conjugates are formed in y, which is not x.
  void apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    if constexpr (is_complex<T>) detail::conjugate(ctx, entries(), y);
    pointwise_multiply(ctx, is_complex<T> ? y : entries(), x, y);
  }

  T apply_dot(Context& ctx, const Vector<T>& x, Vector<T>* y, const Vector<T>& w,
              const detail::DotTarget<T>& target) override {
    if (y != nullptr) return detail::LinearMap<T>::apply_dot(ctx, x, y, w, target);
    return sum_to_target(ctx, Range(this->row_layout(), "adot").flops(3 * x.size()), target,
                         read(entries()), read(x), read(w), WeightedTerm<T>{});
  }

  std::optional<Vector<T>> diagonal(Context& ctx) override { return entries().clone(ctx); }

  OperatorTraits declared_traits() const override {
    return {.hermitian = !is_complex<T>, .recordable = true};
  }

  bool is_hermitian([[maybe_unused]] Context& ctx) override {
    if constexpr (is_complex<T>) {
      return sum(ctx, {entries().layout(), "diagonal: symmetry"}, read(entries()),
                 IsNotReal<T>{}) == 0;
    } else {
      return true;
    }
  }

  std::uint64_t version() const override {
    return detail::version_of(detail::storage_of(entries()));
  }

  std::shared_ptr<const Vector<T>> pointwise_weights(Context& /*ctx*/) override { return shared_; }

 private:
  std::shared_ptr<Vector<T>> shared_;
};

template <class T>
Vector<T>& entries_of(const Diagonal<T>& diagonal) {
  auto* map = dynamic_cast<DiagonalMap<T>*>(&detail::map_of(diagonal));
  if (map == nullptr) throw UsageError("another kind of operator was assigned to a Diagonal");
  return map->entries();
}

}  // namespace

template <Number T>
Diagonal<T>::Diagonal(Vector<T> entries)
    : Operator<T>(detail::make_operator<DiagonalMap<T>>(std::move(entries))) {}

template <Number T>
const Vector<T>& Diagonal<T>::entries() const {
  return entries_of(*this);
}

template <Number T>
Access<T> Diagonal<T>::update_entries() {
  return update(entries_of(*this));
}

template <Number T>
void Diagonal<T>::solve(Context& ctx, const Vector<T>& b, Vector<T>& x) const {
  detail::require_layout("Diagonal::solve", this->row_layout(), b.layout());
  detail::require_layout("Diagonal::solve", this->row_layout(), x.layout());
  for_each(ctx, {b.layout(), "diagonal solve"}, read(entries()), read(b), write(x),
           DivideByEntry<T>{});
}

template <Number T>
void Diagonal<T>::scale(Context& ctx, T a) {
  ferrule::scale(ctx, a, entries_of(*this));
}

template <Number T>
void Diagonal<T>::shift(Context& ctx, T a) {
  ferrule::shift(ctx, a, entries_of(*this));
}

#define INSTANTIATE(T) template class Diagonal<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
