#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/signal_cleanup.hpp"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's

namespace ferrule::detail {

// A file that appears whole at `commit`, or not at all. A device, a pipe or an open descriptor,
// such as /dev/stdout, is written directly.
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
  bool name_temporary(const std::function<bool(const char*)>& create);
  [[noreturn]] void fail();
  void discard() noexcept;

  std::string path_;
  std::string target_;     // the path with its links followed; empty when writing directly
  std::string temporary_;  // empty while the new file has no name
  std::optional<SignalCleanup> cleanup_;
  int descriptor_ = -1;
  gzFile_s* stream_ = nullptr;
};

}  // namespace ferrule::detail
