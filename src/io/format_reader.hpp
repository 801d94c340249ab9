#pragma once

#include <ferrule/io/files.hpp>
#include <utility>

#include "io/input_file.hpp"

namespace ferrule::detail {

// An open file of one format.
class FormatReader {
 public:
  explicit FormatReader(InputFile input) : file(std::move(input)) {}
  FormatReader(const FormatReader&) = delete;
  FormatReader& operator=(const FormatReader&) = delete;
  virtual ~FormatReader() = default;

  InputFile file;
  FileInfo info;
  bool was_read = false;
};

// Throws unless both sides fit a matrix.
void require_dimensions(const InputFile& file, Index line, Index rows, Index cols);

}  // namespace ferrule::detail
