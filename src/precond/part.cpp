#include "precond/part.hpp"

#include <ferrule/krylov/iterate.hpp>

#include "linalg/number_types.hpp"

namespace ferrule::detail {

PreconditionerKind jacobi_kind();
PreconditionerKind amg_kind();
PreconditionerKind ilu_kind();
PreconditionerKind direct_kind();

void describe_part(OptionList& list, PartOptions& options) {
  list.add("precond", options.precond, {"auto", "jacobi", "amg", "ilu", "direct"},
           "What inverts this block.");
  list.add("iterations", options.iterations, 0, 1000,
           "The steps of GMRES around that. Zero applies it once.");
  list.nest("amg", [&] { describe_amg(list, options.amg); });
  list.nest("ilu", [&] { describe_ilu(list, options.ilu); });
}

template <Number T>
Operator<T> Part<T>::build(Context& ctx, const Operator<T>& a, PartKind usual,
                           const Hints<T>& hints) {
  const PartKind wanted = is_automatic() ? usual : options_.precond;
  if (wanted != kind_) {
    using Choice = std::pair<PreconditionerKind, const void*>;
    const auto [kind, options] = wanted == PartKind::amg      ? Choice(amg_kind(), &options_.amg)
                                 : wanted == PartKind::ilu    ? Choice(ilu_kind(), &options_.ilu)
                                 : wanted == PartKind::direct ? Choice(direct_kind(), nullptr)
                                                              : Choice(jacobi_kind(), nullptr);
    builder_ = kind.make_builder(kind.list_options(options), hints);
    kind_ = wanted;
  }
  report_ = {};
  Operator<T> inverse = builder_->build(ctx, a, report_);
  if (options_.iterations == 0) return inverse;
  return iterate(a, inverse, {.iterations = options_.iterations});
}

#define INSTANTIATE(T) template class Part<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
