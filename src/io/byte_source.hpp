#pragma once

#include <ferrule/portable/index.hpp>
#include <memory>
#include <stdexcept>
#include <string>

namespace ferrule::detail {

// Why a source cannot go on. Its file adds the name.
class SourceFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A stream of unpacked bytes.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // It gives fewer only at the end.
  virtual std::size_t read(char* to, std::size_t bytes) = 0;
  virtual void seek(Index position) = 0;
  // Another stream of the same bytes, at their start.
  virtual std::unique_ptr<ByteSource> reopen() const = 0;

  virtual bool is_compressed() const = 0;
  // Zero for a pipe.
  virtual Index size_on_disk() const = 0;
  virtual Index read_from_disk() const = 0;
};

// It unpacks gzip by itself, since zlib checks that format's checksum and libarchive does not.
std::unique_ptr<ByteSource> open_on_disk(const std::string& path);

}  // namespace ferrule::detail
