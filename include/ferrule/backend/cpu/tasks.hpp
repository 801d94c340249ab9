#pragma once

// The tasks of `host` and `sim`. Threads are the library's affair, so users need no OpenMP.

#include <cstring>
#include <ferrule/backend/cpu/loops.hpp>

namespace ferrule::detail {

// Out of line, since the same for every task.
std::shared_ptr<CpuTask> own_task(CpuTask* task);

struct EmitNothing {
  template <class Function, class... Arguments>
  FERRULE_FORCE_INLINE void operator()(Index /*k*/, const Function& function,
                                       Arguments&&... arguments) const {
    function(arguments...);
  }
};

template <class Call>
class EachTask : public CpuTask {
 public:
  EachTask(Index size, Call&& call) : CpuTask(size, 0, kernel_cost), call_(std::move(call)) {}

  void run(Index begin, Index end, void* value, Variant variant) const final {
    Variants<EachTask>::template run<decltype(call_.function)>(*this, begin, end, value, variant);
  }

  FERRULE_FORCE_INLINE void run_items(Index begin, Index end, void* /*value*/, bool checked) const {
    visit_items(call_, begin, end - begin, checked, EmitNothing{});
  }

  std::shared_ptr<CpuTask> move_to_heap() override {
    return own_task(new EachTask(std::move(*this)));
  }

 protected:
  Call call_;

 private:
  static inline KernelCost kernel_cost;
};

template <class Value>
struct EmitTerm {
  Value* terms;
  Index first;

  template <class Function, class... Arguments>
  FERRULE_FORCE_INLINE void operator()(Index k, const Function& function,
                                       Arguments&&... arguments) const {
    terms[k] = term_as<Value>(function(arguments...), first + k);
  }
};

// Reduces up to `capacity` values in the one order. Each level is a loop that vectorises.
template <class Value, class Combine>
struct TileTree {
  static constexpr Index capacity = sizeof(Value) <= 32 ? 256 : 16;

  static FERRULE_FORCE_INLINE Value reduce(Value* v, Index count, const Combine& combine) {
    Value spare[capacity / 4];
    for (Value* next = spare; count > 1; std::swap(v, next)) {
      const Index quads = count / 4;
      FERRULE_INDEPENDENT_ITEMS
      for (Index k = 0; k < quads; ++k) {
        next[k] = combine(combine(v[4 * k], v[4 * k + 1]), combine(v[4 * k + 2], v[4 * k + 3]));
      }
      // Up to three are left, and their tree leans left.
      if (4 * quads < count) next[quads] = v[4 * quads];
      if (4 * quads + 1 < count) next[quads] = combine(next[quads], v[4 * quads + 1]);
      if (4 * quads + 2 < count) next[quads] = combine(next[quads], v[4 * quads + 2]);
      count = divide_up(count, 4);
    }
    return v[0];
  }
};

template <class Term, class Value, class Combine, class Finish>
class ReduceTask : public CpuTask {
 public:
  ReduceTask(Index size, ReduceWork<Term, Value, Combine, Finish>&& work)
      : CpuTask(size, sizeof(Value), kernel_cost), work_(std::move(work)) {}

  void run(Index begin, Index end, void* value, Variant variant) const final {
    Variants<ReduceTask>::template run<decltype(work_.term.function)>(*this, begin, end, value,
                                                                      variant);
  }

  FERRULE_FORCE_INLINE void run_items(Index begin, Index end, void* value, bool checked) const {
    using Tree = TileTree<Value, Combine>;
    SubtreeStack<Value, 64> subtrees;
    alignas(64) Value terms[Tree::capacity];
    do {
      const Index count = smaller(Tree::capacity, end - begin);
      visit_items(work_.term, begin, count, checked, EmitTerm<Value>{terms, begin});
      subtrees.push(Tree::reduce(terms, count, work_.combine), work_.combine);
      begin += count;
    } while (begin < end);
    const Value total = subtrees.total(work_.combine);
    std::memcpy(value, &total, sizeof(Value));
  }

  void combine(void* left, const void* right) const final {
    auto& result = *static_cast<Value*>(left);
    result = work_.combine(result, *static_cast<const Value*>(right));
  }

  void finish(void* value, Variant variant) const final {
    if (size() == 0) std::memcpy(value, &work_.identity, sizeof(Value));
    work_.finish.arguments.open(variant == Variant::checked)
        .call(work_.finish.function, *static_cast<Value*>(value));
  }

  void keep_only_finish(const void* value) final {
    CpuTask::keep_only_finish(value);
    std::memcpy(static_cast<void*>(&work_.identity), value, sizeof(Value));
  }

  std::shared_ptr<CpuTask> move_to_heap() override {
    return own_task(new ReduceTask(std::move(*this)));
  }

 protected:
  ReduceWork<Term, Value, Combine, Finish> work_;

 private:
  static inline KernelCost kernel_cost;
};

}  // namespace ferrule::detail
