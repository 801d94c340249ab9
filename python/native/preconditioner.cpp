#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "native.hpp"

namespace native {
namespace {

template <class T>
using PreconditionerOf = fr::Preconditioner<T>;

struct Preconditioner {
  ForAnyNumber<PreconditionerOf> any;
};

Preconditioner make(const Context& ctx, const Operator& a, const fr::SolveOptions& options,
                    const Hints& hints) {
  return run([&] {
    return with_held(a.any, [&]<class T>(const fr::Operator<T>& typed) {
      return Preconditioner{
          share(fr::make_preconditioner(*ctx.shared, typed, options, take<T>(hints)))};
    });
  });
}

Operator as_operator(const Preconditioner& self) {
  return std::visit(
      []<class T>(const std::shared_ptr<fr::Preconditioner<T>>& m) {
        return Operator{std::shared_ptr<fr::Operator<T>>(m)};
      },
      self.any);
}

void apply(const Preconditioner& self, const Context& ctx, const Vector& x, const Vector& y,
           bool is_adjoint) {
  run([&] {
    with_held(self.any, [&]<class T>(const fr::Preconditioner<T>& m) {
      if (is_adjoint) {
        m.apply_adjoint(*ctx.shared, x.as<T>(), y.as<T>());
      } else {
        m.apply(*ctx.shared, x.as<T>(), y.as<T>());
      }
    });
    ctx.shared->synchronize();
  });
}

void refresh(const Preconditioner& self, const Context& ctx) {
  run([&] { with_held(self.any, [&](auto& m) { m.refresh(*ctx.shared); }); });
}

nb::dict traits(const Preconditioner& self, const Context& ctx) {
  const fr::OperatorTraits found = run(
      [&] { return with_held(self.any, [&](const auto& m) { return m.traits(*ctx.shared); }); });
  nb::dict fields;
  fields["hermitian"] = found.hermitian;
  fields["linear"] = found.linear;
  return fields;
}

nb::dict report(const Preconditioner& self) {
  const fr::PreconditionerReport found =
      with_held(self.any, [](const auto& m) { return m.report(); });
  nb::dict fields;
  fields["name"] = found.name;
  fields["options"] = as_dict(found.options);
  fields["setup_seconds"] = found.setup_seconds;
  fields["levels"] = as_list(found.levels);
  fields["has_stalled"] = found.has_stalled;
  fields["factors"] = as_dict(found.factors);
  fields["incomplete_entries"] = found.incomplete_entries;
  fields["shift"] = found.shift;
  return fields;
}

}  // namespace

nb::object as_dict(const fr::FactorReport& factors) {
  if (factors.kind.empty()) return nb::none();
  nb::dict fields;
  fields["kind"] = factors.kind;
  fields["entries"] = factors.entries;
  fields["flops"] = factors.flops;
  fields["bytes"] = factors.bytes;
  fields["positive_eigenvalues"] = factors.positive_eigenvalues;
  fields["negative_eigenvalues"] = factors.negative_eigenvalues;
  fields["zero_pivots"] = factors.zero_pivots;
  fields["delayed_pivots"] = factors.delayed_pivots;
  fields["unmatched_row"] = factors.unmatched_row;
  fields["condition"] = factors.condition;
  fields["analysis_seconds"] = factors.analysis_seconds;
  fields["factor_seconds"] = factors.factor_seconds;
  return fields;
}

nb::list as_list(const std::vector<fr::MultigridLevel>& levels) {
  nb::list pairs;
  for (const fr::MultigridLevel& level : levels)
    pairs.append(nb::make_tuple(level.rows, level.nnz));
  return pairs;
}

void bind_preconditioner(nb::module_& module) {
  nb::class_<Hints>(module, "Hints")
      .def(nb::init<std::vector<Vector>, std::vector<Vector>, std::optional<std::vector<int>>,
                    std::optional<Operator>, std::optional<Operator>>(),
           nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none());
  nb::class_<Preconditioner>(module, "Preconditioner")
      .def_static("make", make)
      .def("as_operator", as_operator)
      .def("apply", apply)
      .def("refresh", refresh)
      .def("traits", traits)
      .def("report", report);
}

}  // namespace native
