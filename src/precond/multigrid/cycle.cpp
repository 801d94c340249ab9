#include "precond/multigrid/cycle.hpp"

#include "linalg/number_types.hpp"

namespace ferrule::detail {

template <Number T>
Cycle<T>::Cycle(const Layout& layout, std::vector<CycleLevel<T>> levels, bool is_hermitian)
    : LinearMap<T>(layout, layout), levels_(std::move(levels)), is_hermitian_(is_hermitian) {
  for (const CycleLevel<T>& level : levels_) {
    if (!level.restrictor) break;
    const Layout& coarse = level.restrictor->row_layout();
    work_.push_back(
        {Vector<T>(coarse), Vector<T>(coarse), Vector<T>(level.restrictor->column_layout())});
  }
}

template <Number T>
void Cycle<T>::run(Context& ctx, const Vector<T>& r, Vector<T>& z, bool is_adjoint) {
  ProductChain<T> chain(ctx);
  visit(ctx, chain, 0, r, z, is_adjoint);
  chain.flush();
}

// One smoother serves before and after. So the adjoint is the same cycle on the adjoint of each
// level, in which the transfers change places.
template <Number T>
void Cycle<T>::visit(Context& ctx, ProductChain<T>& chain, std::size_t depth, const Vector<T>& r,
                     Vector<T>& z, bool is_adjoint) {
  const CycleLevel<T>& level = levels_[depth];
  if (level.inverse) {
    LinearMap<T>& inverse = map_of(*level.inverse);
    return is_adjoint ? inverse.apply_adjoint(chain.flush(), r, z) : chain.apply(inverse, r, z);
  }
  Chebyshev<T>& smoother = is_adjoint ? level.smoother->for_adjoint(ctx) : *level.smoother;
  smoother.start(chain, r, z);
  if (level.restrictor && level.prolongator) {
    auto& [coarse_r, coarse_z, correction] = work_[depth];
    LinearMap<T>& restrictor = map_of(*level.restrictor);
    LinearMap<T>& prolongator = map_of(*level.prolongator);
    const Vector<T>& residual = smoother.residual(chain, r, z);
    if (is_adjoint && !level.is_galerkin) {
      prolongator.apply_adjoint(chain.flush(), residual, coarse_r);
      visit(ctx, chain, depth + 1, coarse_r, coarse_z, is_adjoint);
      restrictor.apply_adjoint(chain.flush(), coarse_z, correction);
      axpy(ctx, 1, correction, z);
    } else {
      chain.apply(restrictor, residual, coarse_r);
      visit(ctx, chain, depth + 1, coarse_r, coarse_z, is_adjoint);
      chain.update(prolongator, coarse_z, z, {.kind = UpdateKind::add}, correction);
    }
  }
  smoother.improve(chain, r, z);
}

template <Number T>
std::optional<Operator<T>> Cycle<T>::widened(Context& ctx, int width) {
  if (is_distributed(this->row_layout())) return std::nullopt;
  bool has_all = true;
  const auto widen = [&](const std::optional<Operator<T>>& part) {
    std::optional<Operator<T>> wide = part ? map_of(*part).widened(ctx, width) : std::nullopt;
    has_all = has_all && wide.has_value() == part.has_value();
    return wide;
  };
  std::vector<CycleLevel<T>> wide;
  for (const CycleLevel<T>& level : levels_) {
    wide.push_back({widen(level.inverse),
                    level.smoother ? level.smoother->for_width(ctx, width) : nullptr,
                    widen(level.restrictor), widen(level.prolongator), level.is_galerkin});
    if (!has_all) return std::nullopt;
  }
  return make_operator<Cycle>(Layout(this->rows() * width), std::move(wide), is_hermitian_);
}

#define INSTANTIATE(T) template class Cycle<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
