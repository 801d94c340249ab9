#pragma once

#include <ferrule/portable/index.hpp>
#include <limits>
#include <set>
#include <string>
#include <string_view>

namespace ferrule::detail {

// Judges from their bits whether a PETSc file's values of 8 or 16 bytes are real or complex.
// Doubles are presumed, and complex floats or `__float128` need evidence.
class NumberEvidence {
 public:
  explicit NumberEvidence(Index width) : width_(width) {}

  // Takes whole values, in the file's order.
  void add(std::string_view bytes);

  bool is_complex() const;
  // Whether the values are doubles beyond reasonable doubt.
  bool is_clear() const;
  // The first value that tells the two readings apart, in each.
  const std::string& example() const { return example_; }

 private:
  void add_to_sample(double whole, double first_half, double second_half);
  bool is_narrow() const { return width_ == 8; }
  bool second_halves_are_wild() const;

  Index width_;
  // The sizes of the halves, read as real and imaginary parts.
  double largest_first_ = 0;
  double smallest_second_ = std::numeric_limits<double>::infinity();
  double largest_second_ = 0;
  bool second_halves_are_short_ = true;
  std::set<std::uint64_t> variety_;
  // The significant decimal digits that the first values need in each reading.
  Index sampled_ = 0;
  Index real_digits_ = 0;
  Index complex_digits_ = 0;
  std::string example_;
};

}  // namespace ferrule::detail
