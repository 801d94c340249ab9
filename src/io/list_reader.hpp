#pragma once

#include <functional>

#include "io/format_reader.hpp"
#include "io/market_header.hpp"

namespace ferrule::detail {

// A format whose entries are listed one by one, on one thread and in double precision.
class ListReader : public FormatReader {
 public:
  ListReader(InputFile input, const ReadOptions& options)
      : FormatReader(std::move(input), options), progress_(options.progress) {}

  template <class T>
  SelectedRows<T> read(Context& host, const Selection& selection);

 protected:
  // It takes an entry that lies within the matrix, counted from zero.
  using Sink = std::function<void(Index row, Index column, Complex<double> value)>;

  virtual void list_entries(const Sink& sink) = 0;
  // Throws if the sizes are beyond the limits.
  void set_sizes(Index line, Index rows, Index cols, Index entries,
                 Symmetry symmetry = Symmetry::general);

 private:
  MarketHeader header_;
  std::function<void(double)> progress_;
};

// Each returns null, and leaves the file as it is, unless that has its format.
std::unique_ptr<FormatReader> try_harwell_boeing(InputFile& file, const ReadOptions& options);
std::unique_ptr<FormatReader> try_plain_column(InputFile& file, const ReadOptions& options);
std::unique_ptr<FormatReader> try_npy(InputFile& file, const ReadOptions& options);

class Archive;
// Null unless SciPy's save_npz has written it.
std::unique_ptr<FormatReader> try_npz(const Archive& archive, const ReadOptions& options);

}  // namespace ferrule::detail
