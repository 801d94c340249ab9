#include "precond/option_list.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ferrule/runtime/error.hpp>
#include <optional>

#include "runtime/format_text.hpp"

namespace ferrule::detail {
namespace {

std::string_view trimmed(std::string_view text) {
  constexpr const char* space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

template <class Value>
std::optional<Value> parse_number(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  Value value{};
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), value);
  return fault == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

// It takes 1e5 too.
std::optional<Index> parse_integer(std::string_view text) {
  if (const auto exact = parse_number<Index>(text)) return exact;
  const auto real = parse_number<double>(text);
  if (!real || *real != std::floor(*real) || std::abs(*real) >= 0x1p63) return std::nullopt;
  return static_cast<Index>(*real);
}

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = standard_form(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  return std::nullopt;
}

bool allows(const Option& option, double value) {
  return value >= option.least && value <= option.most && std::isfinite(value);
}

[[noreturn]] void refuse(const Option& option, const std::string& value) {
  const std::string_view type = option.type();
  const std::string wanted =
      type == "choice"    ? "one of " + option.range()
      : type == "boolean" ? "true or false"
      : std::isinf(option.most) && option.least == 0
          ? (type == "real" ? "finite and not negative" : "a whole number, and not negative")
          : format_text("{}from {}", type == "real" || value[0] != '\'' ? "" : "a whole number ",
                        option.range());
  throw UsageError(format_text("{} is {}, but must be {}", option.key, value, wanted));
}

template <class Field>
void assign(const Option& option, Field* field, std::string_view text) {
  const auto value = [&] {
    if constexpr (std::is_same_v<Field, bool>) {
      return parse_boolean(text);
    } else if constexpr (std::is_same_v<Field, double>) {
      return parse_number<double>(text);
    } else {
      return parse_integer(text);
    }
  }();
  if (!value) refuse(option, format_text("'{}'", text));
  if (!allows(option, static_cast<double>(*value))) refuse(option, std::string(text));
  *field = static_cast<Field>(*value);
}

void assign(const Option& option, const Option::Choice& choice, std::string_view text) {
  const std::string word = standard_form(text);
  const auto found =
      std::ranges::find(choice.names, word == "automatic" ? "auto" : word, standard_form);
  if (word.empty() || found == choice.names.end()) refuse(option, format_text("'{}'", text));
  *choice.value = static_cast<std::uint8_t>(found - choice.names.begin());
}

template <class Field>
std::string text_of(const Field* field) {
  return format_text("{}", *field);
}

std::string text_of(const Option::Choice& choice) {
  return *choice.value < choice.names.size() ? std::string(choice.names[*choice.value])
                                             : std::to_string(*choice.value);
}

template <class Field>
bool is_valid(const Option& option, const Field* field) {
  return allows(option, static_cast<double>(*field));
}

bool is_valid(const Option& /*option*/, const Option::Choice& choice) {
  return *choice.value < choice.names.size();
}

}  // namespace

std::string standard_form(std::string_view word) {
  std::string form(trimmed(word));
  for (char& letter : form) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    if (letter == '-') letter = '_';
  }
  return form;
}

const char* Option::type() const {
  constexpr std::array names{"integer", "integer", "real", "boolean", "choice"};
  return names.at(field.index());
}

std::string Option::range() const {
  if (const auto* choice = std::get_if<Choice>(&field)) {
    std::vector<std::string_view> names = choice->names;
    std::erase(names, "");
    return format_text("{}", fmt::join(names, ", "));
  }
  if (std::holds_alternative<bool*>(field)) return "true, false";
  return std::isinf(most) ? format_text("{} or more", least) : format_text("{} to {}", least, most);
}

std::string Option::text() const {
  return std::visit([](const auto& value) { return text_of(value); }, field);
}

void Option::set(std::string_view value) const {
  std::visit([&](const auto& target) { assign(*this, target, trimmed(value)); }, field);
}

void Option::check() const {
  if (!std::visit([&](const auto& value) { return is_valid(*this, value); }, field))
    refuse(*this, text());
}

void OptionList::nest(std::string_view part, const std::function<void()>& describe) {
  const std::size_t outer = prefix_.size();
  prefix_ += standard_form(part) + '.';
  describe();
  prefix_.resize(outer);
}

const Option* OptionList::find(std::string_view key) const {
  const auto found = std::ranges::find(options_, key, &Option::key);
  return found != options_.end() ? &*found : nullptr;
}

void OptionList::check() const {
  for (const Option& option : options_) option.check();
}

OptionMap OptionList::values() const {
  OptionMap values;
  for (const Option& option : options_) values[option.key] = option.text();
  return values;
}

}  // namespace ferrule::detail
