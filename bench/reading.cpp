// Reading a Matrix Market file of 10⁷ entries, beside SciPy's `mmread` and `tocsr`.

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <ferrule/io/files.hpp>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "matrices.hpp"

namespace bench {
namespace {

struct Entry {
  Index row;
  Index column;
  double value;
};

void write_entries(const std::string& path, Index size, const std::vector<Entry>& entries) {
  std::ofstream file(path);
  file << "%%MatrixMarket matrix coordinate real general\n"
       << size << ' ' << size << ' ' << entries.size() << '\n';
  for (const Entry& entry : entries) {
    char value[32];
    file << entry.row + 1 << ' ' << entry.column + 1 << ' ';
    file.write(value, std::to_chars(value, value + sizeof value, entry.value).ptr - value) << '\n';
  }
}

double status_bytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == field) status >> kilobytes;
  }
  return 1024 * kilobytes;
}

// The growth of the process's peak while it reads the file.
double peak_bytes_to_read(const std::string& path) {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5";
  const double before = status_bytes("VmRSS:");
  (void)fr::read_matrix<double>(path);
  return status_bytes("VmHWM:") - before;
}

struct PeerResult {
  double seconds = 0;
  double nnz = 0;
  double norm = 0;
};

// The better of two, without Python's start-up. The path goes through the environment, so that the
// shell never reads it.
std::optional<PeerResult> read_with_scipy(const std::string& path) {
  constexpr const char* command =
      R"("${FERRULE_PYTHON:-python3}" -W ignore -c "import os, timeit, numpy, scipy.io;)"
      R"(read = lambda: scipy.io.mmread(os.environ['FERRULE_FILE']).tocsr(); a = read();)"
      R"(print(min(timeit.repeat(read, number=1, repeat=2)), a.nnz, numpy.linalg.norm(a.data), end='') ")";
  setenv("FERRULE_FILE", path.c_str(), 1);
  const std::string output = output_of(command);
  PeerResult result;
  std::istringstream(output) >> result.seconds >> result.nnz >> result.norm;
  return !output.empty() ? std::optional(result) : std::nullopt;
}

}  // namespace

void compare_reading() {
  // Otherwise the heap keeps blocks that this benchmark has freed, and they count towards a peak.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  fr::Context host("host");
  begin_table(host, "Reading 10^7 entries");
  const Matrix a = *make_matrix(host, "diffusion3d:113");
  std::vector<Entry> entries;
  const auto offsets = a.row_offsets().to_host();
  const auto columns = a.columns().to_host();
  const auto values = a.values().to_host();
  for (Index row = 0; row < a.rows(); ++row) {
    for (Index k = offsets[row]; k < offsets[row + 1]; ++k)
      entries.push_back({row, columns[k], values[k]});
  }
  const std::string path = std::filesystem::temp_directory_path() /
                           ("ferrule-bench-" + std::to_string(getpid()) + ".mtx");
  for (const std::string order : {"by rows", "by columns", "shuffled"}) {
    if (order == "by columns")
      std::ranges::sort(entries, {},
                        [](const Entry& entry) { return std::pair(entry.column, entry.row); });
    if (order == "shuffled") std::ranges::shuffle(entries, std::mt19937_64(1));
    write_entries(path, a.rows(), entries);
    const double peak = peak_bytes_to_read(path);
    // SciPy runs in a process of its own, so each side gets its best of six, in three turns.
    Comparison row{"read", order, "SciPy", HUGE_VAL, HUGE_VAL};
    for (int turn = 0; turn < 3; ++turn) {
      const std::optional<PeerResult> peer = read_with_scipy(path);
      if (!peer)
        throw std::runtime_error("SciPy is missing; set FERRULE_PYTHON to a Python that has it");
      row.peer_seconds = std::min(row.peer_seconds, peer->seconds);
      for (int repeat = 0; repeat < 2; ++repeat) {
        Matrix read;
        row.seconds =
            std::min(row.seconds, seconds_of([&] { read = fr::read_matrix<double>(path); }));
        require_agreement("entries", static_cast<double>(read.nnz()), peer->nnz, 0);
        require_agreement("norm", norm2(host, read.values()), peer->norm, 1e-10);
      }
    }
    std::filesystem::remove(path);
    print(row);
    std::printf("  its peak memory is %.2f times the matrix's\n",
                peak / static_cast<double>(12 * a.nnz() + 8 * a.rows()));
  }
}

}  // namespace bench
