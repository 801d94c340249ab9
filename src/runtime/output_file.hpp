#pragma once

#include <string>
#include <string_view>

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's

namespace ferrule::detail {

// A file that appears whole at `commit`, or not at all. A device or pipe is written directly.
class OutputFile {
 public:
  OutputFile(std::string path, bool compress);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() { discard(); }

  void write(std::string_view bytes);
  void commit();

 private:
  void open_temporary();
  [[noreturn]] void fail();
  void discard() noexcept;

  std::string path_;
  std::string target_;     // the path with its links followed
  std::string temporary_;  // empty when writing directly
  int descriptor_ = -1;
  gzFile_s* stream_ = nullptr;
};

}  // namespace ferrule::detail
