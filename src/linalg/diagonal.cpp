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
      : detail::LinearMap<T>(values.layout(), values.layout()), entries(std::move(values)) {}

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    pointwise_multiply(ctx, entries, x, y);
  }

  T apply_dot(Context& ctx, const Vector<T>& x, Vector<T>* y, const Vector<T>& w,
              const detail::DotTarget<T>& target) override {
    if (y != nullptr) return detail::LinearMap<T>::apply_dot(ctx, x, y, w, target);
    return sum_to_target(ctx, Range(this->row_layout(), "adot").flops(3 * x.size()), target,
                         read(entries), read(x), read(w), WeightedTerm<T>{});
  }

  std::optional<Vector<T>> diagonal(Context& ctx) override { return entries.clone(ctx); }

  bool is_hermitian([[maybe_unused]] Context& ctx) override {
    if constexpr (is_complex<T>) {
      return sum(ctx, {entries.layout(), "diagonal: symmetry"}, read(entries), IsNotReal<T>{}) == 0;
    } else {
      return true;
    }
  }

  std::uint64_t version() const override { return detail::version_of(detail::storage_of(entries)); }

  Vector<T> entries;
};

template <class T>
Vector<T>& entries_of(const Diagonal<T>& diagonal) {
  auto* map = dynamic_cast<DiagonalMap<T>*>(&detail::map_of(diagonal));
  if (map == nullptr) throw UsageError("another kind of operator was assigned to a Diagonal");
  return map->entries;
}

}  // namespace

template <Number T>
Diagonal<T>::Diagonal(Vector<T> entries)
    : Operator<T>(std::shared_ptr<detail::LinearMap<T>>(new DiagonalMap<T>(std::move(entries)))) {}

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
