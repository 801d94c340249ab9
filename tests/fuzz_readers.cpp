// fuzz_readers RUNS: damages valid files at random. Each must be read to a valid matrix or refused
// with a FileError.

#include <unistd.h>

#include <cstdio>
#include <ferrule/ferrule.hpp>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

namespace {

namespace fr = ferrule;
using Number = fr::Complex<double>;

std::vector<std::string> make_seeds(const std::string& stem) {
  std::vector<std::string> seeds{
      "%%MatrixMarket matrix array complex hermitian\n2 2\n1 0\n2 3\n4 0\n",
      "%%MatrixMarket matrix array real skew-symmetric\r\n% note\r\n3 3\r\n1\r\n2D0\r\n3\r\n",
      "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 3\n1 1\n3 1\n2 3\n",
      "%%MatrixMarket vector coordinate integer general\n4\n1 +5\n3.0e+00 1.0-100\n"};
  const auto keep = [&](const std::string& path) {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    seeds.push_back(bytes.str());
    std::filesystem::remove(path);
  };
  fr::Context host("host");
  for (const char* ending : {".mtx", ".mtx.gz", ".petsc"}) {
    fr::write_matrix(stem + ending, fr::model_problem<Number>(host, "poisson2d:2"));
    keep(stem + ending);
  }
  for (const bool wide : {false, true}) {
    fr::write_system(stem + ".petsc", fr::model_problem<double>(host, "diffusion3d:2"),
                     fr::Vector<double>(8), {wide});
    keep(stem + ".petsc");
    fr::write_vector(stem + ".petsc", fr::Vector<float>(3), {wide});
    keep(stem + ".petsc");
    fr::write_vector(stem + ".petsc", fr::Vector<fr::Complex<float>>(3), {wide});
    keep(stem + ".petsc");
  }
  return seeds;
}

void damage(std::string& bytes, std::mt19937_64& random) {
  static const std::vector<std::string> pieces{"0",
                                               "-1",
                                               "9",
                                               "2147483647",
                                               "99999999999999999999",
                                               "1e999",
                                               "nan",
                                               "e",
                                               ".",
                                               "%",
                                               " ",
                                               "\n",
                                               "\r",
                                               "\xff\xff\xff\xff",
                                               "\x7f\xff\xff\xff",
                                               std::string(4, '\0'),
                                               std::string("\0\x12\x7b\x4e", 4)};
  if (bytes.empty()) return;
  const std::size_t at = random() % bytes.size();
  const std::string& piece = pieces[random() % pieces.size()];
  switch (random() % 6) {
    case 0:
      bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8);
      break;
    case 1:
      bytes.insert(at, piece);
      break;
    case 2:
      bytes.replace(at - at % piece.size(), piece.size(), piece);
      break;
    case 3:
      bytes.erase(at, random() % 9);
      break;
    case 4:
      bytes.insert(at, bytes.substr(random() % bytes.size(), random() % 20));
      break;
    default:
      bytes.resize(at);
  }
}

// Returns whether the file was read.
bool read_and_check(fr::Context& host, const std::string& path) try {
  fr::MatrixFile file(path);
  // A large empty matrix is valid, and only slow.
  if (file.info().rows > 10'000) return false;
  const auto a = file.matrix<Number>();
  if (file.info().has_rhs) (void)file.rhs<Number>();
  const auto again = fr::SparseMatrix<Number>::from_csr(host, a.rows(), a.cols(), a.row_offsets(),
                                                        a.columns(), a.values());
  if (again.columns().to_host() != a.columns().to_host())
    throw std::logic_error("the CSR form is out of order");
  return true;
} catch (const fr::FileError&) {
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  const int runs = argc > 1 ? std::stoi(argv[1]) : 1000;
  // After a crash, the file at fault is still there.
  const std::string path =
      std::filesystem::temp_directory_path() / ("ferrule-fuzz-" + std::to_string(getpid()));
  const std::vector<std::string> seeds = make_seeds(path);
  fr::Context host("host");
  std::mt19937_64 random(1);
  int read = 0;
  for (int run = 0; run < runs; ++run) {
    std::string bytes = seeds[run % seeds.size()];
    for (auto count = 1 + random() % 3; count > 0; --count) damage(bytes, random);
    std::ofstream(path, std::ios::binary) << bytes;
    read += read_and_check(host, path) ? 1 : 0;
  }
  std::filesystem::remove(path);
  std::printf("%d damaged files: %d read, %d refused\n", runs, read, runs - read);
  return read > 0 && read < runs ? 0 : 1;
}
