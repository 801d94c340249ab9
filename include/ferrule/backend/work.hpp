#pragma once

// What `parallel/` hands to a back end.

#include <ferrule/portable/index.hpp>
#include <ferrule/runtime/detail/pack.hpp>

namespace ferrule::detail {

// A function with the arguments that a launch has bound for it.
template <class Function, class... Bound>
struct Call {
  Function function;
  Pack<Bound...> arguments;
};

template <class Term, class Value, class Combine, class Finish>
struct ReduceWork {
  Term term;
  Finish finish;
  Combine combine;
  Value identity;
};

// Makes the value that a reduction combines from what its kernel returns for item `i`.
template <class Value, class Term>
struct TermAsValue {
  FERRULE_INLINE static Value convert(const Term& term, Index /*i*/) { return term; }
  // Adds a rank's first global index to any item's number that `convert` has put in the value.
  static void make_global(void* /*value*/, Index /*origin*/) {}
};

template <class Value, class Term>
FERRULE_INLINE Value term_as(const Term& term, Index i) {
  return TermAsValue<Value, Term>::convert(term, i);
}

// Reduces a stream of equal subtrees, and a last smaller one, in the one order.
template <class Value, int Depth>
struct SubtreeStack {
  Value finished[Depth];  // largest first: one for each set bit of `count`
  int depth = 0;
  Index count = 0;

  template <class Combine>
  FERRULE_INLINE void push(Value subtree, const Combine& combine) {
    for (Index carry = count++; carry % 2 != 0; carry /= 2)
      subtree = combine(finished[--depth], subtree);
    finished[depth++] = subtree;
  }

  template <class Combine>
  FERRULE_INLINE Value total(const Combine& combine) const {
    Value rest = finished[depth - 1];
    for (int level = depth - 2; level >= 0; --level) rest = combine(finished[level], rest);
    return rest;
  }
};

// A functor declares these types to tell the back ends about itself. The first would gain nothing
// from vector instructions or unrolling, and is compiled in fewer forms. The second has its own
// loop over consecutive items for CPUs, `visit_run`.
template <class Function>
concept ScalarCode = requires { typename Function::IsScalarCode; };
template <class Function>
concept RunVisitor = requires { typename Function::VisitsRuns; };

// The library's functor around a user's function, which is its member `kernel`.
template <class Function>
concept KernelWrapper = requires { typename Function::WrapsKernel; };

template <class Function>
constexpr bool is_scalar_code() {
  if constexpr (KernelWrapper<Function>) {
    return is_scalar_code<decltype(Function::kernel)>();
  } else {
    return ScalarCode<Function>;
  }
}

// Each of its items is a team, and it takes the team's scratch after the index.
template <class Function>
concept TeamRunner = requires { typename Function::RunsTeams; };

// How many items a GPU thread takes at once in a reduction: 1, 2, 4 or 8. More puts more loads in
// flight and takes more registers. A functor may choose with a member of this name.
template <class Function>
inline constexpr int items_per_thread = ScalarCode<Function> ? 1 : 4;

template <class Function>
  requires(Function::items_per_thread > 0)
inline constexpr int items_per_thread<Function> = Function::items_per_thread;

// How many blocks of a reduction or of teams a multiprocessor must hold at once, which limits their
// registers. A functor may ask with a member of this name. Zero leaves it to the compiler.
template <class Function>
inline constexpr int resident_blocks = 0;

template <class Function>
  requires(Function::resident_blocks >= 0)
inline constexpr int resident_blocks<Function> = Function::resident_blocks;

// A finish may declare that it touches nothing which its reduction's items write, which saves a GPU
// two fences.
template <class Function>
concept IgnoresItemOutput = requires { typename Function::IgnoresItemOutput; };

// An operator may declare that swapping its operands changes no bit, which saves a GPU some work.
template <class Combine>
concept Commutative = Combine::commutes;

}  // namespace ferrule::detail
