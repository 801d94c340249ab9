#pragma once

#include "io/byte_window.hpp"
#include "io/format_reader.hpp"

namespace ferrule::detail {

class PetscReader final : public FormatReader {
 public:
  // The width of the indices, or zero if the file is not PETSc's.
  static int index_width(InputFile& file);

  PetscReader(InputFile input, const ReadOptions& options);

  template <class T>
  SelectedRows<T> read(Context& host, const Selection& selection);
  template <class T>
  Vector<T> rhs(const Layout& layout) const {
    return {layout, values<T>(rhs_start_ + layout.first() * value_width_, layout.local_size())};
  }

 private:
  Index size() const { return bytes_->size(); }
  Index index_at(Index position) const;
  void read_header();
  bool is_object_boundary(Index position) const;
  Index find_value_width(Index start, Index count) const;
  bool holds_complex_floats();
  template <class T>
  std::vector<T> values(Index start, Index count) const;

  mutable std::optional<ByteWindow> bytes_;
  Index index_width_;
  bool is_matrix_ = false;
  Index entries_ = 0;
  Index values_start_ = 0;
  Index value_width_ = 0;
  Index rhs_start_ = 0;
};

}  // namespace ferrule::detail
