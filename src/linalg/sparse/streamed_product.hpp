#pragma once

// A GPU's product for rows of uneven length, where a thread for each row would leave many lanes
// idle. A team multiplies a window of the CSR entries, whatever their rows, and then sums each
// segment that begins there.

#include "linalg/product_update.hpp"
#include "linalg/sparse/renumbering.hpp"
#include "linalg/sparse/row_order.hpp"

namespace ferrule::detail {

// The entries are cut into cells of a segment's size. A window has the segments that begin in so
// many cells, and so may end in the next one.
inline constexpr int cells_per_window = 7;
inline constexpr int entries_per_window = cells_per_window * segment_size;

struct alignas(16) Window {
  static constexpr Column is_wide = -1;

  // The rows that begin in it.
  Column first_row;
  Column rows;
  Column lowest_column;   // if all are within 16 bits of that
  std::uint16_t skipped;  // entries of its first cell
  std::uint16_t size;

  FERRULE_INLINE Index start(Index number) const { return number * entries_per_window + skipped; }
};

// A later segment of a long row. At most one begins in each cell.
struct alignas(2) LaterSegment {
  std::uint8_t place;  // in its cell
  std::uint8_t length;
};

struct StreamedLayout {
  static constexpr std::uint16_t is_long = 1U << 15;

  Array<Window> windows;
  Array<std::uint16_t> row_starts;  // in their windows, plus `is_long`
  Array<Index> long_rows;           // of several segments
  Array<LaterSegment> later_segments;
  Array<std::uint16_t> distances;  // of the entries from their windows' lowest columns
  // With one, the rest describes its pattern.
  std::optional<Renumbering> renumbering;

  // Narrow columns repay their making where a matrix is applied often, and its rows are local.
  enum class Columns : std::uint8_t { as_given, narrow };

  StreamedLayout(Context& ctx, const Pattern& pattern, Columns columns);
  StreamedLayout(Context& ctx, Renumbering made);
};

// Unless they are renumbered, it reads the CSR values and has no copy of them.
template <Number T>
class StreamedStorage {
 public:
  explicit StreamedStorage(std::shared_ptr<const StreamedLayout> layout);

  void load(Context& ctx, const Pattern& pattern, const Vector<T>& values);
  void multiply(Context& ctx, const Pattern& pattern, const Vector<T>& values, const Vector<T>& x,
                Vector<T>& y, const ProductUpdate<T>& update) const;

 private:
  std::shared_ptr<const StreamedLayout> layout_;
  Array<T> renumbered_values_;
};

}  // namespace ferrule::detail
