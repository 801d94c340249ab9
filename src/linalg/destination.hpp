#pragma once

// Lets one compiled kernel serve a reduction to the host and one to a scalar.

#include <ferrule/parallel/reduce.hpp>

namespace ferrule::detail {

struct Unchanged {
  template <class T>
  FERRULE_INLINE T operator()(const T& value) const {
    return value;
  }
};

template <class Result, class Convert>
struct StoreIfWanted {
  using IgnoresItemOutput = void;
  Convert convert;

  template <class Value>
  FERRULE_INLINE void operator()(const Value& value, Span<Result> result) const {
    if (!result.empty()) result[0] = convert(value);
  }
};

inline namespace FERRULE_COMPILER_NAMESPACE {

// Leaves convert(value) in `scalar`, or with none, waits and returns it.
template <class Result, class How, class Convert, class... List>
Result reduce_to(Context& ctx, const Range& range, Scalar<Result>* scalar, const How& how,
                 Convert convert, List&&... list) {
  const Access<Result> result = scalar != nullptr ? write(array_of(*scalar)) : no_output<Result>();
  auto value = start_reduce(ctx, range, scalar == nullptr, how,
                            finish(StoreIfWanted<Result, Convert>{convert}, result),
                            std::forward<List>(list)...);
  if (scalar != nullptr) return Result{};
  collect_result(ctx, &value, sizeof value);
  return convert(value);
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace ferrule::detail
