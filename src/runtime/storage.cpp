#include "runtime/storage.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/profiler.hpp"

namespace ferrule::detail {
namespace {

Backend& backend_for(const Queue* queue) {
  return queue != nullptr ? queue->backend() : host_backend();
}

}  // namespace

Storage::Storage(std::unique_ptr<Buffer> contents)
    : bytes_(contents->bytes()), capacity_(bytes_), never_written_(false) {
  replicas_.push_back({std::move(contents), true});
}

Storage::Storage(void* data, std::size_t bytes, Queue* home)
    : Storage(std::make_unique<Buffer>(backend_for(home), data, bytes,
                                       std::shared_ptr<void>(data, [](void*) {}))) {
  wrapped_ = static_cast<const char*>(data);
  if (backend_for(home).is_host()) return;
  host_uses_home_ = home->inspect_wrapped(data, bytes);
  home_ = home->shared_from_this();
  replicas_.front().buffer->set_home(*home);
}

bool Storage::overlaps(const Storage& other) const {
  if (wrapped_ == nullptr || other.wrapped_ == nullptr) return this == &other;
  const std::less<> before;
  return before(wrapped_, other.wrapped_ + other.bytes_) &&
         before(other.wrapped_, wrapped_ + bytes_);
}

void* Storage::acquire(Queue* queue, Intent intent) {
  const std::scoped_lock lock(mutex_);
  return acquire_locked(queue, intent);
}

void Storage::begin_use(Queue* queue, Intent intent) {
  maker_.require_this_one("an array");
  require_no_conflict(intent);
  if (wrapped_ != nullptr) {
    // The user may have written there since, on the host or on the home stream.
    for (Replica& replica : replicas_) replica.valid = &replica == &replicas_.front();
    if (home_ && home_.get() != queue) home_->drain();
  }
  if (reads(intent)) require_good_contents(queue);
}

void Storage::read_part(void* to, std::size_t offset, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  begin_use(nullptr, Intent::read);
  if (never_written_) {
    std::memset(to, 0, bytes);
    return;
  }
  const Buffer* source = nullptr;
  for (const Replica& replica : replicas_) {
    if (replica.valid && (source == nullptr || replica.buffer->backend().is_host()))
      source = replica.buffer.get();
  }
  source->download(to, offset, bytes);
}

void* Storage::acquire_locked(Queue* queue, Intent intent) {
  begin_use(queue, intent);
  if (reads(intent) && !replica_for(queue).valid) fill(queue);
  const Buffer& buffer = *replica_for(queue).buffer;
  buffer.order(queue, intent);
  return buffer.data();
}

void Storage::commit(Queue* queue, Ticket ticket, Intent intent) {
  const std::scoped_lock lock(mutex_);
  Replica& used = replica_for(queue);
  if (queue != nullptr) used.buffer->note_use(*queue, ticket, intent);
  if (!writes(intent)) return;
  never_written_ = false;
  version_.store(version_ + 1, std::memory_order_relaxed);
  for (Replica& replica : replicas_) replica.valid = &replica == &used;
  if (queue == nullptr) {
    author_ = {};
    author_epoch_.reset();
  } else {
    author_.set(*queue, ticket);
    if (author_epoch_ != queue->epoch()) author_epoch_ = queue->epoch();
  }
  if (wrapped_ == nullptr) return;
  if (!replicas_.front().valid) {
    write_back(queue);
  } else if (home_ && queue != nullptr && queue != home_.get()) {
    queue->wait(ticket);  // the user's later work on the home stream knows of no other
  }
}

void Storage::write_back(Queue* queue) {
  if (queue != nullptr) {
    queue->wait(author_.ticket);
    if (author_epoch_->failed_by(author_.ticket)) return;
  }
  if (!replica_for(nullptr).valid) fill(nullptr);
  if (replicas_.front().valid) return;
  const Buffer& home = *replicas_.front().buffer;
  home.order(nullptr, Intent::write);
  home_->copy_now(home.data(), replica_for(nullptr).buffer->data(), bytes_, Direction::to_device);
  ++home.backend().counters().uploads;
}

void* Storage::address(Queue& queue) {
  maker_.require_this_one("an array");
  const std::scoped_lock lock(mutex_);
  return replica_for(&queue).buffer->data();
}

void* Storage::pin(Queue* queue, Intent intent) {
  const std::scoped_lock lock(mutex_);
  void* data = acquire_locked(queue, intent);
  ++(writes(intent) ? write_pins_ : read_pins_);
  return data;
}

void Storage::unpin(Intent intent) { --(writes(intent) ? write_pins_ : read_pins_); }

void Storage::require_no_conflict(Intent intent) const {
  if (write_pins_ > 0) throw UsageError("an array was used while a guard is writing to it");
  if (writes(intent) && read_pins_ > 0) {
    throw UsageError("an array was changed while a guard is reading it");
  }
}

void Storage::require_good_contents(Queue* queue) {
  // Within one epoch there is nothing to check: after a failure, the reader does not run either.
  if (!author_epoch_ || (queue != nullptr && queue->epoch() == author_epoch_)) return;
  if (queue == nullptr) {
    author_.queue->wait(author_.ticket);
    if (author_epoch_->failed_by(author_.ticket)) author_epoch_->deliver();
  } else if (author_epoch_->failed_by(author_.ticket)) {
    throw author_epoch_->error();
  } else {
    queue->follow(*author_.queue, author_.ticket, author_epoch_);
  }
}

Storage::Replica& Storage::replica_for(Queue* queue) {
  const Backend& backend = backend_for(queue);
  if (host_uses_home_ && backend.is_host()) return replicas_.front();
  for (Replica& replica : replicas_) {
    if (&replica.buffer->backend() == &backend) return replica;
  }
  return replicas_.emplace_back(Replica{std::make_unique<Buffer>(queue, capacity_)});
}

void Storage::fill(Queue* queue) {
  const Buffer* source =
      never_written_ ? nullptr : std::ranges::find_if(replicas_, &Replica::valid)->buffer.get();
  Buffer& target = *replica_for(queue).buffer;
  target.order(queue, Intent::write);
  if (source == nullptr && queue == nullptr) {
    std::memset(target.data(), 0, bytes_);
  } else if (source == nullptr) {
    queue->zero(target.data(), bytes_);
    target.note_use(*queue, queue->advance(), Intent::write);
  } else if (queue == nullptr || queue->backend().is_host()) {
    source->download(target.data(), 0, bytes_);
  } else {
    // Data passes between two devices through the host.
    if (!replica_for(nullptr).valid) fill(nullptr);
    Buffer& host = *replica_for(nullptr).buffer;
    const Timed timed(*queue, [&](Profiler& profiler) {
      profiler.begin("copy to device", {.copies = 1, .copied_bytes = static_cast<Index>(bytes_)});
    });
    queue->copy(target.data(), host.data(), bytes_, Direction::to_device);
    const Ticket ticket = queue->advance();
    host.note_use(*queue, ticket, Intent::read);
    target.note_use(*queue, ticket, Intent::write);
    ++queue->backend().counters().uploads;
    if (wrapped_ != nullptr) queue->wait(ticket);  // the user may write there as soon as we return
  }
  replica_for(queue).valid = true;
}

}  // namespace ferrule::detail
