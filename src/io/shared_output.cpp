#include "io/shared_output.hpp"

#include <cstddef>

namespace ferrule::detail {

SharedOutput::SharedOutput(ProcessGroup* group, const std::string& path, bool compress)
    : group_(group) {
  if (group == nullptr || group->placement().rank == 0) file_.emplace(path, compress);
  if (group != nullptr) block_ = std::make_shared<Block>();
}

const Round& SharedOutput::round() { return round_ ? *round_ : round_.emplace(*group_, block_); }

void SharedOutput::send(std::string_view bytes) {
  block_->length = bytes.copy(block_->bytes, block_size);
  round().send(0, block_.get(), offsetof(Block, bytes) + block_->length);
  round().wait();
}

void SharedOutput::put(std::string_view bytes) {
  if (observer_) observer_(bytes);
  file_->write(bytes);
}

void SharedOutput::write(std::string_view bytes) {
  if (file_) return put(bytes);
  for (; !bytes.empty(); bytes.remove_prefix(block_->length)) send(bytes);
}

void SharedOutput::end_section() {
  if (group_ != nullptr) gather_section();
  observer_ = nullptr;
}

void SharedOutput::gather_section() {
  if (!file_) send("");
  for (int rank = 1; file_ && rank < group_->placement().ranks;) {
    round().receive(rank, block_.get(), sizeof(Block));
    round().wait();
    put({block_->bytes, block_->length});
    if (block_->length == 0) ++rank;
  }
  round().finish();
  round_.reset();
}

void SharedOutput::commit() {
  if (file_) file_->commit();
}

}  // namespace ferrule::detail
