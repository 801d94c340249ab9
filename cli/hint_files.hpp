#pragma once

#include <ferrule/precond/hints.hpp>

#include "source.hpp"

namespace cli {

// The files that tell more about a system than its matrix does.
class HintFiles {
 public:
  explicit HintFiles(const Arguments& arguments);

  bool is_complex() const { return modes_ && modes_->is_complex(); }

  template <class T>
  ferrule::SystemHints<T> read(ferrule::Context& ctx, const ferrule::Layout& layout);

 private:
  std::optional<Source> modes_;
  std::optional<Source> coordinates_;
  std::optional<Source> fields_;
  std::optional<Source> gradient_;
};

}  // namespace cli
