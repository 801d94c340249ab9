#pragma once

#include "io/format_reader.hpp"
#include "io/market_entries.hpp"

namespace ferrule::detail {

class MarketReader final : public FormatReader {
 public:
  MarketReader(InputFile input, const ReadOptions& options);

  template <class T>
  SelectedRows<T> read(Context& host, const Selection& selection);

 private:
  template <class T>
  void read_entries(MarketEntries<T>& all);

  MarketHeader header_;
  std::function<void(double)> progress_;
};

}  // namespace ferrule::detail
