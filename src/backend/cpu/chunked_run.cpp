#include "backend/cpu/chunked_run.hpp"

#include <algorithm>
#include <bit>
#include <ferrule/portable/throw.hpp>

#include "backend/cpu/item_names.hpp"

namespace ferrule::detail {
namespace {

struct FailedItem : std::exception {
  FailedItem(Index at, std::exception_ptr thrown) : index(at), cause(std::move(thrown)) {}

  Index index;
  std::exception_ptr cause;
};

Index chunk_size_for(Index size, Index chunks_wanted) {
  const auto items = static_cast<std::uint64_t>(std::max<Index>(size, 1));
  return static_cast<Index>(
      chunks_wanted == 1 ? std::bit_ceil(items)
                         : std::bit_floor(std::max<std::uint64_t>(items / chunks_wanted, 1)));
}

KernelError as_kernel_error(const std::exception_ptr& cause, Index index, const LaunchInfo& info) {
  const Place& launch = info.place;
  try {
    std::rethrow_exception(cause);
  } catch (const ItemFailure& failure) {
    if (failure.file() != nullptr) return {failure.what(), failure.file(), failure.line(), index};
    return {failure.what() + whereabouts(info, index), launch.file, launch.line, index};
  } catch (const std::exception& error) {
    return {error.what(), launch.file, launch.line, index};
  } catch (...) {
    return {"an exception of unknown type", launch.file, launch.line, index};
  }
}

}  // namespace

void rethrow_with_index(Index index) { throw FailedItem(index, std::current_exception()); }

ChunkedRun::ChunkedRun(const CpuTask& task, const Submission& submission, Index chunks_wanted,
                       const RunMode& mode, std::vector<ValueSlot>& scratch)
    : task_(task),
      info_(submission.info),
      mode_(mode),
      chunk_size_(chunk_size_for(task.size(), chunks_wanted)),
      chunks_(divide_up(task.size(), chunk_size_)),
      values_(scratch),
      subtrees_(submission.subtrees) {
  const auto slots = static_cast<std::size_t>(2 * chunks_wanted);
  if (values_.size() < slots) values_.resize(slots);
  if (subtrees_ == nullptr) return;
  subtree_values_ =
      submission.subtrees->cut(std::countr_zero(static_cast<std::uint64_t>(chunk_size_)));
  chunks_ = subtrees_->cover().blocks() + 2;
}

void ChunkedRun::run(Index chunk) noexcept {
  try {
    if (subtrees_ != nullptr) return run_subtrees(chunk);
    const Index begin = info_.first + chunk * chunk_size_;
    if (begin > failed_index_.load(std::memory_order_relaxed)) return;
    task_.run(begin, std::min(begin + chunk_size_, info_.first + task_.size()), &values_[chunk],
              mode_);
  } catch (...) {
    note_failure();
  }
}

// The first and the last chunk take the small subtrees on their side.
void ChunkedRun::run_subtrees(Index chunk) {
  const Cover& cover = subtrees_->cover();
  const Index end = chunk + 1 == chunks_ ? cover.count() : cover.level + chunk;
  for (Index k = chunk == 0 ? 0 : cover.level + chunk - 1; k < end; ++k) {
    const auto [first, size] = cover.subtree(k);
    if (size > 0) task_.run(first, first + size, subtree_values_ + k * task_.value_bytes(), mode_);
  }
}

void ChunkedRun::note_failure() noexcept {
  // A failure outside any item, as in a finish, takes the index after the last.
  Index index = info_.first + task_.size();
  std::exception_ptr cause;
  try {
    throw;
  } catch (const FailedItem& item) {
    index = item.index;
    cause = item.cause;
  } catch (...) {
    cause = std::current_exception();
  }
  const std::scoped_lock lock(failure_mutex_);
  if (index >= failed_index_) return;
  failed_index_ = index;
  failure_ = cause;
}

std::optional<KernelError> ChunkedRun::finish() {
  if (!failure_ && task_.value_bytes() > 0 && subtrees_ == nullptr) {
    try {
      for (Index width = 1; width < chunks_; width *= 2) {
        for (Index left = 0; left + width < chunks_; left += 2 * width) {
          task_.combine(&values_[left], &values_[left + width]);
        }
      }
      task_.finish(values_.data(), mode_.opening);
    } catch (...) {
      note_failure();
    }
  }
  if (!failure_) return std::nullopt;
  return as_kernel_error(failure_, failed_index_, info_);
}

}  // namespace ferrule::detail
