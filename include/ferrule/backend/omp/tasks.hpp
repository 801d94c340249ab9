#pragma once

#include <ferrule/backend/cpu/tasks.hpp>
#include <ferrule/backend/omp/job.hpp>
#include <ferrule/portable/throw.hpp>

namespace ferrule::detail {

// Runs `work`, which sets `item` as it goes, and records its failure.
template <class Work>
FERRULE_FORCE_INLINE void run_guarded(FailureRecord* record, const Work& work) {
#if FERRULE_DEVICE_PASS
  work([record](Index item) { enter_item(record, item); });
#else
  // A CPU that stands in as the device has exceptions.
  Index current = 0;
  try {
    work([&current](Index item) { current = item; });
  } catch (const ItemFailure& failure) {
    record_failure(*record, 1, current, failure.what(), failure.file(), failure.line());
  }
#endif
}

// Calls body(thread, enter) on the device. The body is copied there as bytes.
template <class Body>
void run_threads(const OffloadJob& job, Index threads, const Body& body) {
  struct Message {
    OffloadJob job;
    alignas(Body) std::byte body[sizeof(Body)];
  } message{job, {}};
  std::memcpy(message.body, static_cast<const void*>(&body), sizeof(Body));
  constexpr Index most_teams = Index{1} << 20;
  // A CPU device gains nothing from more teams than cores.
  const int teams =
      static_cast<int>(job.is_cpu ? 1 : smaller(divide_up(threads, threads_per_block), most_teams));
  const int team_size = job.is_cpu ? job.cpu_threads : threads_per_block;
#pragma omp target teams distribute parallel for device(job.device) num_teams(teams) \
    thread_limit(team_size) map(to : message)
  for (Index thread = 0; thread < threads; ++thread) {
    if (message.job.is_gated()) continue;
    run_guarded(message.job.record, [&](const auto& enter) {
      (*reinterpret_cast<const Body*>(message.body))(thread, message.job, enter);
    });
  }
}

template <class Call>
struct EachBody {
  Call call;

  template <class Enter>
  FERRULE_FORCE_INLINE void operator()(Index thread, const OffloadJob& job,
                                       const Enter& enter) const {
    const Index item = job.first + thread;
    enter(item);
    call.arguments.open({}).call(call.function, item);
  }
};

// One thread is a whole team, and runs several in turn.
template <class Call>
struct TeamsBody {
  Call call;

  template <class Enter>
  FERRULE_FORCE_INLINE void operator()(Index thread, const OffloadJob& job,
                                       const Enter& enter) const {
    auto* scratch = static_cast<std::byte*>(job.partials) + thread * call.function.scratch_bytes;
    for (Index team = thread; team < call.function.count; team += job.team_threads) {
      enter(team);
      call.arguments.open({}).call(call.function, team, scratch);
    }
  }
};

template <class Call>
class OffloadedEach final : public EachTask<Call> {
 public:
  using EachTask<Call>::EachTask;

  bool offload(const OffloadJob& job) const override {
    if (this->size() == 0) return true;
    if constexpr (TeamRunner<decltype(this->call_.function)>) {
      run_threads(job, job.team_threads, TeamsBody<Call>{this->call_});
    } else {
      run_threads(job, this->size(), EachBody<Call>{this->call_});
    }
    return true;
  }

  std::shared_ptr<CpuTask> move_to_heap() override {
    return own_task(new OffloadedEach(std::move(*this)));
  }
};

// One level of the tree. The level with one thread also finishes.
template <class Work, class Value>
struct ReduceBody {
  Work work;
  Index size;
  Index count;        // of this level's inputs
  const Value* from;  // null for the terms
  Value* to;          // null for the last level

  template <class Enter>
  FERRULE_FORCE_INLINE void operator()(Index thread, const OffloadJob& job,
                                       const Enter& enter) const {
    if (from != nullptr && job.outcome->failed != 0) return;
    const Index share = from == nullptr ? terms_per_omp_thread : partials_per_omp_thread;
    const Index first = (from == nullptr ? job.first : 0) + thread * share;
    const Cover::Subtree subtree =
        job.is_in_subtrees ? job.cover.subtree(thread)
                           : Cover::Subtree{first, smaller(share, count - thread * share)};
    SubtreeStack<Value, 8> stack;
    for (Index i = subtree.first; i < subtree.first + subtree.size; ++i) {
      enter(from == nullptr ? i : job.first + size);
      stack.push(from != nullptr
                     ? from[i]
                     : term_as<Value>(work.term.arguments.open({}).call(work.term.function, i), i),
                 work.combine);
    }
    const Value value = subtree.size > 0 ? stack.total(work.combine) : work.identity;
    if (to != nullptr) {
      to[thread] = value;
      return;
    }
    enter(job.first + size);
    work.finish.arguments.open({}).call(work.finish.function, value);
    *reinterpret_cast<Value*>(job.outcome->value) = value;
  }
};

template <class Term, class Value, class Combine, class Finish>
class OffloadedReduce final : public ReduceTask<Term, Value, Combine, Finish> {
 public:
  using ReduceTask<Term, Value, Combine, Finish>::ReduceTask;

  bool offload(const OffloadJob& job) const override {
    ReduceBody<ReduceWork<Term, Value, Combine, Finish>, Value> body{
        this->work_, this->size(), this->size(), nullptr, static_cast<Value*>(job.partials)};
    if (job.is_in_subtrees) {
      run_threads(job, job.cover.count(), body);
      return true;
    }
    for (Index share = terms_per_omp_thread; body.to != nullptr; share = partials_per_omp_thread) {
      const Index threads = larger<Index>(divide_up(body.count, share), 1);
      if (threads == 1) body.to = nullptr;
      run_threads(job, threads, body);
      body.from = body.to;
      body.count = threads;
      if (body.to != nullptr) body.to += threads;
    }
    return true;
  }

  std::shared_ptr<CpuTask> move_to_heap() override {
    return own_task(new OffloadedReduce(std::move(*this)));
  }
};

}  // namespace ferrule::detail
