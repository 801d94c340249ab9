#pragma once

#include <ferrule/precond/report.hpp>
#include <functional>
#include <memory>
#include <string_view>
#include <variant>

namespace ferrule::detail {

// The key, range and help of one field of an options struct, which it reads and writes as text.
struct Option {
  // Of an enumeration. An empty name cannot be chosen.
  struct Choice {
    std::uint8_t* value;
    std::vector<std::string_view> names;
  };

  std::string key;
  const char* help;
  std::variant<int*, Index*, double*, bool*, Choice> field;
  double least = 0;
  double most = 0;

  const char* type() const;
  std::string range() const;
  std::string text() const;
  // Both throw `UsageError`, which names the key and the range. `set` then changes nothing.
  void set(std::string_view value) const;
  void check() const;
};

// The options of one struct, which must outlive the list unless the list owns it.
class OptionList {
 public:
  static constexpr double unbounded = __builtin_huge_val();

  OptionList() = default;
  explicit OptionList(std::shared_ptr<void> owned) : owned_(std::move(owned)) {}

  // The range includes its ends. A real must be finite.
  template <class Field>
  void add(const char* key, Field& field, double least, double most, const char* help) {
    options_.push_back({prefix_ + key, help, &field, least, most});
  }
  void add(const char* key, bool& field, const char* help) { add(key, field, 0, 1, help); }
  template <class Enum>
  void add(const char* key, Enum& field, std::vector<std::string_view> names, const char* help) {
    static_assert(std::is_same_v<std::underlying_type_t<Enum>, std::uint8_t>);
    options_.push_back({prefix_ + key, help,
                        Option::Choice{reinterpret_cast<std::uint8_t*>(&field), std::move(names)}});
  }
  // The keys that `describe` adds begin with the part's name and a dot.
  void nest(std::string_view part, const std::function<void()>& describe);

  const std::vector<Option>& options() const { return options_; }
  // Null if there is none. The key is in its standard form.
  const Option* find(std::string_view key) const;
  void check() const;
  OptionMap values() const;
  const void* owned() const { return owned_.get(); }

 private:
  std::shared_ptr<void> owned_;
  std::string prefix_;
  std::vector<Option> options_;
};

// In lower case, with `_` for `-`, and with no white space around it.
std::string standard_form(std::string_view word);

}  // namespace ferrule::detail
