#include <ferrule/krylov/iterate.hpp>
#include <ferrule/linalg/operator_algebra.hpp>
#include <ferrule/parallel/for_each.hpp>
#include <ferrule/portable/detail/bits.hpp>
#include <string>

#include "krylov/method.hpp"
#include "linalg/number_types.hpp"
#include "runtime/agreement.hpp"
#include "runtime/context_state.hpp"

namespace ferrule {
namespace detail {
namespace {

// The power of two at or below a norm, within the normal numbers. NaN stays.
template <class R>
FERRULE_INLINE R power_of_two_below(R norm) {
  if (!is_finite(norm)) return norm;
  const double normal = larger(norm, Limits<R>::smallest);
  return static_cast<R>(same_bits<double>(same_bits<std::uint64_t>(normal) >> 52 << 52));
}

// It always runs, so that a run within one that has stopped is stopped from the start.
template <class R>
struct Begin {
  using IsScalarCode = void;
  Index iterations;
  double rtol;

  FERRULE_INLINE void operator()(Index /*i*/, Span<const int> outer_has_stopped, const R& norm,
                                 Progress& progress, Span<double> /*history*/) const {
    const double scaled = norm / power_of_two_below(norm);
    progress = Progress::starting_from(scaled, rtol * scaled, Limits<R>::epsilon);
    progress.limit = iterations;
    const bool is_skipped = !outer_has_stopped.empty() && outer_has_stopped[0] != 0;
    if (is_skipped || !(scaled > 0)) progress.stop(Reason::stopped);
  }
};

template <class T>
struct Rescale {
  using IsScalarCode = void;
  bool divides;

  FERRULE_INLINE void operator()(Index i, const Real<T>& norm, Span<const T> from,
                                 Span<T> to) const {
    const Real<T> unit = power_of_two_below(norm);
    to[i] = divides ? from[i] / unit : from[i] * unit;
  }
};

template <Number T>
class BareRun final : public LinearMap<T> {
 public:
  BareRun(const Operator<T>& a, std::optional<Operator<T>> m, const IterateOptions& options)
      : LinearMap<T>(a.row_layout(), a.row_layout()),
        a_(a),
        m_(std::move(m)),
        options_(options),
        work_(a.row_layout()),
        method_(make_method(options.method, work_, options.iterations)) {
    work_.a = &map_of(a_);
  }

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    const int longest = method_->longest_run();
    const int iterations = longest > 0 ? longest : options_.iterations;
    if (work_.layout.global_size() == 0) return;
    work_.m = {ctx, m_};
    norm2(ctx, x, norm_);
    for_each(ctx, {x.size(), "iterate: scale"}, read(norm_), read(x), write(work_.r),
             Rescale<T>{true});
    {
      Storage* outer = state_of(ctx).gate;
      const Gate ungated(ctx, nullptr);
      for_each(ctx, {1, "iterate: begin"},
               Access<const int>(outer, outer != nullptr ? 1 : 0, Intent::read), read(norm_),
               write(work_.progress), write(work_.history),
               Begin<Real<T>>{iterations, options_.rtol});
    }
    Steps<T> steps(ctx);
    method_->start(steps);
    {
      const Gate gate(ctx, storage_of(array_of(work_.progress)));
      for (int k = 0; k < iterations; ++k) method_->iterate(steps, k);
    }
    method_->complete(ctx);
    for_each(ctx, {y.size(), "iterate: scale"}, read(norm_), read(work_.e), write(y),
             Rescale<T>{false});
  }

  // The same method on the adjoint system.
  void apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    if (!adjoint_) {
      const SetUpScope set_up(ctx);
      adjoint_ = std::make_unique<BareRun>(
          adjoint(a_), m_ ? std::optional(adjoint(*m_)) : std::nullopt, options_);
    }
    adjoint_->apply(ctx, x, y);
  }

  OperatorTraits declared_traits() const override {
    const OperatorTraits own{.recordable = !is_distributed(work_.layout), .linear = false};
    const OperatorTraits traits = joint_traits(own, map_of(a_).declared_traits());
    return m_ ? joint_traits(traits, map_of(*m_).declared_traits()) : traits;
  }

  std::uint64_t version() const override {
    return map_of(a_).version() + (m_ ? map_of(*m_).version() : 0);
  }

 private:
  Operator<T> a_;
  std::optional<Operator<T>> m_;
  IterateOptions options_;
  Workspace<T> work_;
  std::unique_ptr<KrylovMethod<T>> method_;
  Scalar<Real<T>> norm_;
  std::unique_ptr<BareRun> adjoint_;
};

template <class T>
Operator<T> make_bare_run(const Operator<T>& a, const std::optional<Operator<T>>& m,
                          const IterateOptions& options) {
  return on_ranks_of(a, [&] {
    if (options.iterations < 1 || options.iterations > 1000) {
      throw UsageError("iterate: iterations is " + std::to_string(options.iterations) +
                       ", but must be from 1 to 1000");
    }
    if (!(options.rtol >= 0 && is_finite(options.rtol)))
      throw UsageError("iterate: rtol must be finite and not negative");
    require_system("iterate", a, m);
    require_same_options(group_of(a.row_layout()), "iterate",
                         to_string(options.method) + std::to_string(options.iterations) + " " +
                             std::to_string(same_bits<std::uint64_t>(options.rtol)));
    return make_operator<BareRun<T>>(a, m, options);
  });
}

}  // namespace
}  // namespace detail

template <class T>
Operator<T> iterate(const Operator<T>& a, const Operator<T>& preconditioner,
                    const IterateOptions& options) {
  return detail::make_bare_run<T>(a, preconditioner, options);
}

template <class T>
Operator<T> iterate(const Operator<T>& a, const IterateOptions& options) {
  return detail::make_bare_run<T>(a, std::nullopt, options);
}

#define INSTANTIATE(T)                                                                         \
  template Operator<T> iterate(const Operator<T>&, const Operator<T>&, const IterateOptions&); \
  template Operator<T> iterate(const Operator<T>&, const IterateOptions&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
