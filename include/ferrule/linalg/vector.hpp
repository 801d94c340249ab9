#pragma once

#include <concepts>
#include <ferrule/parallel/array.hpp>
#include <ferrule/parallel/layout.hpp>
#include <ferrule/parallel/scalar.hpp>
#include <ferrule/portable/number.hpp>

namespace ferrule {

/// An array of numbers that linear algebra works on. On a layout over several ranks, the array is
/// this rank's part, so `size()` and a kernel's index are local.
template <Number T>
class Vector : public Array<T> {
 public:
  using Array<T>::Array;
  Vector() = default;
  explicit Vector(Array<T>&& elements) : Array<T>(std::move(elements)) {}

  /// Reads as zeros.
  explicit Vector(const Layout& layout) : Array<T>(layout.local_size()), layout_(layout) {}
  /// Takes over this rank's elements.
  Vector(const Layout& layout, Array<T>&& elements)
      : Array<T>(std::move(elements)), layout_(layout) {
    detail::require_local_size("Vector", layout, this->size());
  }
  Vector(const Layout& layout, std::vector<T> values)
      : Vector(layout, Array<T>(std::move(values))) {}

  /// Which part of the whole vector each rank has.
  Layout layout() const {
    if (!detail::is_distributed(layout_)) return Layout(this->size());
    detail::require_local_size("a vector that was resized", layout_, this->size());
    return layout_;
  }

  /// See `Array::wrap`.
  static Vector wrap(T* data, Index size) { return Vector(Array<T>::wrap(data, size)); }
  static Vector wrap(Context& ctx, T* data, Index size) {
    return Vector(Array<T>::wrap(ctx, data, size));
  }

  /// A copy, made on the context's device.
  Vector clone(Context& ctx) const {
    Array<T> elements;
    detail::on_ranks_of(layout_, [&] { elements = Array<T>::clone(ctx); });
    return {layout(), std::move(elements)};
  }

 private:
  Layout layout_;
};

namespace detail {
// Keeps a factor such as `2` from deciding the number type.
template <class T>
using Given = std::type_identity_t<T>;
}  // namespace detail

// Each operation is one pass and one launch. An output may also be an input. The vectors have one
// layout, on which the call is collective.

/// x = value
template <class T>
void fill(Context& ctx, Vector<T>& x, detail::Given<T> value);

/// y = x
template <class T>
void copy(Context& ctx, const Vector<T>& x, Vector<T>& y);

/// x = a·x
template <class T>
void scale(Context& ctx, detail::Given<T> a, Vector<T>& x);

/// x = x + a, for each element
template <class T>
void shift(Context& ctx, detail::Given<T> a, Vector<T>& x);

/// y = a·x + y
template <class T>
void axpy(Context& ctx, detail::Given<T> a, const Vector<T>& x, Vector<T>& y);

/// y = x + a·y
template <class T>
void aypx(Context& ctx, detail::Given<T> a, const Vector<T>& x, Vector<T>& y);

namespace detail {
// y = a·x + y, or with `scales_y`, y = x + a·y
template <class T>
void add_scaled(Context& ctx, const Scalar<T>& a, const Vector<T>& x, Vector<T>& y, bool scales_y);
}  // namespace detail

/// The same two with a factor that stays on the device, such as the result of a `dot`.
template <class T, std::same_as<Scalar<T>> Factor>
void axpy(Context& ctx, const Factor& a, const Vector<T>& x, Vector<T>& y) {
  detail::add_scaled(ctx, a, x, y, false);
}
template <class T, std::same_as<Scalar<T>> Factor>
void aypx(Context& ctx, const Factor& a, const Vector<T>& x, Vector<T>& y) {
  detail::add_scaled(ctx, a, x, y, true);
}

/// y = a·x + b·y
template <class T>
void axpby(Context& ctx, detail::Given<T> a, const Vector<T>& x, detail::Given<T> b, Vector<T>& y);

/// w = a·x + b·y
template <class T>
void waxpby(Context& ctx, detail::Given<T> a, const Vector<T>& x, detail::Given<T> b,
            const Vector<T>& y, Vector<T>& w);

/// wᵢ = xᵢ·yᵢ
template <class T>
void pointwise_multiply(Context& ctx, const Vector<T>& x, const Vector<T>& y, Vector<T>& w);

/// wᵢ = xᵢ / yᵢ
template <class T>
void pointwise_divide(Context& ctx, const Vector<T>& x, const Vector<T>& y, Vector<T>& w);

// Each reduction has two forms. The first waits and returns the value. The second leaves it in a
// scalar on the device.

/// Σ conj(yᵢ)·xᵢ
template <class T>
T dot(Context& ctx, const Vector<T>& x, const Vector<T>& y);
template <class T>
void dot(Context& ctx, const Vector<T>& x, const Vector<T>& y, Scalar<T>& result);

/// `dot(x, y)` for each y, with the same bits. Up to eight share one pass over x.
template <class T>
std::vector<T> dots(Context& ctx, const Vector<T>& x, const std::vector<const Vector<T>*>& ys);
template <class T>
void dots(Context& ctx, const Vector<T>& x, const std::vector<const Vector<T>*>& ys,
          Array<T>& results);

/// Σ |xᵢ|
template <class T>
Real<T> norm1(Context& ctx, const Vector<T>& x);
template <class T>
void norm1(Context& ctx, const Vector<T>& x, Scalar<Real<T>>& result);

/// √(Σ |xᵢ|²). It overflows or underflows only if the result does.
template <class T>
Real<T> norm2(Context& ctx, const Vector<T>& x);
template <class T>
void norm2(Context& ctx, const Vector<T>& x, Scalar<Real<T>>& result);

/// The largest |xᵢ|, or zero if there is none.
template <class T>
Real<T> norm_max(Context& ctx, const Vector<T>& x);
template <class T>
void norm_max(Context& ctx, const Vector<T>& x, Scalar<Real<T>>& result);

}  // namespace ferrule
