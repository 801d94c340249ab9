#include "precond/schur/block_triangle.hpp"

#include "linalg/linear_map.hpp"
#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

template <Number T>
struct Stage {
  Operator<T> take;
  Operator<T> inverse;
  Vector<T> r;
  Vector<T> z;

  explicit Stage(const DiagonalBlock<T>& block)
      : take(restriction<T>(block.rows)),
        inverse(block.inverse),
        r(block.rows.layout()),
        z(block.rows.layout()) {}
};

template <Number T>
class BlockTriangle final : public LinearMap<T> {
 public:
  BlockTriangle(const Layout& layout, const DiagonalBlock<T>& first, const DiagonalBlock<T>& second,
                const std::optional<Operator<T>>& coupling)
      : LinearMap<T>(layout, layout),
        first_(first),
        second_(second),
        coupling_(coupling),
        other_part_(layout) {}

  void apply(Context& ctx, const Vector<T>& r, Vector<T>& z) override {
    substitute(ctx, &LinearMap<T>::apply, second_, first_, r, z);
  }
  void apply_adjoint(Context& ctx, const Vector<T>& r, Vector<T>& z) override {
    substitute(ctx, &LinearMap<T>::apply_adjoint, first_, second_, r, z);
  }

  OperatorTraits declared_traits() const override {
    const OperatorTraits own{.hermitian = !coupling_,
                             .recordable = !is_distributed(this->row_layout())};
    return joint_traits(own, joint_traits(map_of(first_.inverse).declared_traits(),
                                          map_of(second_.inverse).declared_traits()));
  }
  bool is_hermitian(Context& ctx) override {
    return !coupling_ && map_of(first_.inverse).is_hermitian(ctx) &&
           map_of(second_.inverse).is_hermitian(ctx);
  }

 private:
  using Apply = void (LinearMap<T>::*)(Context&, const Vector<T>&, Vector<T>&);

  void substitute(Context& ctx, Apply how, Stage<T>& early, Stage<T>& late, const Vector<T>& r,
                  Vector<T>& z) {
    map_of(early.take).apply(ctx, r, early.r);
    (map_of(early.inverse).*how)(ctx, early.r, early.z);
    map_of(late.take).apply(ctx, r, late.r);
    if (coupling_) {
      (map_of(*coupling_).*how)(ctx, early.z, late.z);
      axpy(ctx, -1, late.z, late.r);
    }
    (map_of(late.inverse).*how)(ctx, late.r, late.z);
    map_of(early.take).apply_adjoint(ctx, early.z, z);
    map_of(late.take).apply_adjoint(ctx, late.z, other_part_);
    axpy(ctx, 1, other_part_, z);
  }

  Stage<T> first_;
  Stage<T> second_;
  std::optional<Operator<T>> coupling_;
  Vector<T> other_part_;
};

}  // namespace

template <class T>
Operator<T> invert_block_triangle(const DiagonalBlock<T>& first, const DiagonalBlock<T>& second,
                                  const std::optional<Operator<T>>& coupling) {
  return make_operator<BlockTriangle<T>>(restriction<T>(first.rows).column_layout(), first, second,
                                         coupling);
}

#define INSTANTIATE(T)                                                                         \
  template Operator<T> invert_block_triangle(const DiagonalBlock<T>&, const DiagonalBlock<T>&, \
                                             const std::optional<Operator<T>>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
