// fuzz_readers RUNS: damages valid files at random. Each must be read to a valid matrix or refused
// with a FileError.

#include <archive.h>
#include <archive_entry.h>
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
      "%%MatrixMarket vector coordinate integer general\n4\n1 +5\n3.0e+00 1.0-100\n",
      std::string(
          "title\n5 1 1 2 1\nRSA 3 3 4 0\n(4I1) (4I1) (1P,2D10.3) (1P3F6.1)\nF 1 0\n1345\n1323\n"
          " 4.000D+00-1.000D+00\n 5.000D 00 6.000+100\n  10.0 -20.0  30.0\n"),
      "title\n3 1 1 1\ncha 2 2 2 0\n(40I2) (2(1X,I2)) (4E9.1)\n 1 3 3\n 1 2\n1.0 0.0 2.0 3.0\n",
      "# b\n1\n-2.5D0\r\n\"3\",\n"};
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
  fr::write_columns(stem + ".npy", fr::MultiVector<Number>(3, 2));
  keep(stem + ".npy");
  return seeds;
}

// With a name and the bytes of each member.
struct Archive {
  int format;
  int filter;
  std::vector<std::pair<std::string, std::string>> members;

  std::string packed() const {
    std::string bytes(std::size_t{1} << 16, '\0');
    std::size_t size = 0;
    archive* writer = archive_write_new();
    archive_write_set_format(writer, format);
    archive_write_add_filter(writer, filter);
    archive_write_set_bytes_in_last_block(writer, 1);
    archive_write_open_memory(writer, bytes.data(), bytes.size(), &size);
    for (const auto& [name, content] : members) {
      archive_entry* entry = archive_entry_new();
      archive_entry_set_pathname(entry, name.c_str());
      archive_entry_set_filetype(entry, AE_IFREG);
      archive_entry_set_size(entry, std::ssize(content));
      archive_write_header(writer, entry);
      archive_write_data(writer, content.data(), content.size());
      archive_entry_free(entry);
    }
    archive_write_free(writer);
    return bytes.substr(0, size);
  }
};

std::string npy(const std::string& type, const std::string& shape, const std::string& elements) {
  const std::string header =
      "{'descr':'" + type + "','fortran_order':False,'shape':(" + shape + ")}";
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header +
         elements;
}

std::vector<Archive> make_archives(const std::string& matrix, const std::string& rhs) {
  std::vector<Archive> archives;
  for (const int filter : {ARCHIVE_FILTER_NONE, ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_BZIP2})
    archives.push_back(
        {ARCHIVE_FORMAT_TAR_USTAR, filter, {{"m/m.mtx", matrix}, {"m/m_b.mtx", rhs}}});
  const auto indices = [](const std::string& bytes) {
    return npy("|i1", std::to_string(bytes.size()), bytes);
  };
  for (const auto& [layout, shape] :
       {std::pair{"csr", "4"}, {"csc", "4"}, {"coo", "4"}, {"bsr", "4,1,1"}, {"dia", "2,2"}}) {
    archives.push_back({ARCHIVE_FORMAT_ZIP,
                        ARCHIVE_FILTER_NONE,
                        {{"format.npy", npy("|S3", "", layout)},
                         {"shape.npy", indices({2, 2})},
                         {"data.npy", npy("|u1", shape, "abcd")},
                         {"indptr.npy", indices({0, 2, 4})},
                         {"indices.npy", indices({0, 1, 1, 0})},
                         {"row.npy", indices({0, 0, 1, 1})},
                         {"col.npy", indices({0, 1, 1, 0})},
                         {"offsets.npy", indices({0, 1})}}});
  }
  return archives;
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
  const std::vector<Archive> archives = make_archives(seeds[2], seeds[1]);
  fr::Context host("host");
  std::mt19937_64 random(1);
  int read = 0;
  for (int run = 0; run < runs; ++run) {
    const std::size_t kind = run % (seeds.size() + archives.size());
    std::string bytes;
    // A checksum would stop most damage to an archive before it reached a member's reader.
    if (kind >= seeds.size() && random() % 4 != 0) {
      Archive archive = archives[kind - seeds.size()];
      damage(archive.members[random() % archive.members.size()].second, random);
      bytes = archive.packed();
    } else {
      bytes = kind < seeds.size() ? seeds[kind] : archives[kind - seeds.size()].packed();
      for (auto count = 1 + random() % 3; count > 0; --count) damage(bytes, random);
    }
    std::ofstream(path, std::ios::binary) << bytes;
    read += read_and_check(host, path) ? 1 : 0;
  }
  std::filesystem::remove(path);
  std::printf("%d damaged files: %d read, %d refused\n", runs, read, runs - read);
  return read > 0 && read < runs ? 0 : 1;
}
