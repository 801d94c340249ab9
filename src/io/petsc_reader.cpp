#include "io/petsc_reader.hpp"

#include <cmath>
#include <ferrule/parallel/sort.hpp>

#include "io/petsc_format.hpp"
#include "io/petsc_numbers.hpp"
#include "linalg/number_types.hpp"
#include "runtime/format_text.hpp"

namespace ferrule::detail {
namespace {

constexpr Index header_indices = 4;

bool is_matrix_or_vector(Index id) { return id == petsc_matrix_id || id == petsc_vector_id; }

const char* precision_name(Index width) {
  return width == 4 ? "single" : width == 8 ? "double" : "quadruple";
}

}  // namespace

int PetscReader::index_width(InputFile& file) {
  file.widen(header_indices * sizeof(std::int64_t));
  const std::string_view start = file.window();
  if (start.size() >= 4 && is_matrix_or_vector(load_big_endian<std::int32_t>(&start.front())))
    return 4;
  if (start.size() >= 8 && is_matrix_or_vector(load_big_endian<std::int64_t>(&start.front())))
    return 8;
  return 0;
}

Index PetscReader::index_at(Index position) const {
  // The header is read first, so that a file beyond the limits is refused at once.
  const Index known = bytes_ ? size() : std::ssize(file.window());
  if (position + index_width_ > known)
    file.fail(0, format_text("the file is cut short at byte {}", known));
  const char* bytes = bytes_ ? bytes_->at(position, index_width_) : file.window().data() + position;
  return index_width_ == 4 ? load_big_endian<std::int32_t>(bytes)
                           : load_big_endian<std::int64_t>(bytes);
}

void PetscReader::read_header() {
  is_matrix_ = index_at(0) == petsc_matrix_id;
  info.rows = index_at(index_width_);
  info.cols = is_matrix_ ? index_at(2 * index_width_) : 1;
  require_dimensions(file, 0, info.rows, info.cols);
  entries_ = is_matrix_ ? index_at(3 * index_width_) : info.rows;
  if (entries_ == -1)
    file.fail(0, "PETSc's native dense format is not supported; save the matrix as AIJ");
  if (entries_ < 0 || entries_ > max_sort_size) {
    file.fail(0, format_text("it claims {} entries; the limit is {}", entries_, max_sort_size));
  }
  values_start_ = index_width_ * (is_matrix_ ? header_indices + info.rows + entries_ : 2);
}

bool PetscReader::is_object_boundary(Index position) const {
  // All of PETSc's class ids lie near those two.
  constexpr Index id_range = 16;
  return position == size() ||
         (position + index_width_ <= size() && index_at(position) > petsc_matrix_id - id_range &&
          index_at(position) < petsc_matrix_id + id_range);
}

// The values must end where the file does, or where another object begins. Zero if no width fits.
// The narrowest comes first, since a wider one may also fit by swallowing the next object.
Index PetscReader::find_value_width(Index start, Index count) const {
  if (count == 0) return is_object_boundary(start) ? 8 : 0;
  for (const Index width : {4, 8, 16, 32}) {
    if (is_object_boundary(start + count * width)) return width;
  }
  return 0;
}

// Whether the values are complex, if our note on that is at `position`, which then moves past it.
std::optional<bool> PetscReader::read_type_note(Index& position) const {
  const auto field = [&](Index k) { return index_at(position + k * index_width_); };
  if (position + 4 * index_width_ > size() || field(0) != petsc_index_set_id || field(1) != 2 ||
      field(2) != type_note_tag) {
    return {};
  }
  const bool says_complex = field(3) != 0;
  position += 4 * index_width_;
  return says_complex;
}

// Likewise moves past a right-hand side.
void PetscReader::find_rhs(Index& position) {
  if (!is_matrix_ || position == size() || index_at(position) != petsc_vector_id) return;
  if (const Index length = index_at(position + index_width_); length != info.rows) {
    info.warning =
        format_text("the vector after the matrix has {} rows, not {}, so it is no right-hand side",
                    length, info.rows);
    return;
  }
  rhs_start_ = position + 2 * index_width_;
  if (entries_ == 0) value_width_ = find_value_width(rhs_start_, info.rows);
  position = rhs_start_ + info.rows * value_width_;
  if (value_width_ == 0 || !is_object_boundary(position))
    file.fail(0, "the right-hand side after the matrix is cut short or damaged");
  info.has_rhs = true;
}

// It shows a build in single precision.
bool PetscReader::has_later_vector_of_floats() const {
  for (Index at = values_start_ + 8 * entries_; at < size() && index_at(at) == petsc_vector_id;) {
    const Index length = index_at(at + index_width_);
    at += 2 * index_width_;
    const Index width = length >= 0 && length <= size() ? find_value_width(at, length) : 0;
    if (width == 4) return true;
    if (width != 8) break;
    at += length * width;
  }
  return false;
}

void PetscReader::choose_number_type(std::optional<bool> noted, PetscNumbers stated) {
  const bool is_narrow = value_width_ == 8;
  if (!is_narrow && value_width_ != 16) {
    info.is_complex = value_width_ == 32;
  } else if (stated == PetscNumbers::complex || (stated == PetscNumbers::real && is_narrow)) {
    info.is_complex = stated == PetscNumbers::complex;
  } else if (noted || (is_narrow && has_later_vector_of_floats())) {
    info.is_complex = noted.value_or(true);
  } else {
    NumberEvidence evidence(value_width_);
    for (Index k = 0; k < entries_; ++k)
      evidence.add({bytes_->at(values_start_ + k * value_width_, value_width_),
                    static_cast<std::size_t>(value_width_)});
    // One statement may cover a real matrix and a complex right-hand side, so `real` does not
    // overrule what are clearly complex doubles.
    const bool is_stated = stated == PetscNumbers::real && !evidence.is_clear();
    info.is_complex = evidence.is_complex() && !is_stated;
    if (is_stated || evidence.is_clear()) return;
    info.warning += format_text(
        "{}its values were read as {} in {} precision, but a PETSc file does not say, and one may "
        "be "
        "{}; to be sure, state whether they are real or complex",
        info.warning.empty() ? "" : "; ", info.is_complex ? "complex" : "real",
        precision_name(part_width()), evidence.example());
  }
}

PetscReader::PetscReader(InputFile input, const ReadOptions& options)
    : FormatReader(std::move(input), options), index_width_(index_width(file)) {
  read_header();
  bytes_.emplace(file, communicator.size() == 1);
  value_width_ = find_value_width(values_start_, entries_);
  if (value_width_ == 0) {
    file.fail(0, format_text("the file is cut short or damaged: its {} bytes do not fit {} entries "
                             "of any number type",
                             size(), entries_));
  }
  Index next = values_start_ + entries_ * value_width_;
  // The note comes before a right-hand side only where two files were joined.
  std::optional<bool> noted = read_type_note(next);
  find_rhs(next);
  if (!noted) noted = read_type_note(next);
  choose_number_type(noted, options.petsc_numbers);
  info.format = format_text("PETSc binary {}, {}-bit indices, {} {}",
                            is_matrix_ ? "matrix" : "vector", 8 * index_width_,
                            info.is_complex ? "complex" : "real", precision_name(part_width()));
}

template <class T>
std::vector<T> PetscReader::values(Index start, Index count) const {
  const Index width = part_width();
  const auto part = [&](Index position) {
    const double wide = load_real(bytes_->at(position, width), width);
    if (!(std::abs(wide) <= Limits<Real<T>>::largest)) {
      file.fail(0, format_text("the value {} at byte {} is not finite{}", wide, position,
                               std::isfinite(wide) ? " in single precision" : ""));
    }
    return static_cast<Real<T>>(wide);
  };
  std::vector<T> values(count);
  for (Index k = 0; k < count; ++k) {
    values[k] = part(start + k * value_width_);
    if constexpr (is_complex<T>) {
      if (info.is_complex) values[k].im = part(start + k * value_width_ + width);
    }
  }
  return values;
}

template <class T>
SelectedRows<T> PetscReader::read(Context& host, const Selection& selection) {
  const auto [first_row, end_row] = selection.rows;
  std::vector<Index> offsets{0};
  offsets.reserve(end_row - first_row + 1);
  Index total = 0;
  Index first_entry = 0;
  for (Index row = 0; row < info.rows; ++row) {
    const Index length = is_matrix_ ? index_at((header_indices + row) * index_width_) : 1;
    if (length < 0 || length > entries_ - total) {
      file.fail(0, format_text("row {} claims {} entries, which does not fit the {} in all", row,
                               length, entries_));
    }
    total += length;
    if (row < first_row) first_entry = total;
    if (row >= first_row && row < end_row) offsets.push_back(total - first_entry);
  }
  if (total != entries_) {
    file.fail(0, format_text("its rows have {} entries, but its header says {}", total, entries_));
  }
  const Index count = offsets.back();
  std::vector<Column> columns(count);
  for (Index k = first_entry; k < first_entry + count && is_matrix_; ++k) {
    const Index column = index_at((header_indices + info.rows + k) * index_width_);
    if (column < 0 || column >= info.cols) {
      file.fail(
          0, format_text("the column {} of entry {} is outside 0 to {}", column, k, info.cols - 1));
    }
    columns[k - first_entry] = static_cast<Column>(column);
  }
  std::shared_ptr<const TripletPlan> plan;
  auto pattern =
      pattern_from_csr(host, end_row - first_row, info.cols, Array<Index>(std::move(offsets)),
                       Array<Column>(std::move(columns)), plan);
  return {host, std::move(pattern), plan.get(),
          Vector<T>(values<T>(values_start_ + first_entry * value_width_, count))};
}

#define INSTANTIATE(T)                                                    \
  template SelectedRows<T> PetscReader::read(Context&, const Selection&); \
  template std::vector<T> PetscReader::values(Index, Index) const;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
