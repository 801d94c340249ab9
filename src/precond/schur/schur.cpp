// A saddle point [F E; B C], preconditioned by the triangle [F E; 0 −S].

#include <ferrule/krylov/iterate.hpp>
#include <ferrule/linalg/diagonal.hpp>
#include <ferrule/linalg/operator_algebra.hpp>

#include "linalg/number_types.hpp"
#include "precond/jacobi.hpp"
#include "precond/normal_form.hpp"
#include "precond/schur/block_triangle.hpp"
#include "precond/schur/complement.hpp"
#include "precond/schur/second_block.hpp"

namespace ferrule {
namespace detail {
namespace {

// Whether a few steps with its diagonal solve even a smooth system, as in Darcy flow.
template <class T>
bool is_like_mass_matrix(Context& ctx, const SparseMatrix<T>& f) {
  const Vector<T> smooth = ones<T>(ctx, f.row_layout());
  // Below this, viscosity shows, and would slow a method that applies the diagonal just once.
  const T share =
      adot(ctx, f, smooth, smooth) / adot(ctx, Diagonal<T>(f.diagonal(ctx)), smooth, smooth);
  if (!(real(share) > Real<T>(0.3))) return false;
  const Operator<T> solve =
      iterate<T>(f, Diagonal<T>(jacobi_weights(ctx, "schur", f)), {.iterations = 8});
  Vector<T> residual = times(ctx, f, times(ctx, solve, smooth));
  axpy(ctx, -1, smooth, residual);
  const double left = norm2(ctx, residual);
  return left < 0.01 * norm2(ctx, smooth);
}

template <class T>
class SchurBuilder final : public Builder<T> {
 public:
  SchurBuilder(const SchurOptions& options, const Hints<T>& hints)
      : options_(options), hints_(hints) {}

  Operator<T> build(Context& ctx, const Operator<T>& given, PreconditionerReport& report) override {
    require_sparse("schur", given);
    const NormalForm<T> normal(ctx, given, false);
    const SparseMatrix<T>& a = normal.matrix();
    Split& split = split_of(ctx, a);
    const Blocks<T> blocks{submatrix(ctx, a, split.first, split.first),
                           submatrix(ctx, a, split.first, split.second),
                           submatrix(ctx, a, split.second, split.first),
                           submatrix(ctx, a, split.second, split.second)};

    const bool takes_jacobi = split.primary.is_automatic() && is_like_mass_matrix(ctx, blocks.f);
    const Operator<T> f_inverse = split.primary.build(
        ctx, blocks.f, takes_jacobi ? PartKind::jacobi : PartKind::amg, split.primary_hints);
    report.levels = split.primary.report().levels;
    report.has_stalled = split.primary.report().has_stalled;
    const Operator<T> s_inverse = split.complement.build(ctx, blocks, f_inverse);
    if (options_.block_diagonal) {
      return normal.for_original(invert_block_triangle<T>(
          {split.first, T{sign_of_trace(ctx, blocks.f)} * f_inverse},
          {split.second, T{split.complement.sign()} * s_inverse}, std::nullopt));
    }
    return normal.for_original(
        invert_block_triangle<T>({split.first, f_inverse}, {split.second, -s_inverse}, blocks.e));
  }

 private:
  // What lasts while the same rows are in each block.
  struct Split {
    MarkedRows marked;
    IndexSet first;
    IndexSet second;
    Hints<T> primary_hints;
    Part<T> primary;
    Complement<T> complement;
  };

  Split& split_of(Context& ctx, const SparseMatrix<T>& a) {
    const Layout& rows = a.row_layout();
    MarkedRows marked = find_second_block(ctx, a, hints_);
    if (split_ && are_same_rows(ctx, rows, marked, split_->marked)) return *split_;
    if (marked.count == 0 || marked.count == rows.global_size()) {
      throw UsageError(
          "schur needs two blocks: give at least two fields, or a matrix with zeros or both signs "
          "on its diagonal");
    }
    const IndexSet first = indices_where(ctx, rows, marked.marks, false);
    const IndexSet second = indices_where(ctx, rows, marked.marks, true);
    Hints<T> primary_hints = hints_.restricted(ctx, rows, first);
    // Where multipliers lie among a node's unknowns, the node loses them.
    const int node = hints_.block_size;
    if (node > 1 && rows.global_size() % node == 0 &&
        marked.count % (rows.global_size() / node) == 0)
      primary_hints.block_size -= static_cast<int>(marked.count / (rows.global_size() / node));
    return split_.emplace(Split{std::move(marked), first, second, std::move(primary_hints),
                                Part<T>(options_.primary), Complement<T>(options_, hints_)});
  }

  SchurOptions options_;
  Hints<T> hints_;
  std::optional<Split> split_;
};

void describe(OptionList& list, SchurOptions& options) {
  list.add("approximation", options.approximation, {"auto", "diagonal", "product", "commutator"},
           "What stands for the Schur complement.");
  list.add("block_diagonal", options.block_diagonal,
           "Leave out the coupling, and make both blocks positive. MINRES always does.");
  list.nest("primary", [&] { describe_part(list, options.primary); });
  list.nest("complement", [&] { describe_part(list, options.complement); });
}

}  // namespace

PreconditionerKind schur_kind() { return make_kind<SchurBuilder>("schur", describe); }

}  // namespace detail

template <class T>
Preconditioner<T> schur(Context& ctx, const Operator<T>& a, const SchurOptions& options,
                        detail::Given<SystemHints<T>> hints) {
  return detail::set_up_with_hints(ctx, a, detail::schur_kind(), &options, std::move(hints));
}

#define INSTANTIATE(T)                                                                \
  template Preconditioner<T> schur(Context&, const Operator<T>&, const SchurOptions&, \
                                   SystemHints<T>);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
