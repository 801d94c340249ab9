#include <cmath>
#include <ferrule/linalg/operator.hpp>

#include "linalg/linear_map.hpp"
#include "linalg/number_types.hpp"
#include "linalg/shared_products.hpp"
#include "runtime/format_text.hpp"
#include "runtime/graph_dependency.hpp"

namespace ferrule {
namespace {

using detail::DotTarget;
using detail::Given;

template <Number T>
class FunctionMap final : public detail::LinearMap<T> {
 public:
  using Function = typename Operator<T>::Function;

  FunctionMap(const Layout& rows, const Layout& cols, Function function,
              const OperatorTraits& traits, std::optional<Vector<T>> diagonal)
      : detail::LinearMap<T>(rows, cols),
        function_(std::move(function)),
        traits_(traits),
        diagonal_(std::move(diagonal)) {
    if (this->rows() < 0 || this->cols() < 0)
      throw UsageError("an operator cannot have a negative size");
    if (!function_) throw UsageError("an operator needs a function");
  }

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    call(ctx, function_, x, y, this->rows());
  }

  void apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    if (!adjoint_ && !traits_.hermitian) {
      throw UsageError(
          "an operator's function has no adjoint: declare it hermitian, or call set_adjoint");
    }
    call(ctx, adjoint_ ? adjoint_ : function_, x, y, this->cols());
  }

  std::optional<Vector<T>> diagonal(Context& ctx) override {
    if (!diagonal_) return std::nullopt;
    return diagonal_->clone(ctx);
  }
  OperatorTraits declared_traits() const override { return traits_; }
  std::uint64_t version() const override { return version_; }

  void set_adjoint(Function adjoint) {
    if (!adjoint) throw UsageError("set_adjoint needs a function");
    adjoint_ = std::move(adjoint);
    mark_changed();
  }

  void set_diagonal(Vector<T> diagonal) {
    detail::require_layout("an operator's diagonal", this->row_layout(), diagonal.layout());
    detail::require_layout("an operator's diagonal", this->column_layout(), diagonal.layout());
    diagonal_ = std::move(diagonal);
    mark_changed();
  }

  void mark_changed() {
    ++version_;
    launches_.outdate();
  }

 private:
  void call(Context& ctx, const Function& function, const Vector<T>& x, Vector<T>& y, Index size) {
    if (traits_.recordable) {
      launches_.record(ctx);
      function(ctx, x, y);
    } else if (detail::is_recording(ctx)) {
      throw UsageError("cannot record an operator that was not declared recordable");
    } else if (!detail::gate_is_closed(ctx)) {
      // The function may look at its results on the host, so it runs whole or not at all.
      const detail::Gate ungated(ctx, nullptr);
      function(ctx, x, y);
    }
    detail::require_size("the result of an operator's function", size, y.size());
  }

  Function function_;
  Function adjoint_;
  OperatorTraits traits_;
  std::optional<Vector<T>> diagonal_;
  std::uint64_t version_ = 0;
  detail::GraphDependency launches_;
};

template <class T>
FunctionMap<T>& function_of(const char* operation, const Operator<T>& a) {
  auto* map = dynamic_cast<FunctionMap<T>*>(&detail::map_of(a));
  if (map != nullptr) return *map;
  throw UsageError(
      detail::format_text("{} is for an operator that was made from a function", operation));
}

template <class T>
void require_product(const char* operation, const Layout& from, const Vector<T>& x,
                     const Layout& to, const Vector<T>& y) {
  detail::require_layout(operation, from, x.layout());
  detail::require_layout(operation, to, y.layout());
  detail::require_distinct(operation, {detail::storage_of(x), detail::storage_of(y)});
}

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
Operator<T>::Operator(const Layout& rows, const Layout& cols, Function apply,
                      const OperatorTraits& traits)
    : map_(std::make_shared<FunctionMap<T>>(rows, cols, std::move(apply), traits, std::nullopt)) {}

template <Number T>
Operator<T>::Operator(Vector<T> diagonal, Function apply, const OperatorTraits& traits) {
  const Layout layout = diagonal.layout();
  map_ = std::make_shared<FunctionMap<T>>(layout, layout, std::move(apply), traits,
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
    require_product("apply", column_layout(), x, row_layout(), y);
    map().apply(ctx, x, y);
  });
}

template <Number T>
void Operator<T>::apply_columns(Context& ctx, const MultiVector<T>& x, MultiVector<T>& y) const {
  detail::on_ranks_of(*this, [&] {
    detail::require_size("apply: the columns of y", x.cols(), y.cols());
    for (Index k = 0; k < x.cols(); ++k)
      require_product("apply", column_layout(), x[k], row_layout(), y[k]);
    detail::SharedProducts<T> shared;
    for (Index first = 0; first < x.cols(); first += detail::most_shared_columns) {
      std::vector<const Vector<T>*> from;
      std::vector<Vector<T>*> to;
      for (Index k = first; k < std::min(x.cols(), first + detail::most_shared_columns); ++k) {
        from.push_back(&x[k]);
        to.push_back(&y[k]);
      }
      // A graph cannot record the making of a wide form.
      if (!detail::is_recording(ctx) && shared.try_apply(ctx, map(), from, to)) continue;
      for (std::size_t k = 0; k < from.size(); ++k) map().apply(ctx, *from[k], *to[k]);
    }
  });
}

template <Number T>
void Operator<T>::apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) const {
  detail::on_ranks_of(*this, [&] {
    require_product("apply_adjoint", row_layout(), x, column_layout(), y);
    map().apply_adjoint(ctx, x, y);
  });
}

template <Number T>
OperatorTraits Operator<T>::traits(Context& ctx) const {
  OperatorTraits traits = map().declared_traits();
  traits.hermitian = detail::on_ranks_of(*this, [&] { return map().is_hermitian(ctx); });
  return traits;
}

template <Number T>
void Operator<T>::set_adjoint(Function apply_adjoint) {
  function_of("set_adjoint", *this).set_adjoint(std::move(apply_adjoint));
}

template <Number T>
void Operator<T>::mark_changed() {
  function_of("mark_changed", *this).mark_changed();
}

template <Number T>
void Operator<T>::mark_changed(Vector<T> diagonal) {
  function_of("mark_changed", *this).set_diagonal(std::move(diagonal));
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
    throw UsageError(
        detail::format_text("anorm: the operator is not positive: x^H A x = {}", squared));
  }
  return std::sqrt(squared);
}

template <class T>
void anorm(Context& ctx, const Given<Operator<T>>& a, const Vector<T>& x, Scalar<Real<T>>& result) {
  weighted_dot(ctx, "anorm", a, x, x, {.real_part = &result, .take_root = true});
}

#define INSTANTIATE(T)                                                                           \
  template class Operator<T>;                                                                    \
  template T adot(Context&, const Operator<T>&, const Vector<T>&, const Vector<T>&);             \
  template void adot(Context&, const Operator<T>&, const Vector<T>&, const Vector<T>&,           \
                     Scalar<T>&);                                                                \
  template Real<T> anorm_squared(Context&, const Operator<T>&, const Vector<T>&);                \
  template void anorm_squared(Context&, const Operator<T>&, const Vector<T>&, Scalar<Real<T>>&); \
  template Real<T> anorm(Context&, const Operator<T>&, const Vector<T>&);                        \
  template void anorm(Context&, const Operator<T>&, const Vector<T>&, Scalar<Real<T>>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
