#pragma once

// The tasks of `host` and `sim`. Threads are the library's affair, so users need no OpenMP.

#include <cstring>
#include <ferrule/backend/cpu/loops.hpp>
#include <ferrule/backend/cpu/serial_tree.hpp>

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

  void run(Index begin, Index end, void* value, const RunMode& mode) const final {
    Variants<EachTask>::template run<decltype(call_.function)>(*this, begin, end, value, mode);
  }

  std::span<const std::byte> captures() const final { return captures_of(call_.function); }

  FERRULE_FORCE_INLINE void run_items(Index begin, Index end, void* /*value*/,
                                      Opening opening) const {
    visit_items(call_, begin, end - begin, opening, EmitNothing{});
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

template <class Term, class Value, class Combine, class Finish>
class ReduceTask : public CpuTask {
 public:
  ReduceTask(Index size, ReduceWork<Term, Value, Combine, Finish>&& work)
      : CpuTask(size, sizeof(Value), kernel_cost), work_(std::move(work)) {}

  void run(Index begin, Index end, void* value, const RunMode& mode) const final {
    Variants<ReduceTask>::template run<decltype(work_.term.function)>(*this, begin, end, value,
                                                                      mode);
  }

  std::span<const std::byte> captures() const final { return captures_of(work_.term.function); }

  FERRULE_FORCE_INLINE void run_items(Index begin, Index end, void* value, Opening opening) const {
    const auto fill = FERRULE_INLINED_LAMBDA(Index first, Index count, Value * terms) {
      visit_items(work_.term, first, count, opening, EmitTerm<Value>{terms, first});
    };
    const auto total = tree_of_tiles<Value>(begin, end, fill, work_.combine);
    std::memcpy(value, &total, sizeof(Value));
  }

  void combine(void* left, const void* right) const final {
    auto& result = *static_cast<Value*>(left);
    result = work_.combine(result, *static_cast<const Value*>(right));
  }

  void finish(void* value, Opening opening) const final {
    if (size() == 0) std::memcpy(value, &work_.identity, sizeof(Value));
    work_.finish.arguments.open(opening).call(work_.finish.function, *static_cast<Value*>(value));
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
