// The solver's own options, and with each preconditioner's, the table of all.

#include <algorithm>
#include <ferrule/runtime/error.hpp>
#include <numeric>

#include "runtime/format_text.hpp"
#include "solve/options.hpp"

namespace ferrule {
namespace {

using detail::Option;
using detail::OptionList;
using detail::preconditioner_kinds;
using detail::PreconditionerKind;

OptionList own_options(SolveOptions& options) {
  std::vector<std::string_view> methods;
  for (int k = 0; k <= static_cast<int>(Method::refinement); ++k)
    methods.emplace_back(to_string(static_cast<Method>(k)));
  std::vector<std::string_view> preconds;
  for (const PreconditionerKind& kind : preconditioner_kinds()) preconds.emplace_back(kind.name);
  preconds[static_cast<std::size_t>(Precond::user)] = "";  // that takes an operator

  constexpr double unbounded = OptionList::unbounded;
  OptionList list;
  list.add("method", options.method, std::move(methods), "The Krylov method.");
  list.add("precond", options.precond, std::move(preconds), "The preconditioner.");
  list.add("rtol", options.rtol, 0, unbounded, "The residual to reach, relative to b.");
  list.add("atol", options.atol, 0, unbounded, "A residual that is small enough whatever b is.");
  list.add("row_scaled_factor", options.row_scaled_factor, 0, unbounded,
           "With rows scaled, the residual may be this many tolerances. Zero drops that test.");
  list.add("max_iterations", options.max_iterations, 0, unbounded, "Over all methods tried.");
  list.add("restart", options.restart, 1, 1000, "GMRES's iterations between restarts.");
  list.add("block_size", options.block_size, 0, max_block_size,
           "The unknowns at a node, which are consecutive rows. Zero is unknown.");
  list.add("constant_null_space", options.constant_null_space,
           "A*1 = 0, as in a pure Neumann problem. The solution then has mean zero.");
  list.add("keep_history", options.keep_history, "Keep each iteration's residual norm.");
  list.add("monitor_interval", options.monitor_interval, 1, INT32_MAX,
           "The iterations between the monitor's calls.");
  return list;
}

// Levenshtein's.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t k = 1; k < row.size(); ++k) {
      const std::size_t replaced = diagonal + (letter == b[k - 1] ? 0 : 1);
      diagonal = std::exchange(row[k], std::min({replaced, row[k] + 1, row[k - 1] + 1}));
    }
  }
  return row.back();
}

// Leaving out a key's first parts, or its last letters, counts as little more than one slip.
std::size_t unlikeness(std::string_view given, std::string_view key) {
  std::size_t least = std::min(2 * edit_distance(given, key),
                               2 * edit_distance(given, key.substr(0, given.size() + 1)) + 3);
  const std::size_t dot = key.find('.');
  if (dot == std::string_view::npos) return least;
  const bool shares_part = given.starts_with(key.substr(0, dot + 1));
  return std::min(least, unlikeness(given.substr(shares_part ? dot + 1 : 0), key.substr(dot + 1)) +
                             (shares_part ? 0 : 1));
}

[[noreturn]] void refuse_key(std::string_view key) {
  constexpr std::size_t longest = 80;
  const std::string given = detail::standard_form(key.substr(0, longest));
  const std::vector<OptionInfo> table = option_table();
  const auto nearest = std::ranges::min_element(table, {}, [&](const OptionInfo& option) {
    // A word that begins with a key, such as "preconditioner", means that key.
    return std::pair(!given.starts_with(option.key), unlikeness(given, option.key));
  });
  throw UsageError(detail::format_text("there is no option '{}'; the nearest is '{}'",
                                       key.substr(0, longest), nearest->key));
}

// Returns the key and the value in their standard forms.
OptionMap::value_type read_precond_option(std::string_view key, std::string_view value) {
  for (const PreconditionerKind& kind : preconditioner_kinds()) {
    const OptionList list = kind.options_from({});
    if (const Option* option = list.find(detail::standard_form(key))) {
      option->set(value);
      return {option->key, option->text()};
    }
  }
  refuse_key(key);
}

}  // namespace

std::vector<OptionInfo> option_table() {
  std::vector<OptionInfo> table;
  const auto append = [&](const OptionList& list) {
    for (const Option& option : list.options())
      table.push_back({option.key, option.type(), option.text(), option.range(), option.help});
  };
  SolveOptions defaults;
  append(own_options(defaults));
  for (const PreconditionerKind& kind : preconditioner_kinds()) append(kind.options_from({}));
  return table;
}

void set_option(SolveOptions& options, std::string_view key, std::string_view value) {
  const OptionList own = own_options(options);
  if (const Option* option = own.find(detail::standard_form(key))) return option->set(value);
  const auto setting = read_precond_option(key, value);
  std::erase_if(options.precond_options, [&](const OptionMap::value_type& earlier) {
    return detail::standard_form(earlier.first) == setting.first;
  });
  options.precond_options.insert(setting);
}

SolveOptions parse_options(std::string_view settings, SolveOptions options) {
  constexpr const char* space = " \t\r\n";
  constexpr const char* separators = " \t\r\n,;";
  const auto skip = [&](const char* letters) {
    settings.remove_prefix(std::min(settings.find_first_not_of(letters), settings.size()));
  };
  const auto take_until = [&](const char* letters) {
    const std::string_view word = settings.substr(0, settings.find_first_of(letters));
    settings.remove_prefix(word.size());
    return word;
  };
  for (skip(separators); !settings.empty(); skip(separators)) {
    const std::string_view key = take_until(" \t\r\n,;=");
    skip(space);
    if (!settings.starts_with('='))
      throw UsageError(detail::format_text("'{}' is no setting: write KEY=VALUE", key));
    settings.remove_prefix(1);
    skip(space);
    set_option(options, key, take_until(separators));
  }
  return options;
}

OptionMap option_values(const SolveOptions& options) {
  SolveOptions copy = options;
  if (copy.precond == Precond::user) copy.precond = Precond::automatic;
  OptionMap values = own_options(copy).values();
  for (const auto& [key, value] : options.precond_options)
    values.insert(read_precond_option(key, value));
  return values;
}

void detail::validate(const SolveOptions& options, bool has_user_preconditioner) {
  if (options.precond != Precond::automatic &&
      has_user_preconditioner != (options.precond == Precond::user)) {
    throw UsageError(has_user_preconditioner
                         ? "give a preconditioner as an operator or as an option, not both"
                         : "Precond::user needs an operator as the preconditioner");
  }
  // The list only reads them here.
  own_options(const_cast<SolveOptions&>(options)).check();
  for (const auto& [key, value] : options.precond_options) read_precond_option(key, value);
}

std::string detail::collective_options(const SolveOptions& options) {
  std::string text;
  for (const auto& [key, value] : option_values(options)) {
    if (key != "keep_history" && key != "monitor_interval") text.append(key).append(value);
  }
  return text;
}

const char* to_string(Precond precond) { return detail::kind_of(precond).name; }

}  // namespace ferrule
