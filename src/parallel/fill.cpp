#include <cstring>
#include <ferrule/parallel/fill.hpp>
#include <ferrule/parallel/for_each.hpp>

#include "parallel/words.hpp"

namespace ferrule::detail {
namespace {

template <class Word>
struct FillWord {
  Word word;
  FERRULE_INLINE void operator()(Index i, Span<Word> to) const { to[i] = word; }
};

// Sets some of each element's words, since a kernel's arguments have little room.
template <class Word>
struct FillPiece {
  using IsScalarCode = void;
  static constexpr Index capacity = 64;
  Index element_words;
  Index first;
  Index count;
  Word words[capacity];

  FERRULE_INLINE void operator()(Index i, Span<Word> to) const {
    for (Index w = 0; w < count; ++w) to[i * element_words + first + w] = words[w];
  }
};

template <class Word>
void fill_words(Context& ctx, Storage* storage, Index size, Interval part, const void* element,
                Index words) {
  const auto target = [&](Intent intent) {
    return access_part<Word>(storage, size * words, {part.begin * words, part.end * words}, intent);
  };
  if (words == 1) {
    FillWord<Word> kernel{};
    std::memcpy(&kernel.word, element, sizeof(Word));
    return for_each(ctx, {part.size(), "fill"}, target(Intent::write), kernel);
  }
  for (Index first = 0; first < words; first += FillPiece<Word>::capacity) {
    FillPiece<Word> kernel{words, first, smaller(FillPiece<Word>::capacity, words - first), {}};
    std::memcpy(kernel.words, static_cast<const Word*>(element) + first,
                kernel.count * sizeof(Word));
    for_each(ctx, {part.size(), "fill"}, target(first == 0 ? Intent::write : Intent::update),
             kernel);
  }
}

}  // namespace

void fill_bytes(Context& ctx, Storage* storage, Index size, Interval part, const void* element,
                std::size_t element_size, std::size_t alignment) {
  require_part(part, size);
  with_word_for(alignment, [&]<class Word>(Word /*word*/) {
    fill_words<Word>(ctx, storage, size, part, element, element_size / sizeof(Word));
  });
}

}  // namespace ferrule::detail
