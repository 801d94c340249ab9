#pragma once

#include <cstdint>
#include <exception>
#include <ferrule/portable/index.hpp>

namespace ferrule::detail {

// One rank's error, as a message that is small enough for MPI to send without waiting.
struct Notice {
  enum class Kind : std::uint8_t {
    other,
    usage,
    file,
    out_of_memory,
    unknown_device,
    absent_device,
    kernel,
    device
  };

  // The same error, as another group numbers it.
  struct Echo {
    std::uint64_t group;  // or zero
    std::int64_t failure;
  };

  std::int64_t round;    // the first that the rank will not finish
  std::int64_t failure;  // its number among the group's, from 1
  int rank;
  Kind kind;
  int line;
  Index index;
  char text[1024];
  char origin[256];  // a kernel's file, or a vendor's status
  Echo echoes[8];

  static Notice from(const std::exception_ptr& error, int rank) noexcept;

  // Throws an error of the same type, which names the rank.
  [[noreturn]] void raise() const;
};

// Says that a rank has long been waiting for the one that gets this.
struct Stall {
  std::int64_t round;
  int tag;
  int rank;
};

}  // namespace ferrule::detail
