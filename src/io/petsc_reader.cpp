#include "io/petsc_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ferrule/parallel/sort.hpp>
#include <set>

#include "io/petsc_format.hpp"
#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

constexpr Index header_indices = 4;

bool is_matrix_or_vector(Index id) { return id == petsc_matrix_id || id == petsc_vector_id; }

enum class Verdict : std::uint8_t { real, complex, unclear };

// A double's second four bytes are the end of its fraction. Read as a float, they are zero or of
// any size at all, whereas an imaginary part is of the size of the real parts.
Verdict judge_eight_byte_values(ByteWindow& bytes, Index start, Index count) {
  constexpr float plausible_ratio = 0x1p12F;
  constexpr std::size_t convincing_variety = 8;
  float largest = 0;
  for (Index k = 0; k < count; ++k)
    largest = std::max(largest, std::abs(load_big_endian<float>(bytes.at(start + 8 * k, 4))));
  Index implausible = 0;
  Index plausible = 0;
  std::set<std::uint32_t> variety;
  bool all_are_short = true;
  for (Index k = 0; k < count; ++k) {
    const auto bits = load_big_endian<std::uint32_t>(bytes.at(start + 8 * k + 4, 4));
    const float size = std::abs(same_bits<float>(bits));
    if (bits << 3 == 0) continue;  // a double that was once a float ends like this
    if (!(size <= largest * plausible_ratio)) return Verdict::real;
    ++(size < largest / plausible_ratio ? implausible : plausible);
    all_are_short &= (bits & 0xff) == 0;
    if (variety.size() < convincing_variety) variety.insert(bits << 9);
  }
  if (plausible <= implausible) return Verdict::real;
  const bool convinces =
      implausible == 0 && (all_are_short || variety.size() == convincing_variety);
  return convinces ? Verdict::complex : Verdict::unclear;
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
    file.fail(0, fmt::format("the file is cut short at byte {}", known));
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
    file.fail(0, fmt::format("it claims {} entries; the limit is {}", entries_, max_sort_size));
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
Index PetscReader::find_value_width(Index start, Index count) const {
  for (const Index width : {8, 16, 4}) {
    if (is_object_boundary(start + count * width)) return width;
  }
  return 0;
}

bool PetscReader::holds_complex_floats() {
  // A later vector of floats shows a build in single precision.
  for (Index at = values_start_ + 8 * entries_; at < size() && index_at(at) == petsc_vector_id;) {
    const Index length = index_at(at + index_width_);
    at += 2 * index_width_;
    const Index width = length >= 0 && length <= size() ? find_value_width(at, length) : 0;
    if (width == 4) return true;
    if (width != 8) break;
    at += length * width;
  }
  const Verdict verdict = judge_eight_byte_values(*bytes_, values_start_, entries_);
  if (verdict != Verdict::real) {
    info.warning = fmt::format(
        "its values were read as {}, but a PETSc file does not say; to be sure, state whether they "
        "are real or complex",
        verdict == Verdict::complex ? "complex floats" : "doubles");
  }
  return verdict == Verdict::complex;
}

PetscReader::PetscReader(InputFile input, const ReadOptions& options)
    : FormatReader(std::move(input), options), index_width_(index_width(file)) {
  read_header();
  bytes_.emplace(file, communicator.size() == 1);
  value_width_ = find_value_width(values_start_, entries_);
  if (value_width_ == 0) {
    file.fail(0, fmt::format("the file is cut short or damaged: its {} bytes do not fit {} entries "
                             "of any number type",
                             size(), entries_));
  }
  const bool is_open = value_width_ == 8 && options.petsc_numbers == PetscNumbers::automatic;
  info.is_complex = is_open
                        ? holds_complex_floats()
                        : value_width_ == 16 ||
                              (value_width_ == 8 && options.petsc_numbers == PetscNumbers::complex);
  info.format =
      fmt::format("PETSc binary {}, {}-bit indices, {} {}", is_matrix_ ? "matrix" : "vector",
                  8 * index_width_, info.is_complex ? "complex" : "real",
                  value_width_ / (info.is_complex ? 2 : 1) == 4 ? "single" : "double");

  const Index next = values_start_ + entries_ * value_width_;
  if (!is_matrix_ || next == size() || index_at(next) != petsc_vector_id) return;
  if (const Index length = index_at(next + index_width_); length != info.rows) {
    info.warning =
        fmt::format("the vector after the matrix has {} rows, not {}, so it is no right-hand side",
                    length, info.rows);
    return;
  }
  rhs_start_ = next + 2 * index_width_;
  if (!is_object_boundary(rhs_start_ + info.rows * value_width_)) {
    file.fail(0, "the right-hand side after the matrix is cut short or damaged");
  }
  info.has_rhs = true;
}

template <class T>
std::vector<T> PetscReader::values(Index start, Index count) const {
  const Index part_width = value_width_ / (info.is_complex ? 2 : 1);
  const auto part = [&](Index position) {
    const char* bytes = bytes_->at(position, part_width);
    const double wide =
        part_width == 4 ? load_big_endian<float>(bytes) : load_big_endian<double>(bytes);
    if (!(std::abs(wide) <= Limits<Real<T>>::largest)) {
      file.fail(0, fmt::format("the value {} at byte {} is not finite{}", wide, position,
                               std::isfinite(wide) ? " in single precision" : ""));
    }
    return static_cast<Real<T>>(wide);
  };
  std::vector<T> values(count);
  for (Index k = 0; k < count; ++k) {
    values[k] = part(start + k * value_width_);
    if constexpr (is_complex<T>) {
      if (info.is_complex) values[k].im = part(start + k * value_width_ + part_width);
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
      file.fail(0, fmt::format("row {} claims {} entries, which does not fit the {} in all", row,
                               length, entries_));
    }
    total += length;
    if (row < first_row) first_entry = total;
    if (row >= first_row && row < end_row) offsets.push_back(total - first_entry);
  }
  if (total != entries_) {
    file.fail(0, fmt::format("its rows have {} entries, but its header says {}", total, entries_));
  }
  const Index count = offsets.back();
  std::vector<Column> columns(count);
  for (Index k = first_entry; k < first_entry + count && is_matrix_; ++k) {
    const Index column = index_at((header_indices + info.rows + k) * index_width_);
    if (column < 0 || column >= info.cols) {
      file.fail(
          0, fmt::format("the column {} of entry {} is outside 0 to {}", column, k, info.cols - 1));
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
