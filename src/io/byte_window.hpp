#pragma once

#include "io/input_file.hpp"

namespace ferrule::detail {

// A binary file's bytes at any position. It holds them all, or where memory must not grow with the
// file, a few megabytes. Going back is then slow in a gzipped file, and impossible in a pipe.
class ByteWindow {
 public:
  // Nothing of the file has been consumed.
  ByteWindow(InputFile& file, bool holds_all);

  Index size() const { return size_; }

  // At most 16 bytes that lie within the file, good until the next call.
  const char* at(Index position, Index count) {
    if (position < start_ || position + count > start_ + std::ssize(file_.window()))
      move_to(position);
    return file_.window().data() + (position - start_);
  }

 private:
  void move_to(Index position);

  InputFile& file_;
  Index start_ = 0;
  Index size_ = 0;
};

}  // namespace ferrule::detail
