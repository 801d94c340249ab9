#include "linalg/rank_one.hpp"

#include "linalg/linear_map.hpp"
#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

template <Number T>
class PlusRankOne final : public LinearMap<T> {
 public:
  PlusRankOne(const Operator<T>& a, Vector<T> u, Vector<T> v, bool is_hermitian)
      : LinearMap<T>(a.row_layout(), a.column_layout()),
        a_(a),
        u_(std::move(u)),
        v_(std::move(v)),
        is_hermitian_(is_hermitian) {}

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    map_of(a_).apply(ctx, x, y);
    dot(ctx, x, v_, weight_);
    axpy(ctx, weight_, u_, y);
  }
  void apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    map_of(a_).apply_adjoint(ctx, x, y);
    dot(ctx, x, u_, weight_);
    axpy(ctx, weight_, v_, y);
  }

  OperatorTraits declared_traits() const override {
    return joint_traits(map_of(a_).declared_traits(),
                        {.hermitian = is_hermitian_, .recordable = !is_distributed(u_.layout())});
  }
  bool is_hermitian(Context& ctx) override { return is_hermitian_ && map_of(a_).is_hermitian(ctx); }

 private:
  Operator<T> a_;
  Vector<T> u_;
  Vector<T> v_;
  bool is_hermitian_;
  Scalar<T> weight_;
};

}  // namespace

template <class T>
Operator<T> plus_rank_one(const Operator<T>& a, Vector<T> u, Vector<T> v, bool is_hermitian) {
  return make_operator<PlusRankOne<T>>(a, std::move(u), std::move(v), is_hermitian);
}

#define INSTANTIATE(T) \
  template Operator<T> plus_rank_one(const Operator<T>&, Vector<T>, Vector<T>, bool);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
