#pragma once

#include <ferrule/portable/index.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's

namespace ferrule::detail {

// A file's bytes, unpacked if it is gzipped, through a window that moves forward.
class InputFile {
 public:
  explicit InputFile(std::string path);

  std::string_view window() const { return {buffer_.data() + start_, end_ - start_}; }
  // Widens the window to `bytes`, or to the end of the file. It moves the window's memory.
  void widen(std::size_t bytes);
  void consume(std::size_t bytes) { start_ += bytes; }
  // Consumes bytes and returns them. They then live in `holder`, however the window moves.
  std::string_view take(std::size_t bytes, std::vector<char>& holder);
  // Empties the window, and goes on from that unpacked byte. The file then seems to end at `end`.
  void seek(Index position, Index end = no_index);
  // That of the window's start.
  Index position() const;

  bool is_compressed() const;
  bool window_reaches_end() const { return reaches_end_; }

  // Zero for a pipe.
  Index size_on_disk() const { return size_on_disk_; }
  double share_read() const;

  // Throws `FileError`. Line zero stands for none.
  [[noreturn]] void fail(Index line, std::string_view cause) const;

 private:
  struct Close {
    void operator()(gzFile_s* stream) const;
  };

  std::string path_;
  std::unique_ptr<gzFile_s, Close> stream_;
  Index size_on_disk_ = 0;
  Index first_byte_ = 0;
  Index end_byte_ = no_index;
  std::vector<char> buffer_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  bool reaches_end_ = false;
};

}  // namespace ferrule::detail
