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
  std::optional<bool> read_type_note(Index& position) const;
  void find_rhs(Index& position);
  bool has_later_vector_of_floats() const;
  void choose_number_type(std::optional<bool> noted, PetscNumbers stated);
  Index part_width() const { return value_width_ / (info.is_complex ? 2 : 1); }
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
