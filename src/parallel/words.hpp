#pragma once

// Lets one kernel move elements of any type, as the widest words that their alignment allows.

#include <ferrule/parallel/access.hpp>

#include "runtime/storage.hpp"

namespace ferrule::detail {

template <class Word>
Access<Word> as_words(Storage* storage, Intent intent) {
  return {storage, storage != nullptr ? static_cast<Index>(storage->bytes() / sizeof(Word)) : 0,
          intent};
}

// Calls use(word), with a word of the right type.
template <class Use>
void with_word_for(std::size_t alignment, const Use& use) {
  if (alignment >= 8) return use(std::uint64_t{});
  if (alignment >= 4) return use(std::uint32_t{});
  use(std::uint8_t{});
}

}  // namespace ferrule::detail
