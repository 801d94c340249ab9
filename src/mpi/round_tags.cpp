#include "mpi/round_tags.hpp"

#include "mpi/status.hpp"

namespace ferrule::detail {
namespace {

// Rounds that are fewer than this apart never share a tag, whatever their hashes.
constexpr int distinct_rounds = 256;
// Only a rank that has sent, and never received, can be further than this ahead of another.
constexpr std::size_t remembered_rounds = 4096;

int largest_tag() {
  constexpr int least_in_standard = 32767;
  int* bound = nullptr;
  int is_known = 0;
  check_mpi(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&bound), &is_known));
  return is_known != 0 ? *bound : least_in_standard;
}

}  // namespace

RoundTags::RoundTags() : largest_tag_(largest_tag()), recent_(remembered_rounds) {}

void RoundTags::restart(Signature history) {
  count_ = 0;
  history_ = history;
}

int RoundTags::add(Signature signature) {
  history_ = history_.with(signature.hash());
  const auto hash = static_cast<int>(history_.hash() % ((largest_tag_ - 1) / distinct_rounds));
  const int tag = 2 + hash * distinct_rounds + static_cast<int>(count_ % distinct_rounds);
  recent_[count_++ % remembered_rounds] = tag;
  return tag;
}

bool RoundTags::is_known_to_differ(RoundId round, int tag) const {
  return round < count_ && count_ - round <= std::ssize(recent_) &&
         recent_[round % remembered_rounds] != tag;
}

}  // namespace ferrule::detail
