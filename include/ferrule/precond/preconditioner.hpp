#pragma once

#include <ferrule/linalg/operator.hpp>
#include <ferrule/precond/report.hpp>

namespace ferrule {

namespace detail {
template <Number T>
class PreconditionerMap;
}

/// An approximation of A⁻¹ with its set-up. It stays as it is when A changes, until it is
/// refreshed. Copies share one set-up, which one thread uses at a time. On layouts, each call that
/// takes a context is collective.
template <Number T>
class Preconditioner : public Operator<T> {
 public:
  /// Returns the operator to apply, on the same layouts at every call. Solvers fuse a `Diagonal`
  /// into their own passes.
  using SetUp = std::function<Operator<T>(Context&)>;

  /// A preconditioner of your own. It calls `set_up` now, and at each `refresh`.
  Preconditioner(Context& ctx, std::string name, SetUp set_up);

  /// Repeats the set-up for A's present values. Solvers and graphs that hold it follow. If this
  /// throws, it cannot be applied until a later call succeeds.
  void refresh(Context& ctx);

  /// What the latest set-up did.
  const PreconditionerReport& report() const;

  explicit Preconditioner(std::shared_ptr<detail::PreconditionerMap<T>> map);
};

}  // namespace ferrule
