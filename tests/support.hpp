#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <ferrule/runtime/context.hpp>
#include <filesystem>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace fr = ferrule;
using fr::Index;

// Declares one test body that runs on host, sim and the build's accelerator. The body is a free
// function, because nvcc allows no kernel lambda in a private member.
#define DEVICE_TEST(suite, name) FERRULE_TEST_ON(suite, name, support::all_devices())
#define ACCELERATOR_TEST(suite, name) FERRULE_TEST_ON(suite, name, {support::accelerator()})
#define FERRULE_TEST_ON(suite, name, ...)                                                 \
  void suite##name(fr::Context& ctx);                                                     \
  const bool suite##name##_is_registered =                                                \
      support::register_on(__VA_ARGS__, #suite, #name, __FILE__, __LINE__, &suite##name); \
  void suite##name([[maybe_unused]] fr::Context& ctx)

#define SKIP_WITHOUT_DATA()           \
  if (support::data_folder().empty()) \
  GTEST_SKIP() << "the folder of public matrices is absent; set FERRULE_TEST_DATA"

namespace support {

// `cuda`, `hip`, `omp` or `none`.
std::string accelerator();
std::vector<std::string> all_devices();
// Those of them that this machine has.
std::vector<std::string> present_devices();

bool register_on(const std::vector<std::string>& devices, const char* suite, const char* name,
                 const char* file, int line, void (*body)(fr::Context&));

// The message of the exception that `action` throws, which must be an `Expected`.
template <class Expected>
std::string message_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Expected& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return "";
}

// Runs `attempt` on `sim` with each of its allocations failing in turn, and then each launch, and
// calls `afterwards` every time. Returns the number of faults of the rarer kind. A rank that is not
// faulty only expects another's errors.
Index fail_each_in_turn(fr::Context& ctx, const std::function<void()>& attempt,
                        const std::function<void()>& afterwards, bool is_faulty = true);

testing::AssertionResult contains(const std::string& text, const std::string& part);

template <class T>
bool same_bits(const T& a, const T& b) {
  return std::memcmp(static_cast<const void*>(&a), static_cast<const void*>(&b), sizeof(T)) == 0;
}

template <class T>
bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() &&
         (a.empty() || std::memcmp(static_cast<const void*>(a.data()),
                                   static_cast<const void*>(b.data()), a.size() * sizeof(T)) == 0);
}

// The definition of the one reduction order.
template <class Term, class Combine = std::plus<>>
auto tree(Index first, Index count, const Term& term, const Combine& combine = {})
    -> decltype(term(first)) {
  if (count == 1) return term(first);
  Index half = 1;
  while (2 * half < count) half *= 2;
  return combine(tree(first, half, term, combine), tree(first + half, count - half, term, combine));
}

// The definition of the scan's order, for the first `count` terms.
template <class Term, class Combine = std::plus<>>
auto prefix(Index count, const Term& term, const Combine& combine = {}) -> decltype(term(count)) {
  const Index start = count & (count - 1);
  const auto block = tree(start, count - start, term, combine);
  return start > 0 ? combine(prefix(start, term, combine), block) : block;
}

// Neither commutative nor associative, and with no identity: only the one order gives its value.
struct Mix {
  FERRULE_INLINE std::uint64_t operator()(std::uint64_t left, std::uint64_t right) const {
    return (left ^ left >> 29) * 0x9E3779B97F4A7C15 + 3 * right + 1;
  }
};

// Zero, and each side of every power of two up to `most`.
std::vector<Index> sizes_around_blocks(Index most);

// Of both signs and many sizes, so that any change of order changes a sum's bits.
std::vector<double> random_values(Index count, unsigned seed);

// A folder that lasts as long as this does.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string path(const std::string& name) const { return folder_ / name; }
  // Returns the path.
  std::string write(const std::string& name, const std::string& bytes) const;
  Index file_count() const;

 private:
  std::filesystem::path folder_;
};

std::string read_bytes(const std::string& path);

// Empty if it is absent.
std::string data_folder();

// The rows of a folder's reference.tsv. Each also has the file's "path".
using Reference = std::map<std::string, std::string>;
std::vector<Reference> references(const std::string& folder);

struct CommandResult {
  int status;
  std::string output;
  std::string errors;
};

// In the tests' own folder, unless the name is a whole path.
std::string program_path(const std::string& name);

// Runs such a program. `environment` holds entries such as "NAME=value".
CommandResult run(const std::string& program, const std::vector<std::string>& arguments,
                  const std::vector<std::string>& environment = {});

}  // namespace support
