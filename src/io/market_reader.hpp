#pragma once

#include "io/format_reader.hpp"
#include "io/market_entries.hpp"

namespace ferrule::detail {

class HelperThreads;

class MarketReader final : public FormatReader {
 public:
  MarketReader(InputFile input, const ReadOptions& options);

  template <class T>
  SelectedRows<T> read(Context& host, const Selection& selection);

 private:
  // Returns their number. With `expected` at -1, any will do.
  template <class T>
  Index read_entries(MarketEntries<T>& all, Index expected);
  template <class T>
  Index read_blocks(HelperThreads& helpers, MarketEntries<T>& all, Index expected);
  bool can_share_out(const Selection& selection) const;
  template <class T>
  std::optional<MarketEntries<T>> read_together(const Selection& selection);

  MarketHeader header_;
  std::function<void(double)> progress_;
};

}  // namespace ferrule::detail
