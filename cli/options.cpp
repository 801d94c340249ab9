#include <cstdio>

#include "commands.hpp"
#include "report.hpp"

namespace cli {

namespace fr = ferrule;

fr::SolveOptions Settings::applied_to(fr::SolveOptions options) const {
  for (const std::string& setting : by_key) options = fr::parse_options(setting, options);
  for (const auto& [key, value] : by_flag) fr::set_option(options, key, value);
  return options;
}

ExitStatus run_options(const Arguments& arguments) {
  std::vector<Record> records;
  for (const fr::OptionInfo& option : fr::option_table()) {
    records.push_back({{"key", option.key},
                       {"type", option.type},
                       {"default", option.default_value},
                       {"range", option.range},
                       {"help", option.help}});
    if (arguments.json) continue;
    std::fputs(format_text("{}={}  ({}: {})\n    {}\n", option.key, option.default_value,
                           option.type, option.range, option.help)
                   .c_str(),
               stdout);
  }
  if (arguments.json) print_json(records);
  return done;
}

}  // namespace cli
