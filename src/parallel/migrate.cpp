#include <cstring>
#include <ferrule/parallel/copy_if.hpp>
#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/migrate.hpp>

#include "parallel/route.hpp"
#include "parallel/words.hpp"

namespace ferrule::detail {
namespace {

struct Move {
  Route::Position position;
  int rank;
};

struct ListMoves {
  int ranks;
  FERRULE_INLINE void operator()(Index i, Span<const int> destinations, Span<Move> moves) const {
    if (destinations[i] < -1 || destinations[i] >= ranks)
      FERRULE_THROW("migrate: a destination is neither a rank nor -1");
    moves[i] = {static_cast<Route::Position>(i), destinations[i]};
  }
};

struct StaysOrLeaves {
  int own_rank;
  bool wants_leaving;
  FERRULE_INLINE bool operator()(Index i, Span<const Move> moves) const {
    return moves[i].rank >= 0 && (moves[i].rank != own_rank) == wants_leaving;
  }
};

// Where one array's element lies in the record that holds an element of each, in words.
struct Field {
  Index words;
  Index offset;
  Index record_words;
};

template <class Word>
struct PackField {
  using IsScalarCode = void;
  Field field;
  FERRULE_INLINE void operator()(Index k, Span<const Move> moves, Span<const Word> from,
                                 Span<Word> records) const {
    for (Index w = 0; w < field.words; ++w)
      records[k * field.record_words + field.offset + w] =
          from[moves[k].position * field.words + w];
  }
};

template <class Word>
struct MergeField {
  using IsScalarCode = void;
  Field field;
  FERRULE_INLINE void operator()(Index k, Span<const Move> staying, Span<const Word> old,
                                 Span<const Word> records, Span<Word> to) const {
    const bool stays = k < staying.size();
    const Word* from = stays ? &old[staying[k].position * field.words]
                             : &records[(k - staying.size()) * field.record_words + field.offset];
    for (Index w = 0; w < field.words; ++w) to[k * field.words + w] = from[w];
  }
};

// Calls use(word, array, field) for each array. Returns the bytes of a record.
template <class Use>
Index for_each_field(const std::vector<Migrant>& arrays, const Use& use) {
  constexpr Index widest_word = 8;
  const auto padded = [](const Migrant& array) {
    return divide_up(static_cast<Index>(array.element_size), widest_word) * widest_word;
  };
  Index record_bytes = 0;
  for (const Migrant& array : arrays) record_bytes += padded(array);
  Index offset = 0;
  for (const Migrant& array : arrays) {
    with_word_for(array.alignment, [&](auto word) {
      const Index bytes = sizeof word;
      use(word, array,
          Field{static_cast<Index>(array.element_size) / bytes, offset / bytes,
                record_bytes / bytes});
    });
    offset += padded(array);
  }
  return record_bytes;
}

// Returns the records that arrive.
Array<std::byte> send_records(Context& ctx, ProcessGroup& group, const Array<Move>& leaving,
                              const std::vector<Migrant>& arrays, Index record_bytes) {
  Array<std::byte> records(leaving.size() * record_bytes);
  for_each_field(arrays, [&]<class Word>(Word /*word*/, const Migrant& array, Field field) {
    for_each(ctx, {leaving.size(), "migrate: pack"}, read(leaving),
             as_words<const Word>(array.storage, Intent::read),
             as_words<Word>(storage_of(records), Intent::update), PackField<Word>{field});
  });
  ListsByRank<std::byte> outgoing;
  const auto packed = read(records).on_host();
  const std::byte* next = packed.data();
  for (const Move& move : leaving.to_host()) {
    std::vector<std::byte>& list = outgoing[move.rank];
    list.insert(list.end(), next, next + record_bytes);
    next += record_bytes;
  }
  std::vector<std::byte> arrived;
  for (const auto& [rank, list] : all_to_all(group, std::move(outgoing)))
    arrived.insert(arrived.end(), list.begin(), list.end());
  return Array<std::byte>(std::move(arrived));
}

void require_fit(const Array<int>& destinations, const std::vector<Migrant>& arrays) {
  require_routable(destinations.size());
  for (const Migrant& array : arrays) {
    require_size("migrate", destinations.size(), array.size);
    require_unguarded(array.storage);
    for (const Migrant* other = arrays.data(); other != &array; ++other)
      require_distinct("migrate", {array.storage, other->storage});
  }
}

}  // namespace

Index migrate(Context& ctx, const Communicator& communicator, const Array<int>& destinations,
              const std::vector<Migrant>& arrays) {
  Index size = 0;
  communicator.together([&] {
    require_fit(destinations, arrays);
    Array<Move> moves(destinations.size());
    for_each(ctx, {moves.size(), "migrate: list"}, read(destinations), write(moves),
             ListMoves{communicator.size()});
    Array<Move> staying(moves.size());
    copy_if(ctx, moves, staying, StaysOrLeaves{communicator.rank(), false});

    const Index record_bytes = for_each_field(arrays, [](auto&&...) {});
    Array<std::byte> arrived;
    if (ProcessGroup* group = group_of(communicator)) {
      Signature types;  // a round fails if the ranks differ in it
      for (const Migrant& array : arrays) types = types.with(array.element_size);
      all_reduce(*group, types, Bytes(1), [](Bytes& /*left*/, const Bytes& /*right*/) {});
      Array<Move> leaving(moves.size() - staying.size());
      if (!leaving.empty()) copy_if(ctx, moves, leaving, StaysOrLeaves{communicator.rank(), true});
      arrived = send_records(ctx, *group, leaving, arrays, record_bytes);
    }
    size = staying.size() + arrived.size() / record_bytes;
    require_routable(size);
    for_each_field(arrays, [&]<class Word>(Word /*word*/, const Migrant& array, Field field) {
      for_each(ctx, {size, "migrate: merge"}, read(staying),
               as_words<const Word>(array.storage, Intent::read),
               as_words<const Word>(storage_of(arrived), Intent::read),
               as_words<Word>(array.make_next(size), Intent::write), MergeField<Word>{field});
    });
  });
  for (const Migrant& array : arrays) array.replace();
  return size;
}

}  // namespace ferrule::detail
