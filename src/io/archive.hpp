#pragma once

// Archives, and streams in other compressions than gzip. Nothing is unpacked to disk.

#include "io/input_file.hpp"

namespace ferrule::detail {

enum class Packing : std::uint8_t { none, stream, archive };

// These take a file of which nothing has been consumed.
Packing packing_of(InputFile& file);
InputFile unpack_stream(InputFile file);

// A tar or zip file, which it goes through once for its list, and again for each member.
class Archive {
 public:
  explicit Archive(InputFile file);

  // The regular files, without the hidden ones that desktops add.
  const std::vector<std::string>& members() const { return members_; }
  InputFile open(const std::string& member) const;
  [[noreturn]] void fail(std::string_view cause) const { file_.fail(0, cause); }

 private:
  InputFile file_;
  std::vector<std::string> members_;
};

}  // namespace ferrule::detail
