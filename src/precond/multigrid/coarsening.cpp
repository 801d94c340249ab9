#include "precond/multigrid/coarsening.hpp"

#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

// For each entry of the finest matrix, a mesh's products take up to a third of this. A graph with
// hubs or short cuts takes more, and its coarse matrices fill up.
constexpr Index usual_terms_per_entry = 30;
// Some milliseconds' worth.
constexpr Index negligible_terms = 10'000'000;
constexpr Index negligible_entries = 1'000'000;
// For each entry of the level's own matrix.
constexpr Index most_terms_per_entry = 300;

}  // namespace

template <Number T>
Coarsening<T>::Coarsening(std::unique_ptr<Interpolation<T>> interpolation)
    : interpolation_(std::move(interpolation)) {
  forget_patterns();
}

template <Number T>
void Coarsening<T>::forget_patterns() {
  const auto [fine, coarse] = interpolation_->block_of_prolongator();
  ap_ = MatrixProduct(MatrixProduct::Columns::any_order, {fine, fine, coarse});
  rap_ = MatrixProduct(MatrixProduct::Columns::ascending, {coarse, fine, coarse});
  transposition_.reset();
}

template <Number T>
Vector<T> Coarsening<T>::adjoint_values(Context& ctx, const Prolongator<T>& p) {
  if (!transposition_) transposition_ = plan_distributed_transpose(ctx, *p.pattern);
  Vector<T> values(transposition_->pattern->nnz());
  gather_values(ctx, *transposition_, p.values, values, true);
  return values;
}

template <Number T>
std::optional<Transfer<T>> Coarsening<T>::make_transfer(Context& ctx, const Level<T>& level,
                                                        Index finest_entries) {
  const Index most_terms = most_terms_per_entry * global_nnz(*level.a.pattern());
  const Index usual_terms = negligible_terms + usual_terms_per_entry * finest_entries;
  // Once it has to thin out, it goes on until the level is like a mesh's.
  for (Index limit = usual_terms; interpolation_->can_thin_out(); limit = usual_terms / 3) {
    std::optional<Transfer<T>> transfer = make_within(ctx, level, smaller(limit, most_terms));
    if (transfer && global_nnz(*rap_.pattern()) <= negligible_entries + 2 * finest_entries)
      return transfer;
    interpolation_->thin_out(ctx, level);
    forget_patterns();
  }
  return make_within(ctx, level, most_terms);
}

template <Number T>
std::optional<Transfer<T>> Coarsening<T>::make_within(Context& ctx, const Level<T>& level,
                                                      Index most_terms) {
  const Pattern& fine = *level.a.pattern();
  const auto is_affordable = [&](const Pattern& left, const Pattern& right) {
    return rap_.pattern() || count_terms(ctx, left, right) <= most_terms;
  };
  Prolongator<T> p = interpolation_->prolongator(ctx, level);
  if (!is_affordable(fine, *p.pattern)) return std::nullopt;
  Transfer<T> transfer;
  Vector<T> r;
  {
    const std::optional<Prolongator<T>> own = interpolation_->adjoint_prolongator(ctx, level);
    transfer.is_galerkin = !own;
    r = adjoint_values(ctx, own ? *own : p);
  }
  {
    const Pattern& r_pattern = *transposition_->pattern;
    const Vector<T> ap = ap_.multiply<T>(ctx, {fine, level.a.values()}, {*p.pattern, p.values});
    if (!is_affordable(r_pattern, *ap_.pattern())) return std::nullopt;
    Vector<T> rap = rap_.multiply<T>(ctx, {r_pattern, r}, {*ap_.pattern(), ap});
    transfer.coarse_matrix = make_sparse_map<T>(rap_.pattern(), std::move(rap));
  }
  transfer.prolongator = make_sparse_map<T>(p.pattern, std::move(p.values));
  transfer.restrictor = make_sparse_map<T>(transposition_->pattern, std::move(r));
  return transfer;
}

#define INSTANTIATE(T) template class Coarsening<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
