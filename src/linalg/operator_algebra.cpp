#include <ferrule/linalg/operator_algebra.hpp>

#include "linalg/linear_map.hpp"
#include "linalg/number_types.hpp"

namespace ferrule {
namespace {

using detail::LinearMap;
using detail::make_operator;
using detail::map_of;

template <Number T>
class Identity final : public LinearMap<T> {
 public:
  explicit Identity(const Layout& layout) : LinearMap<T>(layout, layout) {}

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override { copy(ctx, x, y); }
  void apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) override { copy(ctx, x, y); }

  std::optional<Vector<T>> diagonal(Context& ctx) override {
    Vector<T> ones(this->row_layout());
    fill(ctx, ones, 1);
    return ones;
  }
  OperatorTraits declared_traits() const override {
    return {.hermitian = true, .recordable = true};
  }
};

template <Number T>
class Adjoint final : public LinearMap<T> {
 public:
  explicit Adjoint(const Operator<T>& a) : LinearMap<T>(a.column_layout(), a.row_layout()), a_(a) {}

  const Operator<T>& original() const { return a_; }

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    map_of(a_).apply_adjoint(ctx, x, y);
  }
  void apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    map_of(a_).apply(ctx, x, y);
  }
  std::optional<Operator<T>> widened(Context& ctx, int width) override {
    const std::optional<Operator<T>> wide = map_of(a_).widened(ctx, width);
    return wide ? std::optional(adjoint(*wide)) : std::nullopt;
  }

  std::optional<Vector<T>> diagonal(Context& ctx) override {
    std::optional<Vector<T>> entries = map_of(a_).diagonal(ctx);
    if (entries) detail::conjugate(ctx, *entries, *entries);
    return entries;
  }
  OperatorTraits declared_traits() const override { return map_of(a_).declared_traits(); }
  bool is_hermitian(Context& ctx) override { return map_of(a_).is_hermitian(ctx); }
  std::uint64_t version() const override { return map_of(a_).version(); }

 private:
  Operator<T> a_;
};

template <class T>
bool is_adjoint_of(const Operator<T>& a, const Operator<T>& b) {
  const auto* view = dynamic_cast<const Adjoint<T>*>(&map_of(a));
  return view != nullptr && &map_of(view->original()) == &map_of(b);
}

// Whether B = Aᴴ, as far as their making shows. `is_hermitian` is asked about a lone operator.
template <class T, class Ask>
bool mirror_each_other(const Operator<T>& a, const Operator<T>& b, const Ask& is_hermitian) {
  if (&map_of(a) == &map_of(b)) return is_hermitian(map_of(a));
  return map_of(a).declared_traits().linear && (is_adjoint_of(a, b) || is_adjoint_of(b, a));
}

// An operator made of several. Whether it is Hermitian follows from them by one rule, whether they
// are asked what they declare or what their entries show.
template <Number T>
class Composite : public LinearMap<T> {
 public:
  Composite(const Layout& rows, const Layout& cols, std::vector<Operator<T>> parts)
      : LinearMap<T>(rows, cols), parts_(std::move(parts)) {}

  const std::vector<Operator<T>>& parts() const { return parts_; }

  OperatorTraits declared_traits() const final {
    OperatorTraits traits = map_of(parts_.front()).declared_traits();
    for (const Operator<T>& part : parts_)
      traits = detail::joint_traits(traits, map_of(part).declared_traits());
    traits.hermitian =
        is_hermitian_if([](LinearMap<T>& a) { return a.declared_traits().hermitian; });
    return traits;
  }

  bool is_hermitian(Context& ctx) final {
    return is_hermitian_if([&](LinearMap<T>& a) { return a.is_hermitian(ctx); });
  }

  std::uint64_t version() const final {
    std::uint64_t total = 0;
    for (const Operator<T>& part : parts_) total += map_of(part).version();
    return total;
  }

 protected:
  using Ask = std::function<bool(LinearMap<T>&)>;

 private:
  virtual bool is_hermitian_if(const Ask& is_hermitian) const = 0;

  std::vector<Operator<T>> parts_;
};

template <Number T>
class Multiple final : public Composite<T> {
 public:
  Multiple(T factor, const Operator<T>& a)
      : Composite<T>(a.row_layout(), a.column_layout(), {a}), factor_(factor) {}

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    a().apply(ctx, x, y);
    scale(ctx, factor_, y);
  }
  void apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    a().apply_adjoint(ctx, x, y);
    scale(ctx, conj(factor_), y);
  }

  std::optional<Vector<T>> diagonal(Context& ctx) override {
    std::optional<Vector<T>> entries = a().diagonal(ctx);
    if (entries) scale(ctx, factor_, *entries);
    return entries;
  }

 private:
  LinearMap<T>& a() const { return map_of(this->parts().front()); }
  bool is_hermitian_if(const typename Composite<T>::Ask& is_hermitian) const override {
    return imag(factor_) == 0 && is_hermitian(a());
  }

  T factor_;
};

// A + factor·B
template <Number T>
class Sum final : public Composite<T> {
 public:
  Sum(const Operator<T>& a, T factor, const Operator<T>& b)
      : Composite<T>(a.row_layout(), a.column_layout(), {a, b}),
        factor_(factor),
        is_shift_(dynamic_cast<Identity<T>*>(&map_of(b)) != nullptr),
        term_(a.row_layout()),
        adjoint_term_(a.column_layout()) {
    detail::require_layout("a sum of operators", a.row_layout(), b.row_layout());
    detail::require_layout("a sum of operators", a.column_layout(), b.column_layout());
  }

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    part(0).apply(ctx, x, y);
    if (!is_shift_) part(1).apply(ctx, x, term_);
    axpy(ctx, factor_, is_shift_ ? x : term_, y);
  }
  void apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    part(0).apply_adjoint(ctx, x, y);
    if (!is_shift_) part(1).apply_adjoint(ctx, x, adjoint_term_);
    axpy(ctx, conj(factor_), is_shift_ ? x : adjoint_term_, y);
  }

  std::optional<Vector<T>> diagonal(Context& ctx) override {
    std::optional<Vector<T>> entries = part(0).diagonal(ctx);
    const std::optional<Vector<T>> others = entries ? part(1).diagonal(ctx) : std::nullopt;
    if (!others) return std::nullopt;
    axpy(ctx, factor_, *others, *entries);
    return entries;
  }

 private:
  LinearMap<T>& part(int k) const { return map_of(this->parts()[k]); }
  bool is_hermitian_if(const typename Composite<T>::Ask& is_hermitian) const override {
    if (factor_ == T{1} && mirror_each_other(this->parts()[0], this->parts()[1], is_hermitian))
      return true;
    return imag(factor_) == 0 && is_hermitian(part(0)) && is_hermitian(part(1));
  }

  T factor_;
  bool is_shift_;
  // A vector takes no memory until it is used.
  Vector<T> term_;
  Vector<T> adjoint_term_;
};

// Of two or more factors, none of which is a product.
template <Number T>
class Product final : public Composite<T> {
 public:
  explicit Product(const std::vector<Operator<T>>& factors)
      : Composite<T>(factors.front().row_layout(), factors.back().column_layout(), factors) {
    for (std::size_t k = 1; k < factors.size(); ++k) {
      detail::require_layout("a product of operators", factors[k - 1].column_layout(),
                             factors[k].row_layout());
      between_.emplace_back(factors[k].row_layout());
    }
  }

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    const Index last = std::ssize(between_);
    for (Index k = last; k >= 0; --k) {
      map_of(this->parts()[k])
          .apply(ctx, k == last ? x : between_[k], k == 0 ? y : between_[k - 1]);
    }
  }
  void apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    const Index last = std::ssize(between_);
    for (Index k = 0; k <= last; ++k) {
      map_of(this->parts()[k])
          .apply_adjoint(ctx, k == 0 ? x : between_[k - 1], k == last ? y : between_[k]);
    }
  }

  // Known if every factor but one is pointwise.
  std::optional<Vector<T>> diagonal(Context& ctx) override {
    int others = 0;
    for (const Operator<T>& factor : this->parts()) {
      if (factor.row_layout() != factor.column_layout()) return std::nullopt;
      others += map_of(factor).pointwise_weights(ctx) ? 0 : 1;
    }
    if (others > 1) return std::nullopt;
    std::optional<Vector<T>> total;
    for (const Operator<T>& factor : this->parts()) {
      std::optional<Vector<T>> entries = map_of(factor).diagonal(ctx);
      if (!entries) return std::nullopt;
      if (total) pointwise_multiply(ctx, *total, *entries, *entries);
      total = std::move(entries);
    }
    return total;
  }

 private:
  bool is_hermitian_if(const typename Composite<T>::Ask& is_hermitian) const override {
    const std::vector<Operator<T>>& factors = this->parts();
    for (std::size_t k = 0; 2 * k < factors.size(); ++k) {
      if (!mirror_each_other(factors[k], factors[factors.size() - 1 - k], is_hermitian))
        return false;
    }
    return true;
  }

  std::vector<Vector<T>> between_;  // factor k and the next
};

template <class T>
void append_factors(const Operator<T>& a, std::vector<Operator<T>>& factors) {
  if (const auto* product = dynamic_cast<const Product<T>*>(&map_of(a))) {
    factors.insert(factors.end(), product->parts().begin(), product->parts().end());
  } else {
    factors.push_back(a);
  }
}

}  // namespace

template <class T>
Operator<T> operator+(const Operator<T>& a, const Operator<T>& b) {
  return make_operator<Sum<T>>(a, T{1}, b);
}

template <class T>
Operator<T> operator-(const Operator<T>& a, const Operator<T>& b) {
  return make_operator<Sum<T>>(a, T{-1}, b);
}

template <class T>
Operator<T> operator*(const Operator<T>& a, const Operator<T>& b) {
  std::vector<Operator<T>> factors;
  append_factors(a, factors);
  append_factors(b, factors);
  return make_operator<Product<T>>(factors);
}

template <class T>
Operator<T> operator*(detail::Given<T> factor, const Operator<T>& a) {
  return make_operator<Multiple<T>>(factor, a);
}

template <class T>
Operator<T> shifted(const Operator<T>& a, detail::Given<T> shift) {
  detail::require_square("shifted", a);
  return make_operator<Sum<T>>(a, shift, identity<T>(a.row_layout()));
}

template <class T>
Operator<T> adjoint(const Operator<T>& a) {
  if (const auto* view = dynamic_cast<const Adjoint<T>*>(&map_of(a))) return view->original();
  // Factor by factor, so that a product which holds this one can see that it mirrors itself.
  std::vector<Operator<T>> factors;
  append_factors(a, factors);
  if (factors.size() == 1) return make_operator<Adjoint<T>>(a);
  std::vector<Operator<T>> reversed;
  for (auto factor = factors.rbegin(); factor != factors.rend(); ++factor)
    append_factors(adjoint(*factor), reversed);
  return make_operator<Product<T>>(reversed);
}

template <class T>
Operator<T> identity(const Layout& layout) {
  return make_operator<Identity<T>>(layout);
}

#define INSTANTIATE(T)                                                    \
  template Operator<T> operator+(const Operator<T>&, const Operator<T>&); \
  template Operator<T> operator-(const Operator<T>&, const Operator<T>&); \
  template Operator<T> operator*(const Operator<T>&, const Operator<T>&); \
  template Operator<T> operator* <T>(T, const Operator<T>&);              \
  template Operator<T> shifted(const Operator<T>&, T);                    \
  template Operator<T> adjoint(const Operator<T>&);                       \
  template Operator<T> identity(const Layout&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
