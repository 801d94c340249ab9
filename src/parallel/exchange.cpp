#include "parallel/exchange.hpp"

#include <ferrule/parallel/for_each.hpp>

#include "parallel/words.hpp"
#include "runtime/context_state.hpp"

namespace ferrule::detail {
namespace {

template <class Word>
struct GatherElement {
  using IsScalarCode = void;
  Index words;

  FERRULE_INLINE void operator()(Index k, Span<const Route::Position> sources, Span<const Word> own,
                                 Span<const Word> received, Span<Word> to) const {
    const Index source = sources[k];
    for (Index w = 0; w < words; ++w) {
      to[k * words + w] = source >= 0 ? own[source * words + w] : received[~source * words + w];
    }
  }
};

template <class Word>
void gather_words(Context& ctx, std::size_t element_size, const Array<Route::Position>& sources,
                  Storage* own, Storage* received, Storage* to) {
  const Index bytes =
      sources.size() * static_cast<Index>(sizeof(Route::Position) + 2 * element_size);
  for_each(ctx, Range(sources.size(), "exchange: gather").bytes(bytes), read(sources),
           as_words<const Word>(own, Intent::read), as_words<const Word>(received, Intent::read),
           as_words<Word>(to, Intent::write),
           GatherElement<Word>{static_cast<Index>(element_size / sizeof(Word))});
}

}  // namespace

void Exchange::gather(Context& ctx, const Array<Route::Position>& sources, Storage* own,
                      Storage* received, Storage* to) const {
  if (sources.empty()) return;
  with_word_for(alignment_, [&]<class Word>(Word /*word*/) {
    gather_words<Word>(ctx, element_size_, sources, own, received, to);
  });
}

Exchange::MessageBuffer Exchange::make_buffer(Context& ctx, Index elements) const {
  if (elements == 0) return {};
  Queue& queue = *state_of(ctx).queue;
  const std::size_t bytes = elements * element_size_;
  if (is_on_device_) {
    const std::shared_ptr<void> memory = queue.allocate_shareable(bytes);
    return {memory, StorageHandle::wrap(&ctx, memory.get(), elements, element_size_, alignment_)};
  }
  const std::shared_ptr<void> memory = queue.allocate_pinned(bytes);
  return {memory, StorageHandle(memory.get(), bytes, memory)};
}

void Exchange::make_buffers(Context& ctx) {
  const SetUpScope set_up(ctx);
  queue_.reset();
  // A storage waits for its users as it ends, so it must end before its memory.
  outbox_.storage = {};
  inbox_.storage = {};
  const ProcessGroup* group = group_of(route_->communicator);
  is_on_device_ = group != nullptr && group->takes_memory_of(ctx.device().kind());
  outbox_ = make_buffer(ctx, route_->sent.size());
  inbox_ = make_buffer(ctx, route_->received);
  kept_ = StorageHandle(route_->kept.size(), element_size_);
  arranged_ = StorageHandle(route_->arrangement.size(), element_size_);
  queue_ = state_of(ctx).queue;
}

void Exchange::post_messages(Context& ctx, std::uint64_t format) {
  require_not_recording("exchange data with other ranks");
  Context* side = is_on_device_ ? &ctx : nullptr;
  const Pin outgoing(outbox_.storage.get(), Intent::read, side);
  const Pin incoming(inbox_.storage.get(), Intent::write, side);
  ProcessGroup& group = *group_of(route_->communicator);
  if (is_on_device_ && !(route_->senders.empty() && route_->receivers.empty())) {
    ctx.synchronize();
    group.use_memory_of(queue_->backend());
  }

  using Memories = std::pair<std::shared_ptr<void>, std::shared_ptr<void>>;
  round_.emplace(group, std::make_shared<Memories>(outbox_.memory, inbox_.memory),
                 route_->signature.with(element_size_).with(format));
  auto* next = static_cast<std::byte*>(incoming.data());
  for (const Peer& sender : route_->senders) {
    round_->receive(sender.rank, next, sender.count * element_size_);
    next += sender.count * element_size_;
  }
  next = static_cast<std::byte*>(outgoing.data());
  for (const Peer& receiver : route_->receivers) {
    round_->send(receiver.rank, next, receiver.count * element_size_);
    next += receiver.count * element_size_;
  }
}

void Exchange::start(Context& ctx, Storage* from, std::uint64_t format) {
  ProcessGroup* group = group_of(route_->communicator);
  collectively(group, [&] {
    phase_ = Phase::idle;
    if (round_ && round_->is_open()) round_->finish();
    if (queue_ != state_of(ctx).queue) make_buffers(ctx);
    gather(ctx, route_->sent, from, nullptr, outbox_.storage.get());
    if (group != nullptr) post_messages(ctx, format);
    gather(ctx, route_->kept, from, nullptr, kept_.get());
    phase_ = Phase::started;
  });
}

void Exchange::finish(Context& ctx) {
  collectively(group_of(route_->communicator), [&] {
    if (phase_ != Phase::started || (round_ && !round_->is_open())) {
      throw UsageError("a halo must be started before it is finished");
    }
    if (round_) round_->finish();
    gather(ctx, route_->arrangement, kept_.get(), inbox_.storage.get(), arranged_.get());
    phase_ = Phase::finished;
  });
}

Storage* Exchange::result() const {
  if (phase_ != Phase::finished) throw UsageError("a halo must be finished before it is read");
  return route_->arrangement.empty() ? inbox_.storage.get() : arranged_.get();
}

}  // namespace ferrule::detail
