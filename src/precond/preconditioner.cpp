#include <ferrule/runtime/profile.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/sparse_map.hpp"
#include "precond/kind.hpp"
#include "runtime/agreement.hpp"
#include "runtime/clock.hpp"

namespace ferrule {
namespace detail {

// Stands for the operator that the latest set-up returned.
template <Number T>
class PreconditionerMap final : public LinearMap<T> {
 public:
  using SetUp = std::function<Operator<T>(Context&, PreconditionerReport&)>;

  static std::shared_ptr<PreconditionerMap> make(Context& ctx, PreconditionerReport report,
                                                 SetUp set_up) {
    Operator<T> first = run(ctx, set_up, report);
    return std::make_shared<PreconditionerMap>(std::move(first), std::move(report),
                                               std::move(set_up));
  }

  PreconditionerMap(Operator<T> first, PreconditionerReport report, SetUp set_up)
      : LinearMap<T>(first.row_layout(), first.column_layout()),
        set_up_(std::move(set_up)),
        report_(std::move(report)),
        current_(std::move(first)) {}

  void refresh(Context& ctx) {
    require_outside_graph(ctx);
    earlier_versions_ = version() + 1;
    launches_.outdate();
    // Its memory is then free for the new one.
    current_.reset();
    current_ = make_together(this->row_layout().communicator(), [&] {
      Operator<T> next = run(ctx, set_up_, report_);
      require_layout("refresh", this->row_layout(), next.row_layout());
      require_layout("refresh", this->column_layout(), next.column_layout());
      return next;
    });
  }

  const PreconditionerReport& report() const { return report_; }

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    map_of(use(ctx)).apply(ctx, x, y);
  }
  void apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    map_of(use(ctx)).apply_adjoint(ctx, x, y);
  }
  T apply_dot(Context& ctx, const Vector<T>& x, Vector<T>* y, const Vector<T>& w,
              const DotTarget<T>& target) override {
    return map_of(use(ctx)).apply_dot(ctx, x, y, w, target);
  }
  std::optional<Operator<T>> widened(Context& ctx, int width) override {
    return map_of(use(ctx)).widened(ctx, width);
  }

  std::optional<Vector<T>> diagonal(Context& ctx) override {
    return map_of(use(ctx)).diagonal(ctx);
  }
  std::shared_ptr<const Vector<T>> pointwise_weights(Context& ctx) override {
    return map_of(use(ctx)).pointwise_weights(ctx);
  }
  OperatorTraits declared_traits() const override { return map_of(current()).declared_traits(); }
  bool is_hermitian(Context& ctx) override { return map_of(current()).is_hermitian(ctx); }
  std::uint64_t version() const override {
    return earlier_versions_ + (current_ ? map_of(*current_).version() : 0);
  }

 private:
  static void require_outside_graph(Context& ctx) {
    if (is_recording(ctx))
      throw UsageError("cannot set up a preconditioner while a graph is recording");
  }

  static Operator<T> run(Context& ctx, const SetUp& set_up, PreconditionerReport& report) {
    require_outside_graph(ctx);
    const Clock::time_point start = Clock::now();
    const Gate ungated(ctx, nullptr);
    const ProfileScope scope(ctx, "set-up");
    Operator<T> made = set_up(ctx, report);
    ctx.synchronize();
    report.setup_seconds = seconds_since(start);
    return made;
  }

  // A copy, which outlives a refresh from within a user's function.
  Operator<T> current() const {
    if (current_) return *current_;
    throw UsageError("the preconditioner '" + report_.name + "' was used after its refresh failed");
  }

  Operator<T> use(Context& ctx) const {
    launches_.record(ctx);
    return current();
  }

  SetUp set_up_;
  PreconditionerReport report_;
  std::optional<Operator<T>> current_;
  std::uint64_t earlier_versions_ = 0;
  GraphDependency launches_;
};

namespace {

// The set-up of one of the library's kinds, which the user repeats at will.
template <Number T>
class BuilderSetUp {
 public:
  BuilderSetUp(const Operator<T>& a, PreconditionerKind kind, OptionList options, Hints<T> hints)
      : a_(a), kind_(std::move(kind)), options_(std::move(options)), hints_(std::move(hints)) {}

  Operator<T> operator()(Context& ctx, PreconditionerReport& report) {
    // They are kept only if all goes well, on every rank.
    std::shared_ptr<Builder<T>> builder = std::exchange(builder_, nullptr);
    std::shared_ptr<SparseMatrix<T>> copy = std::exchange(copy_, nullptr);
    Operator<T> made = make_together(a_.row_layout().communicator(), [&] {
      if (!builder) builder = kind_.make_builder(options_, hints_);
      const SparseMap<T>* matrix = map_of(a_).as_sparse();
      if (copy) {
        copy->set_values(ctx, matrix->values());
      } else if (matrix != nullptr && builder->applies_operator()) {
        copy = std::make_shared<SparseMatrix<T>>(
            make_matrix(matrix->pattern(), matrix->values().clone(ctx)));
      }
      Operator<T> built = builder->build(ctx, copy ? *copy : a_, report);
      ctx.synchronize();
      return built;
    });
    builder_ = std::move(builder);
    copy_ = std::move(copy);
    return made;
  }

 private:
  Operator<T> a_;
  PreconditionerKind kind_;
  OptionList options_;
  Hints<T> hints_;
  std::shared_ptr<Builder<T>> builder_;
  std::shared_ptr<SparseMatrix<T>> copy_;
};

template <class T>
PreconditionerMap<T>& preconditioner_of(const Preconditioner<T>& m) {
  auto* map = dynamic_cast<PreconditionerMap<T>*>(&map_of(m));
  if (map == nullptr) throw UsageError("another kind of operator was assigned to a Preconditioner");
  return *map;
}

}  // namespace

template <class T>
Preconditioner<T> set_up_preconditioner(Context& ctx, const Operator<T>& a,
                                        const PreconditionerKind& kind, const OptionList& options,
                                        Given<Hints<T>> hints) {
  return on_ranks_of(a, [&] {
    options.check();
    require_square(kind.name, a);
    PreconditionerReport report;
    report.name = kind.name;
    report.options = options.values();
    std::string settings = hints.shape();
    for (const auto& [key, value] : report.options) settings.append(key).append(value);
    require_same_options(group_of(a.row_layout()), kind.name, settings);
    return Preconditioner<T>(PreconditionerMap<T>::make(
        ctx, std::move(report), BuilderSetUp<T>(a, kind, options, std::move(hints))));
  });
}

template <class T>
const PreconditionerReport* report_of(const Operator<T>& m) {
  const auto* map = dynamic_cast<const PreconditionerMap<T>*>(&map_of(m));
  return map != nullptr ? &map->report() : nullptr;
}

}  // namespace detail

template <Number T>
Preconditioner<T>::Preconditioner(std::shared_ptr<detail::PreconditionerMap<T>> map)
    : Operator<T>(std::shared_ptr<detail::LinearMap<T>>(std::move(map))) {}

template <Number T>
Preconditioner<T>::Preconditioner(Context& ctx, std::string name, SetUp set_up)
    : Preconditioner([&] {
        if (!set_up) throw UsageError("a preconditioner needs a function that sets it up");
        PreconditionerReport report;
        report.name = std::move(name);
        return detail::PreconditionerMap<T>::make(
            ctx, std::move(report),
            [function = std::move(set_up)](Context& target, PreconditionerReport& /*report*/) {
              return function(target);
            });
      }()) {}

template <Number T>
void Preconditioner<T>::refresh(Context& ctx) {
  detail::preconditioner_of(*this).refresh(ctx);
}

template <Number T>
const PreconditionerReport& Preconditioner<T>::report() const {
  return detail::preconditioner_of(*this).report();
}

#define INSTANTIATE(T)                                                                           \
  template class Preconditioner<T>;                                                              \
  template Preconditioner<T> detail::set_up_preconditioner(Context&, const Operator<T>&,         \
                                                           const PreconditionerKind&,            \
                                                           const OptionList&, detail::Hints<T>); \
  template const PreconditionerReport* detail::report_of(const Operator<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
