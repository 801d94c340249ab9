#pragma once

#include <ferrule/backend/submit.hpp>
#include <ferrule/parallel/detail/bind.hpp>
#include <ferrule/parallel/range.hpp>
#include <ferrule/parallel/reduction.hpp>
#include <ferrule/parallel/scalar.hpp>

namespace ferrule {

namespace detail {

template <class Function, class... Arguments>
struct Finish {
  Function function;
  Pack<Arguments...> arguments;

  Call<Function, Bound<Arguments>...> call(Launch& launch) const {
    return {function, bind_each(launch, arguments)};
  }
};

template <class T>
inline constexpr bool is_finish = false;

template <class Function, class... Arguments>
inline constexpr bool is_finish<Finish<Function, Arguments...>> = true;

struct Discard {
  using IgnoresItemOutput = void;
  template <class Value>
  FERRULE_INLINE void operator()(const Value& /*value*/) const {}
};

struct Store {
  template <class Value>
  FERRULE_INLINE void operator()(const Value& value, Value& destination) const {
    destination = value;
  }
};

// A recipe makes the reduction once the type of the terms is known.
struct SumOfTerms {
  template <class Term>
  static auto reduction() {
    return Reduction{SumOf<Term>{}, Plus{}};
  }
};

template <class Term, class Recipe>
auto reduction_for(const Recipe& /*recipe*/) {
  return Recipe::template reduction<Term>();
}

template <class Term, class Value, class Combine>
Reduction<Value, Combine> reduction_for(const Reduction<Value, Combine>& reduction) {
  return reduction;
}

template <class Value, class Combine>
void join_as_bytes(const void* reduction, void* left, const void* right) {
  Value values[2];
  std::memcpy(static_cast<void*>(&values[0]), left, sizeof(Value));
  std::memcpy(static_cast<void*>(&values[1]), right, sizeof(Value));
  values[0] =
      static_cast<const Reduction<Value, Combine>*>(reduction)->combine(values[0], values[1]);
  std::memcpy(left, &values[0], sizeof(Value));
}

// A text that names the types. Unlike `typeid`, it works under -fno-rtti.
template <class... Types>
const char* name_of_types() {
  return __PRETTY_FUNCTION__;
}

inline namespace FERRULE_COMPILER_NAMESPACE {

template <class Function, class... Arguments>
constexpr void require_fit_finish(const Finish<Function, Arguments...>& /*finish*/) {
  require_fit_for_device<Function, typename Bound<Arguments>::Parameter...>();
}

// Queues a reduction, and returns a value of its type.
template <class How, class Finish, class... List>
auto start_reduce(Context& ctx, const Range& range, bool to_host, const How& how,
                  const Finish& finish, List&&... list) {
  Launch launch(ctx, info_of(range), to_host);
  auto term = bind_call(launch, range, std::forward<List>(list)...);
  using Result = typename CallTraits<decltype(term)>::Result;
  static_assert(!std::is_void_v<Result>, "a reduction's kernel must return its item's term");
  const auto reduction = reduction_for<Result>(how);
  using Value = decltype(reduction.identity);
  static_assert(std::is_trivially_copyable_v<Value> && std::is_default_constructible_v<Value> &&
                    sizeof(Value) <= max_value_bytes,
                "a reduction's value must be a plain struct or number of at most 256 bytes");
  static_assert(!std::is_integral_v<Value> || !std::is_floating_point_v<Result>,
                "the identity is an integer but the terms are not: write 0.0, not 0");
  launch.set_joiner({sizeof(Value), &reduction, &reduction.identity,
                     join_as_bytes<Value, decltype(reduction.combine)>,
                     TermAsValue<Value, Result>::make_global,
                     name_of_types<Value, decltype(reduction.combine)>()});
  require_fit_for_device<decltype(reduction.combine)>();
  require_fit_finish(finish);
  using Work =
      ReduceWork<decltype(term), Value, decltype(reduction.combine), decltype(finish.call(launch))>;
  submit_reduce(ctx, launch, range.size(),
                Work{std::move(term), finish.call(launch), reduction.combine, reduction.identity});
  return reduction.identity;
}

template <class How, class First, class... Rest>
auto reduce_list(Context& ctx, const Range& range, const How& how, First&& first, Rest&&... rest) {
  if constexpr (is_finish<std::decay_t<First>>) {
    start_reduce(ctx, range, false, how, first, std::forward<Rest>(rest)...);
  } else {
    auto value = start_reduce(ctx, range, true, how, Finish<Discard>{}, std::forward<First>(first),
                              std::forward<Rest>(rest)...);
    collect_result(ctx, &value, sizeof value);
    return value;
  }
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace detail

/// Ends a reduction on the device, with one call of `function(value, spans…)`.
template <class Function, detail::KernelArgument... Arguments>
detail::Finish<Function, Arguments...> finish(Function function, const Arguments&... arguments) {
  return {std::move(function), {{arguments}...}};
}

/// Ends a reduction by leaving its value in a scalar.
template <class T>
auto into(Scalar<T>& scalar) {
  return finish(detail::Store{}, write(scalar));
}

inline namespace FERRULE_COMPILER_NAMESPACE {

/// `reduce(ctx, range, reduction, arrays…, kernel)` combines the terms that `kernel(i, spans…)`
/// returns, waits, and returns the value. With `finish(…)` or `into(…)` before the arrays, it
/// returns nothing and does not wait.
template <class Value, class Combine, class... List>
auto reduce(Context& ctx, const Range& range, const Reduction<Value, Combine>& reduction,
            List&&... list) {
  return detail::reduce_list(ctx, range, reduction, std::forward<List>(list)...);
}

/// `reduce` with `+`, in the type that the kernel returns. A sum of `bool` is an `Index`.
template <class... List>
auto sum(Context& ctx, const Range& range, List&&... list) {
  return detail::reduce_list(ctx, range, detail::SumOfTerms{}, std::forward<List>(list)...);
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace ferrule
