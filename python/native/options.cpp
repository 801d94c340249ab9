#include <map>

#include "native.hpp"

namespace native {
namespace {

// The Python value of an option's text.
nb::object typed(const std::string& type, const std::string& text) {
  nb::str name(text.c_str(), text.size());
  if (type == "integer") return nb::int_(name);
  if (type == "real") return nb::float_(name);
  if (type == "boolean") return nb::bool_(text == "true");
  return name;
}

nb::list option_table() {
  nb::list rows;
  for (const fr::OptionInfo& row : fr::option_table()) {
    rows.append(
        nb::make_tuple(row.key, row.type, typed(row.type, row.default_value), row.range, row.help));
  }
  return rows;
}

// The settings are text.
void make_options(fr::SolveOptions* self, const std::string& dtype, const nb::dict& settings) {
  fr::SolveOptions options =
      with_number(dtype, []<class T>(T) { return fr::default_options<T>(); });
  for (const auto [key, value] : settings) {
    fr::set_option(options, nb::cast<std::string>(key), nb::cast<std::string>(value));
  }
  options.interrupt = check_signals;
  new (self) fr::SolveOptions(std::move(options));
}

}  // namespace

nb::dict as_dict(const fr::OptionMap& options) {
  static const auto types = [] {
    std::map<std::string, std::string> by_key;
    for (const fr::OptionInfo& row : fr::option_table()) by_key[row.key] = row.type;
    return by_key;
  }();
  nb::dict values;
  for (const auto& [key, text] : options) values[key.c_str()] = typed(types.at(key), text);
  return values;
}

void bind_options(nb::module_& module) {
  using Options = fr::SolveOptions;
  module.attr("max_block_size") = fr::max_block_size;
  module.def("option_table", option_table);
  nb::class_<Options>(module, "Options")
      .def("__init__", make_options)
      .def_ro("rtol", &Options::rtol)
      .def_ro("atol", &Options::atol)
      .def("values", [](const Options& self) { return as_dict(fr::option_values(self)); })
      .def("set_monitor", [](Options& self, nb::object monitor) {
        self.monitor = [held = hold(std::move(monitor))](Index iteration, double residual) {
          const WithGil gil;
          return nb::cast<bool>(call(*held, nb::make_tuple(iteration, residual)));
        };
      });
}

}  // namespace native
