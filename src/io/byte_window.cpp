#include "io/byte_window.hpp"

namespace ferrule::detail {
namespace {

constexpr std::size_t window_size = std::size_t{1} << 20;

}  // namespace

ByteWindow::ByteWindow(InputFile& file, bool holds_all) : file_(file) {
  file.widen(holds_all ? SIZE_MAX : window_size);
  if (!file.window_reaches_end() && !file.is_compressed() && file.size_on_disk() > 0) {
    size_ = file.size_on_disk();
    return;
  }
  while (!file.window_reaches_end()) move_to(start_ + std::ssize(file.window()));
  size_ = start_ + std::ssize(file.window());
}

void ByteWindow::move_to(Index position) {
  if (position >= start_ && position <= start_ + std::ssize(file_.window())) {
    file_.consume(position - start_);
  } else {
    file_.seek(position);
  }
  start_ = position;
  file_.widen(window_size);
  if (std::ssize(file_.window()) < smaller<Index>(size_ - position, 16)) {
    file_.fail(0, "the file shrank while it was being read");
  }
}

}  // namespace ferrule::detail
