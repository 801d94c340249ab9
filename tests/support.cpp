#include "support.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <ferrule/backend/sim.hpp>
#include <fstream>
#include <limits>
#include <sstream>

namespace support {
namespace {

// Empty if the device is present.
std::string why_absent(const std::string& device) {
  try {
    (void)fr::Device(device);
    return "";
  } catch (const fr::DeviceNotFound& error) {
    return error.what();
  }
}

class DeviceTest : public testing::Test {
 public:
  DeviceTest(std::string device, void (*body)(fr::Context&))
      : device_(std::move(device)), body_(body) {}

  void TestBody() override {
    if (const std::string reason = why_absent(device_); !reason.empty()) GTEST_SKIP() << reason;
    const ferrule::ErrorHandler usual = fr::set_unseen_error_handler(
        [](const std::exception& error) { ADD_FAILURE() << "unseen error: " << error.what(); });
    {
      // An odd number of threads splits work unevenly.
      fr::Context ctx(device_, {.threads = 3});
      body_(ctx);
    }
    fr::set_unseen_error_handler(usual);
  }

 private:
  std::string device_;
  void (*body_)(fr::Context&);
};

std::vector<std::string> split_at_tabs(const std::string& line) {
  std::vector<std::string> cells;
  std::istringstream stream(line);
  for (std::string cell; std::getline(stream, cell, '\t');) cells.push_back(cell);
  return cells;
}

std::vector<char*> as_c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

std::string accelerator() { return FERRULE_TEST_ACCELERATOR; }

std::vector<std::string> all_devices() { return {"host", "sim", accelerator()}; }

std::vector<std::string> present_devices() {
  std::vector<std::string> devices = all_devices();
  if (!why_absent(devices.back()).empty()) devices.pop_back();
  return devices;
}

bool register_on(const std::vector<std::string>& devices, const char* suite, const char* name,
                 const char* file, int line, void (*body)(fr::Context&)) {
  for (const std::string& device : devices) {
    if (device == "none") continue;
    testing::RegisterTest(suite, (std::string(name) + "/" + device).c_str(), nullptr, nullptr, file,
                          line, [=]() -> testing::Test* { return new DeviceTest(device, body); });
  }
  return true;
}

Index fail_each_in_turn(fr::Context& ctx, const std::function<void()>& attempt,
                        const std::function<void()>& afterwards, bool is_faulty) {
  Index fewest = std::numeric_limits<Index>::max();
  for (const auto inject : {fr::sim::fail_allocation, fr::sim::fail_launch}) {
    bool struck = true;
    for (Index k = 1; struck; ++k) {
      SCOPED_TRACE(k);
      inject(ctx, is_faulty ? k : 0);
      try {
        attempt();
        struck = false;
        fewest = std::min(fewest, k - 1);
      } catch (const fr::OutOfMemory&) {
        EXPECT_EQ(inject, fr::sim::fail_allocation);
      } catch (const fr::DeviceError&) {
        EXPECT_EQ(inject, fr::sim::fail_launch);
      }
      inject(ctx, 0);
      afterwards();
    }
  }
  return fewest;
}

testing::AssertionResult contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << part << "' is not in: " << text;
}

std::vector<Index> sizes_around_blocks(Index most) {
  std::vector<Index> sizes{0, 1, 2, 6};
  for (Index block = 4; block <= most; block *= 2)
    sizes.insert(sizes.end(), {block - 1, block, block + 1});
  sizes.push_back(most / 7 * 5);
  return sizes;
}

std::vector<double> random_values(Index count, unsigned seed) {
  std::mt19937_64 random(seed);
  std::vector<double> values(count);
  for (double& value : values) {
    const std::uint64_t bits = random();
    value = (static_cast<double>(bits >> 11) * 0x1p-53 - 0.5) * static_cast<double>(1 << bits % 8);
  }
  return values;
}

ScratchFolder::ScratchFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "ferrule-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  folder_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string ScratchFolder::write(const std::string& name, const std::string& bytes) const {
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

Index ScratchFolder::file_count() const {
  return std::distance(std::filesystem::directory_iterator(folder_), {});
}

std::string read_bytes(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

std::string data_folder() {
  const char* chosen = std::getenv("FERRULE_TEST_DATA");
  const std::string folder = chosen != nullptr ? chosen : FERRULE_TEST_DATA;
  return std::filesystem::is_directory(folder) ? folder : "";
}

std::vector<Reference> references(const std::string& folder) {
  const std::string prefix = data_folder() + "/" + folder + "/";
  std::ifstream table(prefix + "reference.tsv");
  std::string line;
  std::getline(table, line);
  const std::vector<std::string> names = split_at_tabs(line);
  std::vector<Reference> rows;
  while (std::getline(table, line)) {
    const std::vector<std::string> cells = split_at_tabs(line);
    Reference& row = rows.emplace_back();
    for (std::size_t k = 0; k < cells.size(); ++k) row[names.at(k)] = cells[k];
    row["path"] = prefix + row["file"];
  }
  EXPECT_FALSE(rows.empty());
  return rows;
}

std::string program_path(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

CommandResult run(const std::string& program, const std::vector<std::string>& arguments,
                  const std::vector<std::string>& environment) {
  const ScratchFolder folder;
  std::vector<std::string> words{program_path(program)};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<std::string> variables = environment;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string entry = *inherited;
    const auto same_name = [&](const std::string& given) {
      return given.starts_with(entry.substr(0, entry.find('=') + 1));
    };
    if (std::ranges::none_of(environment, same_name)) variables.push_back(entry);
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, folder.path("out").c_str(),
                                   O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, folder.path("err").c_str(),
                                   O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  int status = -1;
  if (posix_spawn(&child, words[0].c_str(), &actions, nullptr, as_c_strings(words).data(),
                  as_c_strings(variables).data()) == 0) {
    waitpid(child, &status, 0);
  }
  posix_spawn_file_actions_destroy(&actions);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_bytes(folder.path("out")),
          read_bytes(folder.path("err"))};
}

}  // namespace support
