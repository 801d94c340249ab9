#pragma once

// What a preconditioner's file supplies: an options struct, a function that describes it, a
// `Builder`, and `NAME_kind()`, which hands the three to `make_kind`. One line in kinds.cpp then
// makes it known to the solver, the option table, the command and Python.

#include <ferrule/precond/preconditioner.hpp>
#include <tuple>

#include "linalg/linear_map.hpp"
#include "precond/hints.hpp"
#include "precond/option_list.hpp"

namespace ferrule::detail {

// It is made from its options and the hints, and dropped if it throws.
template <Number T>
class Builder {
 public:
  virtual ~Builder() = default;

  // Returns the approximation of A⁻¹. A later call has the same pattern, and may spoil what an
  // earlier one returned.
  virtual Operator<T> build(Context& ctx, const Operator<T>& a, PreconditionerReport& report) = 0;
  // Whether the result goes on applying A. It then gets a copy, where A may change without it.
  virtual bool applies_operator() const { return false; }
};

struct PreconditionerKind {
  template <Number T>
  using MakeBuilder = std::unique_ptr<Builder<T>> (*)(const OptionList&, const Hints<T>&);

  const char* name;
  // A list that owns a copy of the options struct, or for null, of its defaults. Empty for a name
  // with no builder.
  std::function<OptionList(const void* options)> list_options{};
  std::tuple<MakeBuilder<float>, MakeBuilder<double>, MakeBuilder<Complex<float>>,
             MakeBuilder<Complex<double>>>
      makers{};

  // Its defaults, with those of the settings that are its own.
  OptionList options_from(const OptionMap& settings) const;

  template <Number T>
  std::unique_ptr<Builder<T>> make_builder(const OptionList& options, const Hints<T>& hints) const {
    return std::get<MakeBuilder<T>>(makers)(options, hints);
  }
};

template <class Made, class Options, class T>
std::unique_ptr<Builder<T>> construct_builder(const OptionList& options, const Hints<T>& hints) {
  return std::make_unique<Made>(*static_cast<const Options*>(options.owned()), hints);
}

template <template <class> class Made, class Options>
PreconditionerKind make_kind(const char* name, void (*describe)(OptionList&, Options&)) {
  const auto list_options = [=](const void* given) {
    const auto options = std::make_shared<Options>();
    if (given != nullptr) *options = *static_cast<const Options*>(given);
    OptionList list(options);
    list.nest(name, [&] { describe(list, *options); });
    return list;
  };
  return {name,
          list_options,
          {construct_builder<Made<float>, Options, float>,
           construct_builder<Made<double>, Options, double>,
           construct_builder<Made<Complex<float>>, Options, Complex<float>>,
           construct_builder<Made<Complex<double>>, Options, Complex<double>>}};
}

// In the order of `Precond`'s values.
const std::vector<PreconditionerKind>& preconditioner_kinds();

// The body of a factory.
template <class T>
Preconditioner<T> set_up_preconditioner(Context& ctx, const Operator<T>& a,
                                        const PreconditionerKind& kind, const OptionList& options,
                                        Given<Hints<T>> hints = {});
template <class T>
Preconditioner<T> set_up_with_hints(Context& ctx, const Operator<T>& a,
                                    const PreconditionerKind& kind, const void* options,
                                    Given<SystemHints<T>> given) {
  Hints<T> hints;
  hints.set(a.row_layout(), std::move(given));
  return set_up_preconditioner(ctx, a, kind, kind.list_options(options), std::move(hints));
}

// Null unless the operator is a `Preconditioner`.
template <class T>
const PreconditionerReport* report_of(const Operator<T>& m);

template <class T>
SparseMap<T>& require_sparse(const char* name, const Operator<T>& a) {
  if (SparseMap<T>* matrix = map_of(a).as_sparse()) return *matrix;
  throw UsageError(name + std::string(" needs a sparse matrix"));
}

}  // namespace ferrule::detail
