#include <fmt/core.h>

#include <cmath>
#include <ferrule/linalg/operator.hpp>

#include "linalg/linear_map.hpp"
#include "linalg/number_types.hpp"

namespace ferrule {
namespace {

using detail::DotTarget;
using detail::Given;

template <Number T>
class FunctionMap final : public detail::LinearMap<T> {
 public:
  FunctionMap(const Layout& rows, const Layout& cols, typename Operator<T>::Function function,
              const OperatorOptions& options, std::optional<Vector<T>> diagonal)
      : detail::LinearMap<T>(rows, cols),
        function_(std::move(function)),
        options_(options),
        diagonal_(std::move(diagonal)) {
    if (this->rows() < 0 || this->cols() < 0)
      throw UsageError("an operator cannot have a negative size");
    if (!function_) throw UsageError("an operator needs a function");
  }

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    if (options_.recordable) {
      function_(ctx, x, y);
    } else if (detail::is_recording(ctx)) {
      throw UsageError("cannot record an operator that was not declared recordable");
    } else if (!detail::gate_is_closed(ctx)) {
      // The function may look at its results on the host, so it runs whole or not at all.
      const detail::Gate ungated(ctx, nullptr);
      function_(ctx, x, y);
    }
    detail::require_size("the result of an operator's function", this->rows(), y.size());
  }

  std::optional<Vector<T>> diagonal(Context& ctx) override {
    if (!diagonal_) return std::nullopt;
    return diagonal_->clone(ctx);
  }
  bool recordable() const override { return options_.recordable; }
  bool is_hermitian(Context& /*ctx*/) override { return options_.hermitian; }

 private:
  typename Operator<T>::Function function_;
  OperatorOptions options_;
  std::optional<Vector<T>> diagonal_;
};

template <class T>
T weighted_dot(Context& ctx, const char* name, const Operator<T>& a, const Vector<T>& x,
               const Vector<T>& y, const DotTarget<T>& target) {
  detail::require_layout(name, a.column_layout(), x.layout());
  detail::require_layout(name, a.row_layout(), y.layout());
  return detail::on_ranks_of(
      a, [&] { return detail::map_of(a).apply_dot(ctx, x, nullptr, y, target); });
}

}  // namespace

template <Number T>
T detail::LinearMap<T>::apply_dot(Context& ctx, const Vector<T>& x, Vector<T>* y,
                                  const Vector<T>& w, const DotTarget<T>& target) {
  Vector<T> temporary = [&] {
    const SetUpScope set_up(ctx);
    return y != nullptr ? Vector<T>() : Vector<T>(row_layout());
  }();
  Vector<T>& product = y != nullptr ? *y : temporary;
  apply(ctx, x, product);
  return dot_to_target(ctx, dot_range(product), product, w, target);
}

template <Number T>
Operator<T>::Operator(const Layout& rows, const Layout& cols, Function apply,
                      const OperatorOptions& options)
    : map_(std::make_shared<FunctionMap<T>>(rows, cols, std::move(apply), options, std::nullopt)) {}

template <Number T>
Operator<T>::Operator(Vector<T> diagonal, Function apply, const OperatorOptions& options) {
  const Layout layout = diagonal.layout();
  map_ = std::make_shared<FunctionMap<T>>(layout, layout, std::move(apply), options,
                                          std::move(diagonal));
}

template <Number T>
detail::LinearMap<T>& Operator<T>::map() const {
  if (!map_) throw UsageError("an operator was used after it had been moved from");
  return *map_;
}

template <Number T>
const Layout& Operator<T>::row_layout() const {
  return map().row_layout();
}

template <Number T>
const Layout& Operator<T>::column_layout() const {
  return map().column_layout();
}

template <Number T>
void Operator<T>::apply(Context& ctx, const Vector<T>& x, Vector<T>& y) const {
  detail::on_ranks_of(*this, [&] {
    detail::require_layout("apply", column_layout(), x.layout());
    detail::require_layout("apply", row_layout(), y.layout());
    detail::require_distinct("apply", {detail::storage_of(x), detail::storage_of(y)});
    map().apply(ctx, x, y);
  });
}

template <Number T>
std::optional<Vector<T>> Operator<T>::diagonal(Context& ctx) const {
  return detail::on_ranks_of(*this, [&] { return map().diagonal(ctx); });
}

template <class T>
T adot(Context& ctx, const Given<Operator<T>>& a, const Vector<T>& x, const Vector<T>& y) {
  return weighted_dot(ctx, "adot", a, x, y, {});
}

template <class T>
void adot(Context& ctx, const Given<Operator<T>>& a, const Vector<T>& x, const Vector<T>& y,
          Scalar<T>& result) {
  weighted_dot(ctx, "adot", a, x, y, {.value = &result});
}

template <class T>
Real<T> anorm_squared(Context& ctx, const Given<Operator<T>>& a, const Vector<T>& x) {
  return real(weighted_dot(ctx, "anorm_squared", a, x, x, {}));
}

template <class T>
void anorm_squared(Context& ctx, const Given<Operator<T>>& a, const Vector<T>& x,
                   Scalar<Real<T>>& result) {
  weighted_dot(ctx, "anorm_squared", a, x, x, {.real_part = &result});
}

template <class T>
Real<T> anorm(Context& ctx, const Given<Operator<T>>& a, const Vector<T>& x) {
  const Real<T> squared = real(weighted_dot(ctx, "anorm", a, x, x, {}));
  if (squared < 0) {
    throw UsageError(fmt::format("anorm: the operator is not positive: x^H A x = {}", squared));
  }
  return std::sqrt(squared);
}

template <class T>
void anorm(Context& ctx, const Given<Operator<T>>& a, const Vector<T>& x, Scalar<Real<T>>& result) {
  weighted_dot(ctx, "anorm", a, x, x, {.real_part = &result, .take_root = true});
}

#define INSTANTIATE(T)                                                                           \
  template class Operator<T>;                                                                    \
  template class detail::LinearMap<T>;                                                           \
  template T adot(Context&, const Operator<T>&, const Vector<T>&, const Vector<T>&);             \
  template void adot(Context&, const Operator<T>&, const Vector<T>&, const Vector<T>&,           \
                     Scalar<T>&);                                                                \
  template Real<T> anorm_squared(Context&, const Operator<T>&, const Vector<T>&);                \
  template void anorm_squared(Context&, const Operator<T>&, const Vector<T>&, Scalar<Real<T>>&); \
  template Real<T> anorm(Context&, const Operator<T>&, const Vector<T>&);                        \
  template void anorm(Context&, const Operator<T>&, const Vector<T>&, Scalar<Real<T>>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
