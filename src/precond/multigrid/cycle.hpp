#pragma once

#include "precond/chebyshev.hpp"

namespace ferrule::detail {

// What a V-cycle applies on one level.
template <Number T>
struct CycleLevel {
  std::optional<Operator<T>> inverse{};  // which makes the rest needless
  std::shared_ptr<Chebyshev<T>> smoother{};
  // None on the last level:
  std::optional<Operator<T>> restrictor{};
  std::optional<Operator<T>> prolongator{};
  bool is_galerkin = true;  // each is the other's adjoint
};

// One V-cycle from zero, with the finest level first.
template <Number T>
class Cycle final : public LinearMap<T> {
 public:
  Cycle(const Layout& layout, std::vector<CycleLevel<T>> levels, bool is_hermitian);

  void apply(Context& ctx, const Vector<T>& r, Vector<T>& z) override { run(ctx, r, z, false); }
  void apply_adjoint(Context& ctx, const Vector<T>& r, Vector<T>& z) override {
    run(ctx, r, z, !is_hermitian_);
  }
  std::optional<Operator<T>> widened(Context& ctx, int width) override;

  OperatorTraits declared_traits() const override {
    return {.hermitian = is_hermitian_, .recordable = !is_distributed(this->row_layout())};
  }

 private:
  struct Work {
    Vector<T> coarse_r;
    Vector<T> coarse_z;
    Vector<T> correction;  // takes no memory where the prolongator fuses its update
  };

  void run(Context& ctx, const Vector<T>& r, Vector<T>& z, bool is_adjoint);
  void visit(Context& ctx, ProductChain<T>& chain, std::size_t depth, const Vector<T>& r,
             Vector<T>& z, bool is_adjoint);

  std::vector<CycleLevel<T>> levels_;
  std::vector<Work> work_;
  bool is_hermitian_;
};

}  // namespace ferrule::detail
