#pragma once

#include "io/format_reader.hpp"
#include "io/market_header.hpp"

namespace ferrule::detail {

class MarketReader final : public FormatReader {
 public:
  MarketReader(InputFile input, const ReadOptions& options);

  template <class T>
  SparseMatrix<T> matrix(Context& host);

 private:
  MarketHeader header_;
  std::function<void(double)> progress_;
};

}  // namespace ferrule::detail
