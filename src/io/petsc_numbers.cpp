// A real number's second half is the end of its fraction. Read as a number of its own, it is zero
// or of any size at all, whereas an imaginary part is of the size of the real parts. Where the
// second halves are zero, only the look of the numbers is left: 4 and -1 are likelier than 512 and
// -0.0078125, which have the same bits.

#include "io/petsc_numbers.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "io/petsc_format.hpp"

namespace ferrule::detail {
namespace {

constexpr double plausible_ratio = 0x1p12;
constexpr std::size_t convincing_variety = 8;
constexpr Index sample_size = 1024;

// The shortest that gives the number back, in single precision if that holds it.
template <class... Format>
std::string as_text(double value, Format... format) {
  char text[32];
  const bool is_float =
      std::abs(value) <= Limits<float>::largest && static_cast<float>(value) == value;
  return {text, is_float
                    ? std::to_chars(text, std::end(text), static_cast<float>(value), format...).ptr
                    : std::to_chars(text, std::end(text), value, format...).ptr};
}

Index significant_digits(double value) {
  if (value == 0) return 0;
  if (!std::isfinite(value)) return std::numeric_limits<double>::max_digits10;
  const std::string text = as_text(value, std::chars_format::scientific);
  return std::count_if(text.begin(), std::ranges::find(text, 'e'),
                       [](char c) { return std::isdigit(c) != 0; });
}

double size_of(double value) {
  return std::isnan(value) ? std::numeric_limits<double>::infinity() : std::abs(value);
}

}  // namespace

void NumberEvidence::add(std::string_view bytes) {
  const Index half = width_ / 2;
  for (const char* value = bytes.data(); value < bytes.data() + bytes.size(); value += width_) {
    const double first = load_real(value, half);
    const double second = load_real(value + half, half);
    if (sampled_ < sample_size) add_to_sample(load_real(value, width_), first, second);
    largest_first_ = std::max(largest_first_, size_of(first));
    const std::uint64_t bits = is_narrow() ? load_big_endian<std::uint32_t>(value + half)
                                           : load_big_endian<std::uint64_t>(value + half);
    // A double that was once a float has only three bits in its second half.
    if (is_narrow() ? bits % (1U << 29) == 0 : second == 0) continue;
    smallest_second_ = std::min(smallest_second_, size_of(second));
    largest_second_ = std::max(largest_second_, size_of(second));
    second_halves_are_short_ &= (bits & 0xff) == 0;
    if (variety_.size() < convincing_variety) variety_.insert(bits % (1U << 23));
  }
}

void NumberEvidence::add_to_sample(double whole, double first_half, double second_half) {
  if (whole == first_half && second_half == 0) return;
  if (sampled_++ == 0) {
    example_ = as_text(whole) + " or (" + as_text(first_half) + ", " + as_text(second_half) + ")";
  }
  real_digits_ += significant_digits(whole);
  complex_digits_ += significant_digits(first_half) + significant_digits(second_half);
}

bool NumberEvidence::second_halves_are_wild() const {
  constexpr double ratio_of_no_physics = 0x1p256;
  return !(largest_second_ <=
           largest_first_ * (is_narrow() ? plausible_ratio : ratio_of_no_physics));
}

bool NumberEvidence::is_complex() const {
  if (!is_narrow()) {
    // The first half of any `__float128` within the range of a double reads as 2^-64 to 2^65.
    return !(second_halves_are_wild() && largest_first_ >= 0x1p-64 && largest_first_ <= 0x1p65);
  }
  return !variety_.empty() && !second_halves_are_wild() &&
         smallest_second_ >= largest_first_ / plausible_ratio &&
         (second_halves_are_short_ || variety_.size() == convincing_variety);
}

bool NumberEvidence::is_clear() const {
  if (is_complex() == is_narrow()) return false;
  const Index as_doubles = is_narrow() ? real_digits_ : complex_digits_;
  const Index otherwise = is_narrow() ? complex_digits_ : real_digits_;
  if (variety_.empty()) {
    // A number that needs many digits would not have ended in a half of zeros.
    constexpr Index many_digits = 10;
    return 2 * as_doubles <= otherwise || otherwise > many_digits * sampled_;
  }
  if (3 * otherwise <= 2 * as_doubles) return false;
  if (!is_narrow()) return largest_second_ >= largest_first_ * 0x1p-200;
  return second_halves_are_wild() || (largest_second_ < largest_first_ / plausible_ratio &&
                                      variety_.size() < convincing_variety);
}

}  // namespace ferrule::detail
