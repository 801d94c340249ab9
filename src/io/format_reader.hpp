#pragma once

#include <ferrule/io/files.hpp>
#include <utility>

#include "io/input_file.hpp"
#include "linalg/sparse/triplet_plan.hpp"

namespace ferrule::detail {

// The part of a matrix that a rank wants. A reader may give it more columns.
struct Selection {
  Interval rows;
  Interval cols;
  // Of the rows, if each rank wants all columns of its own.
  const Layout* owners = nullptr;

  bool holds(Index row, Index column) const {
    return row >= rows.begin && row < rows.end && column >= cols.begin && column < cols.end;
  }
};

// The selected rows, numbered from zero, with the file's columns.
template <class T>
struct SelectedRows {
  std::shared_ptr<Pattern> pattern;
  Vector<T> values;

  // The values come in the file's order. With no plan, that is the pattern's.
  SelectedRows(Context& host, std::shared_ptr<Pattern> sorted, const TripletPlan* plan,
               Vector<T> given)
      : pattern(std::move(sorted)), values(std::move(given)) {
    if (plan == nullptr || (plan->order.empty() && plan->starts.empty())) return;
    const Vector<T> unsorted = std::exchange(values, Vector<T>(pattern->nnz()));
    gather_values(host, *plan, unsorted, values);
  }
};

// An open file of one format.
class FormatReader {
 public:
  FormatReader(InputFile input, const ReadOptions& options)
      : file(std::move(input)), communicator(options.communicator) {}
  FormatReader(const FormatReader&) = delete;
  FormatReader& operator=(const FormatReader&) = delete;
  virtual ~FormatReader() = default;

  InputFile file;
  Communicator communicator;
  FileInfo info;
  bool was_read = false;
  // The right-hand sides, where they have a reader of their own.
  std::unique_ptr<FormatReader> rhs_reader;
};

// Unpacks the file, and finds its format.
std::unique_ptr<FormatReader> open_reader(InputFile file, const ReadOptions& options);

// Throws unless both sides fit a matrix.
void require_dimensions(const InputFile& file, Index line, Index rows, Index cols);

}  // namespace ferrule::detail
