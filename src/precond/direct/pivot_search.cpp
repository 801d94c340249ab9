#include "precond/direct/pivot_search.hpp"

#include <algorithm>

#include "dense/diagonal_block.hpp"
#include "dense/product.hpp"
#include "graph/elimination_tree.hpp"
#include "linalg/number_types.hpp"
#include "precond/direct/factors.hpp"

namespace ferrule::detail {
namespace {

// Rows and columns go by their places in the analysis's order.
template <class T>
struct Entry {
  Vertex row;
  Vertex column;
  T value;
};

// The scaled entries that each front assembles.
template <class T>
std::vector<std::vector<Entry<T>>> entries_by_front(const Analysis& analysis,
                                                    const SparseMap<T>& a) {
  const FrontTree& tree = analysis.tree;
  const Balance& balance = analysis.balance;
  const std::vector<Vertex> place_of = inverse_of(tree.order);
  const std::vector<Vertex> front_of = tree.front_of_each_place();
  const auto offsets = read(a.pattern()->offsets).on_host();
  const auto columns = read(a.pattern()->columns).on_host();
  const auto values = read(a.values()).on_host();
  std::vector<std::vector<Entry<T>>> entries(tree.size());
  for (Vertex i = 0; i < std::ssize(place_of); ++i) {
    const Vertex row = balance.row_of_column[tree.order[i]];
    for (Index e = offsets[row]; e < offsets[row + 1]; ++e) {
      const Vertex j = place_of[columns[e]];
      const T value = scaled(values[e], balance.row_exponents[row]);
      entries[front_of[smaller(i, j)]].push_back(
          {i, j, scaled(value, balance.column_exponents[columns[e]])});
    }
  }
  return entries;
}

// Its first `summed` rows and columns are complete, so a pivot may be any entry that they share.
template <class T>
struct DenseFront {
  std::vector<Vertex> rows;
  std::vector<Vertex> columns;
  Index summed = 0;
  std::vector<T> values;

  Index size() const { return std::ssize(rows); }
  T& at(Index i, Index j) { return values[i + j * size()]; }

  // Moves the pivots that it finds to the front, and returns their number.
  Index eliminate() {
    Index done = 0;
    for (Index untried = summed; done < untried;) {
      const Interval panel{done, smaller(done + panel_width, untried)};
      done = eliminate_within(panel);
      update_beyond(panel, done);
      for (Index failed = panel.end; failed > done;) swap_columns(--failed, --untried);
    }
    return done;
  }

  // Leaves the update to the parent, which begins with the pivots that were not found.
  void drop_first(Index count) {
    const Index rest = size() - count;
    std::vector<T> kept(rest * rest);
    for (Index j = 0; j < rest; ++j) std::copy_n(&at(count, count + j), rest, &kept[j * rest]);
    values = std::move(kept);
    for (std::vector<Vertex>* lines : {&rows, &columns})
      lines->erase(lines->begin(), lines->begin() + count);
    summed -= count;
  }

 private:
  // The column's own row is preferred, as any other adds to the fill.
  std::optional<Index> choose_row(Index p) {
    constexpr Real<T> least_share = 0.1;
    constexpr Real<T> least_share_of_rival = 0.25;
    const auto size_in = [&](Index i) { return size_of(at(i, p)); };
    Index best = p;
    for (Index i = p; i < summed; ++i) best = size_in(i) > size_in(best) ? i : best;
    Real<T> least = negligible_pivot<T>;
    for (Index i = summed; i < size(); ++i) least = larger(least, least_share * size_in(i));
    if (!(size_in(best) >= least)) return std::nullopt;
    const Index own = std::find(rows.begin() + p, rows.begin() + summed, columns[p]) - rows.begin();
    least = larger(least, least_share_of_rival * size_in(best));
    return own < summed && size_in(own) >= least ? own : best;
  }

  void swap_columns(Index p, Index q) {
    if (p == q) return;
    std::swap(columns[p], columns[q]);
    std::swap_ranges(&at(0, p), &at(0, p) + size(), &at(0, q));
  }

  // Returns the end of the pivots. The columns that have none follow them.
  Index eliminate_within(Interval panel) {
    Index p = panel.begin;
    for (Index untried = panel.end; p < untried;) {
      const std::optional<Index> row = choose_row(p);
      if (!row) {
        swap_columns(p, --untried);
        continue;
      }
      std::swap(rows[p], rows[*row]);
      for (Index j = panel.begin; j < size() && *row != p; ++j) std::swap(at(p, j), at(*row, j));
      const T inverse = T{1} / at(p, p);
      for (Index i = p + 1; i < size(); ++i) at(i, p) *= inverse;
      for (Index j = p + 1; j < panel.end; ++j) subtract_multiple(p, j, size());
      ++p;
    }
    return p;
  }

  // Of the pivot's column from column j, down to that row.
  void subtract_multiple(Index p, Index j, Index end) {
    const T factor = at(p, j);
    const T* from = &at(0, p);
    T* to = &at(0, j);
    for (Index i = p + 1; i < end; ++i) to[i] -= from[i] * factor;
  }

  void update_beyond(Interval panel, Index end_of_pivots) {
    const Index depth = end_of_pivots - panel.begin;
    if (depth == 0 || panel.end == size()) return;
    std::vector<T> upper(size() * depth);  // transposed
    for (Index j = panel.end; j < size(); ++j) {
      for (Index p = panel.begin; p < end_of_pivots; ++p) {
        subtract_multiple(p, j, end_of_pivots);
        upper[j + (p - panel.begin) * size()] = at(p, j);
      }
    }
    subtract_product_on_host(Product<T>{
        &at(end_of_pivots, panel.end), &at(end_of_pivots, panel.begin), &upper[panel.end], size(),
        size(), static_cast<int>(size() - end_of_pivots), static_cast<int>(size() - panel.end),
        static_cast<int>(depth), static_cast<int>(size())});
  }
};

// A front's own pivots, those that its children have delayed, and its border, with no values yet.
template <class T>
DenseFront<T> outline_front(const FrontTree& tree, Vertex number,
                            const std::vector<DenseFront<T>>& fronts) {
  DenseFront<T> front;
  for (const auto lines : {&DenseFront<T>::rows, &DenseFront<T>::columns}) {
    std::vector<Vertex>& own = front.*lines;
    for (Vertex k = 0; k < tree.pivots(number); ++k) own.push_back(tree.first_pivots[number] + k);
    for (const Vertex child : tree.children[number])
      std::copy_n((fronts[child].*lines).begin(), fronts[child].summed, std::back_inserter(own));
    front.summed = std::ssize(own);
    std::ranges::copy(tree.borders[number], std::back_inserter(own));
  }
  return front;
}

}  // namespace

template <class T>
std::optional<PivotOrder> search_pivots(const Analysis& analysis, const SparseMap<T>& a,
                                        double most_flops) {
  const FrontTree& tree = analysis.tree;
  const std::vector<std::vector<Entry<T>>> entries = entries_by_front(analysis, a);
  std::vector<DenseFront<T>> fronts(tree.size());
  std::vector<Index> row_positions(a.rows());
  std::vector<Index> column_positions(a.rows());
  PivotOrder order{{}, std::vector<Vertex>(a.rows())};
  double flops = 0;
  for (Vertex number = 0; number < tree.size(); ++number) {
    DenseFront<T>& front = fronts[number] = outline_front(tree, number, fronts);
    flops += flops_of_trapezium(front.size(), front.summed);
    if (flops > most_flops) return std::nullopt;

    for (Index k = 0; k < front.size(); ++k)
      row_positions[front.rows[k]] = column_positions[front.columns[k]] = k;
    front.values.resize(front.size() * front.size());
    const auto add = [&](Vertex row, Vertex column, T value) {
      front.at(row_positions[row], column_positions[column]) += value;
    };
    for (const auto& [row, column, value] : entries[number]) add(row, column, value);
    for (const Vertex child : tree.children[number]) {
      DenseFront<T> update = std::move(fronts[child]);
      for (Index j = 0; j < update.size(); ++j) {
        for (Index i = 0; i < update.size(); ++i)
          add(update.rows[i], update.columns[j], update.at(i, j));
      }
    }

    const Index found = front.eliminate();
    // What a root has left is singular, and any order serves.
    const Index taken = tree.parents[number] == no_vertex ? front.summed : found;
    for (Index k = 0; k < taken; ++k) {
      const Vertex column = tree.order[front.columns[k]];
      order.columns.push_back(column);
      order.row_of_column[column] = analysis.balance.row_of_column[tree.order[front.rows[k]]];
      order.delayed += front.columns[k] < tree.first_pivots[number] ? 1 : 0;
    }
    front.drop_first(taken);
  }
  return order;
}

#define INSTANTIATE(T) \
  template std::optional<PivotOrder> search_pivots(const Analysis&, const SparseMap<T>&, double);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
