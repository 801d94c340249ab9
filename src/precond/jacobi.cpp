#include "precond/jacobi.hpp"

#include <ferrule/linalg/diagonal.hpp>
#include <ferrule/parallel/for_each.hpp>
#include <ferrule/precond/factories.hpp>

#include "linalg/number_types.hpp"
#include "precond/kind.hpp"

namespace ferrule {
namespace detail {
namespace {

template <class T>
struct InvertEntry {
  using IsScalarCode = void;
  bool absolute;

  FERRULE_INLINE void operator()(Index i, Span<T> diagonal) const {
    diagonal[i] = inverse_or_one(absolute ? T{modulus(diagonal[i])} : diagonal[i]);
  }
};

template <class T>
class JacobiBuilder final : public Builder<T> {
 public:
  JacobiBuilder(const JacobiOptions& options, const Hints<T>& /*hints*/) : options_(options) {}

  Operator<T> build(Context& ctx, const Operator<T>& a, PreconditionerReport& /*report*/) override {
    return Diagonal<T>(jacobi_weights(ctx, "jacobi", a, options_.absolute));
  }

 private:
  JacobiOptions options_;
};

void describe(OptionList& list, JacobiOptions& options) {
  list.add("absolute", options.absolute, "Divide by the diagonal's moduli. MINRES always does.");
}

}  // namespace

PreconditionerKind jacobi_kind() { return make_kind<JacobiBuilder>("jacobi", describe); }

template <class T>
Vector<T> jacobi_weights(Context& ctx, const char* user, const Operator<T>& a, bool absolute) {
  std::optional<Vector<T>> diagonal = map_of(a).diagonal(ctx);
  if (!diagonal) throw UsageError(user + std::string(" needs an operator with a known diagonal"));
  for_each(ctx, {diagonal->size(), "Jacobi: invert"}, update(*diagonal), InvertEntry<T>{absolute});
  return std::move(*diagonal);
}

}  // namespace detail

template <class T>
Preconditioner<T> jacobi(Context& ctx, const Operator<T>& a, const JacobiOptions& options) {
  const detail::PreconditionerKind kind = detail::jacobi_kind();
  return detail::set_up_preconditioner(ctx, a, kind, kind.list_options(&options));
}

#define INSTANTIATE(T)                                                                        \
  template Vector<T> detail::jacobi_weights(Context&, const char*, const Operator<T>&, bool); \
  template Preconditioner<T> jacobi(Context&, const Operator<T>&, const JacobiOptions&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
