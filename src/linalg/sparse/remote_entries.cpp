#include "linalg/sparse/remote_entries.hpp"

#include <ferrule/parallel.hpp>

#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

template <class T>
struct LookUp {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index k, const PatternView& pattern, Span<const T> values,
                                 Span<const RowAndColumn> places, Span<T> found) const {
    found[k] = pattern.value_at(values, places[k].row, places[k].column);
  }
};

}  // namespace

template <class T>
std::vector<T> fetch_entries(Context& ctx, const Pattern& pattern, const Array<T>& values,
                             const std::vector<RowAndColumn>& places) {
  const Distribution& distribution = *pattern.distribution;
  ProcessGroup& group = *group_of(distribution.rows);
  ListsByRank<RowAndColumn> questions;
  for (const RowAndColumn& place : places)
    questions[distribution.rows.owner(place.row)].push_back(place);

  ListsByRank<T> answers;
  for (auto& [rank, asked] : all_to_all(group, std::move(questions))) {
    for (RowAndColumn& place : asked)
      place = {place.row - distribution.rows.first(), distribution.numbering().local(place.column)};
    const Array<RowAndColumn> local(std::move(asked));
    Array<T> found(local.size());
    for_each(ctx, {found.size(), "distribute: look up"}, pattern.view(), read(values), read(local),
             write(found), LookUp<T>{});
    answers[rank] = found.to_host();
  }

  answers = all_to_all(group, std::move(answers));
  std::map<int, std::size_t> used;
  std::vector<T> entries;
  entries.reserve(places.size());
  for (const RowAndColumn& place : places) {
    const int rank = distribution.rows.owner(place.row);
    entries.push_back(answers[rank][used[rank]++]);
  }
  return entries;
}

#define INSTANTIATE(T)                                                             \
  template std::vector<T> fetch_entries(Context&, const Pattern&, const Array<T>&, \
                                        const std::vector<RowAndColumn>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
