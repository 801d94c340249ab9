// A dense array from numpy.save, and a sparse matrix from scipy.sparse.save_npz.

#include <algorithm>
#include <cmath>

#include "io/archive.hpp"
#include "io/list_reader.hpp"
#include "io/npy_array.hpp"
#include "io/text_fields.hpp"
#include "runtime/format_text.hpp"

namespace ferrule::detail {
namespace {

// A dense array's zeros are not stored. A negative one is, so that a vector keeps its bits.
bool is_stored(Complex<double> value) {
  return value != Complex<double>{0} || std::signbit(value.re) || std::signbit(value.im);
}

class NpyReader final : public ListReader {
 public:
  NpyReader(InputFile input, const ReadOptions& options) : ListReader(std::move(input), options) {
    const std::vector<Index>& shape = array_.shape();
    if (shape.empty() || shape.size() > 2)
      file.fail(0, format_text("the array has {} dimensions, but needs one or two", shape.size()));
    set_sizes(0, shape[0], shape.size() == 2 ? shape[1] : 1, array_.size());
    info.is_complex = array_.is_complex();
    info.format = "NumPy array of " + quoted_field(array_.type());
  }

 private:
  void list_entries(const Sink& sink) override {
    for (Index k = 0; k < array_.size(); ++k) {
      const Complex<double> value = array_.next_number();
      if (!is_stored(value)) continue;
      array_.is_by_columns() ? sink(k % info.rows, k / info.rows, value)
                             : sink(k / info.cols, k % info.cols, value);
    }
  }

  NpyArray array_{file};
};

struct Member {
  InputFile file;
  NpyArray array{file};
};

// The members are unpacked side by side, so none is held in memory.
class NpzReader final : public ListReader {
 public:
  NpzReader(const Archive& archive, const ReadOptions& options)
      : ListReader(archive.open("data.npy"), options) {
    const auto open = [&](const std::string& name) {
      if (std::ranges::count(archive.members(), name + ".npy") == 0)
        archive.fail(format_text("the matrix lacks its array '{}'", name));
      return std::unique_ptr<Member>(new Member{archive.open(name + ".npy")});
    };
    layout_ = open("format")->array.next_text();
    const auto shape = open("shape");
    if (shape->array.size() != 2) archive.fail("the sparse array does not have two dimensions");
    const Index rows = shape->array.next_index("number of rows", 0, no_index);
    set_sizes(0, rows, shape->array.next_index("number of columns", 0, no_index), values_.size());
    info.is_complex = values_.is_complex();
    info.format =
        format_text("SciPy {} of {}", quoted_field(layout_), quoted_field(values_.type()));

    const std::size_t dimensions = layout_ == "bsr" ? 3 : layout_ == "dia" ? 2 : 1;
    if (values_.shape().size() != dimensions)
      file.fail(
          0, format_text("it has {} dimensions, but needs {}", values_.shape().size(), dimensions));
    if (layout_ == "csr" || layout_ == "csc" || layout_ == "bsr") {
      outer_ = open("indptr");
      inner_ = open("indices");
    } else if (layout_ == "coo") {
      outer_ = open("row");
      inner_ = open("col");
    } else if (layout_ == "dia") {
      outer_ = open("offsets");
    } else {
      archive.fail(format_text("the format {} is not one of csr, csc, bsr, coo, dia",
                               quoted_field(layout_)));
    }
  }

 private:
  void list_entries(const Sink& sink) override {
    if (layout_ == "coo") return list_triplets(sink);
    if (layout_ == "dia") return list_diagonals(sink);
    if (layout_ == "bsr") return list_blocks(sink);
    const bool is_by_rows = layout_ == "csr";
    visit_compressed(is_by_rows ? info.rows : info.cols, is_by_rows ? info.cols : info.rows,
                     [&](Index outer, Index inner) {
                       is_by_rows ? sink(outer, inner, values_.next_number())
                                  : sink(inner, outer, values_.next_number());
                     });
  }

  void visit_compressed(Index lines, Index across,
                        const std::function<void(Index outer, Index inner)>& visit) {
    if (outer_->array.size() != lines + 1)
      outer_->file.fail(
          0, format_text("it has {} elements, but needs {}", outer_->array.size(), lines + 1));
    Index entry = outer_->array.next_index("first offset", 0, 0);
    for (Index line = 0; line < lines; ++line) {
      const Index end = outer_->array.next_index("offset", entry, values_.shape()[0]);
      for (; entry < end; ++entry) visit(line, inner_->array.next_index("index", 0, across - 1));
    }
  }

  void list_triplets(const Sink& sink) {
    if (outer_->array.size() != values_.size() || inner_->array.size() != values_.size())
      file.fail(0, "the values and their indices differ in number");
    for (Index k = 0; k < values_.size(); ++k) {
      const Index row = outer_->array.next_index("row", 0, info.rows - 1);
      const Index column = inner_->array.next_index("column", 0, info.cols - 1);
      sink(row, column, values_.next_number());
    }
  }

  void list_blocks(const Sink& sink) {
    const Index count = values_.shape()[0];
    const Index height = values_.shape()[1];
    const Index width = values_.shape()[2];
    if (height == 0 || width == 0 || info.rows % height != 0 || info.cols % width != 0)
      file.fail(0, format_text("blocks of {} by {} do not tile the matrix", height, width));
    std::vector<std::pair<Index, Index>> corners;
    visit_compressed(info.rows / height, info.cols / width, [&](Index row, Index column) {
      corners.emplace_back(row * height, column * width);
    });
    const bool is_by_columns = values_.is_by_columns();
    for (Index k = 0; k < values_.size(); ++k) {
      const Complex<double> value = values_.next_number();
      const Index block = is_by_columns ? k % count : k / (height * width);
      if (block >= std::ssize(corners)) continue;
      sink(corners[block].first + k / (is_by_columns ? count : width) % height,
           corners[block].second + (is_by_columns ? k / (count * height) : k % width), value);
    }
  }

  // A diagonal's element j lies in column j.
  void list_diagonals(const Sink& sink) {
    const Index count = values_.shape()[0];
    const Index length = values_.shape()[1];
    std::vector<Index> offsets;
    while (std::ssize(offsets) < count)
      offsets.push_back(outer_->array.next_index("offset", -max_dimension, max_dimension));
    for (Index k = 0; k < values_.size(); ++k) {
      const Complex<double> value = values_.next_number();
      const Index column = values_.is_by_columns() ? k / count : k % length;
      const Index row = column - offsets[values_.is_by_columns() ? k % count : k / length];
      if (row >= 0 && row < info.rows && column < info.cols && value != Complex<double>{0})
        sink(row, column, value);
    }
  }

  NpyArray values_{file};
  std::string layout_;
  std::unique_ptr<Member> outer_;
  std::unique_ptr<Member> inner_;
};

}  // namespace

std::unique_ptr<FormatReader> try_npy(InputFile& file, const ReadOptions& options) {
  if (!file.window().starts_with(npy_magic)) return nullptr;
  return std::make_unique<NpyReader>(std::move(file), options);
}

std::unique_ptr<FormatReader> try_npz(const Archive& archive, const ReadOptions& options) {
  const auto has = [&](const char* name) {
    return std::ranges::count(archive.members(), name) > 0;
  };
  if (!has("format.npy") || !has("data.npy")) return nullptr;
  return std::make_unique<NpzReader>(archive, options);
}

}  // namespace ferrule::detail
