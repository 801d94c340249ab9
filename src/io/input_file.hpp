#pragma once

#include <string_view>
#include <vector>

#include "io/byte_source.hpp"

namespace ferrule::detail {

// A file's unpacked bytes, through a window that moves forward.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  // Messages call it by that name.
  InputFile(std::string name, std::unique_ptr<ByteSource> source)
      : name_(std::move(name)), source_(std::move(source)) {}

  const std::string& name() const { return name_; }
  // The same file, at its start.
  InputFile reopen() const;

  std::string_view window() const { return {buffer_.data() + start_, end_ - start_}; }
  // Widens the window to `bytes`, or to the end of the file. It moves the window's memory.
  void widen(std::size_t bytes);
  void consume(std::size_t bytes) { start_ += bytes; }
  // Consumes bytes and returns them. They then live in `holder`, however the window moves.
  std::string_view take(std::size_t bytes, std::vector<char>& holder);
  // Empties the window, and goes on from that unpacked byte. The file then seems to end at `end`.
  void seek(Index position, Index end = no_index);
  // That of the window's start.
  Index position() const { return next_byte_ - std::ssize(window()); }

  bool is_compressed() const { return source_->is_compressed(); }
  bool window_reaches_end() const { return reaches_end_; }

  // Zero for a pipe.
  Index size_on_disk() const { return source_->size_on_disk(); }
  Index read_from_disk() const { return source_->read_from_disk(); }
  double share_read() const;

  // Throws `FileError`. Line zero stands for none.
  [[noreturn]] void fail(Index line, std::string_view cause) const;

 private:
  template <class Action>
  auto naming_faults(const Action& action) const;

  std::string name_;
  std::unique_ptr<ByteSource> source_;
  Index next_byte_ = 0;
  Index first_byte_ = 0;
  Index end_byte_ = no_index;
  std::vector<char> buffer_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  bool reaches_end_ = false;
};

}  // namespace ferrule::detail
