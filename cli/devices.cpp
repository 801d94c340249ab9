
#include "commands.hpp"
#include "report.hpp"

namespace cli {

ExitStatus run_devices(const Arguments& arguments) {
  const ferrule::Device chosen;
  std::vector<Record> records;
  for (const ferrule::Device& device : ferrule::Device::all()) {
    records.push_back({{"name", device.name()},
                       {"description", device.description()},
                       {"memory_bytes", device.memory_bytes()},
                       {"default", device == chosen}});
    if (arguments.json) continue;
    print_line(device.name(), format_text("{}, {:.1f} GiB{}", device.description(),
                                          static_cast<double>(device.memory_bytes()) * 0x1p-30,
                                          device == chosen ? " (default)" : ""));
  }
  if (arguments.json) print_json(records);
  return done;
}

}  // namespace cli
