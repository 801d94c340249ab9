#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <csignal>
#include <ferrule/io/files.hpp>
#include <ferrule/io/model_problems.hpp>
#include <numeric>

#include "numbers.hpp"

namespace {

using support::contains;
using support::message_of;
using support::number;
using support::same_bits;
using support::ScratchFolder;
using Values = std::vector<double>;

constexpr const char* banner = "%%MatrixMarket matrix coordinate real general\n";

fr::SparseMatrix<double> read_text(const std::string& text) {
  return fr::read_matrix<double>(ScratchFolder().write("a.mtx", text));
}

std::string fault_in(const std::string& text) {
  return message_of<fr::FileError>([&] { read_text(text); });
}

TEST(MatrixMarket, ReadsFilesAsUsersSaveThem) {
  const std::string head = banner;
  for (const std::string& text : std::vector<std::string>{
           // NOLINTBEGIN(bugprone-suspicious-missing-comma): long files are split
           head + "2 2 2\n1 1 1.5\n2 1 -2e-100",
           "\xef\xbb\xbf%%MatrixMarket matrix coordinate real general\r\n2 2 "
           "2\r\n1 1 1.5\r\n2 1 -2e-100\r\n\x1a",
           "\n %%matrixmarket MATRIX\tCoordinate Real GENERAL \r% note\r\r2 2 "
           "2\r1\t1\t+1.5 % why\r\r2 1 -2E-100\r",
           head + "   2   2   2\n   1   1   0.15D+01\n   2   1  -0.2000-099\n",
           head + "2.0000000e+00 2.0000000e+00 2.0000000e+00\n1.0000000e+00 "
                  "1.0000000e+00 1.5000000e+00\n2. +1 -2.0e-100\n",
           head + "2 2 4\n2 1 -2e-100\n1 1 1\n1 1 .5\n1 1 1e-999\n"}) {
    // NOLINTEND(bugprone-suspicious-missing-comma)
    const auto a = read_text(text);
    EXPECT_EQ(a.values().to_host(), (Values{1.5, -2e-100})) << text;
    EXPECT_EQ(a.row_offsets().to_host(), (std::vector<Index>{0, 1, 2}));
  }
}

TEST(MatrixMarket, MirrorsEachSymmetryRightly) {
  using T = fr::Complex<double>;
  const ScratchFolder folder;
  for (const auto& [symmetry, mirrored] :
       {std::pair{"symmetric", T{3, 4}}, {"hermitian", T{3, -4}}, {"skew-symmetric", T{-3, -4}}}) {
    const std::string head =
        std::string("%%MatrixMarket matrix coordinate complex ") + symmetry + "\n2 2 1\n";
    EXPECT_TRUE(fr::read_matrix<T>(folder.write("a", head + "2 1 3 4\n")).values().to_host() ==
                (std::vector<T>{mirrored, {3, 4}}));
    EXPECT_TRUE(fr::read_matrix<T>(folder.write("a", head + "1 2 3 4\n")).values().to_host() ==
                (std::vector<T>{{3, 4}, mirrored}));
  }
  EXPECT_EQ(read_text("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n")
                .values()
                .to_host(),
            (Values{1, 1}));
}

TEST(MatrixMarket, NamesTheLineAndCauseOfEachFault) {
  const std::string head = banner;
  for (const auto& [text, fault] : std::vector<std::pair<std::string, std::string>>{
           {"", ":1: the file is empty"},
           {"1 1 1\n", ":1: this is neither"},
           {std::string("\xff\xfe%\0%\0", 6), ":1: the text is UTF-16"},
           {"%%MatrixMarket matrix coordinate quaternion general\n",
            ":1: the banner's field 'quaternion'"},
           {"%%MatrixMarket matrix coordinate complex general\n1 1 0\n", "the file is complex"},
           {"%%MatrixMarket matrix coordinate real symmetric\n2 3 0\n",
            ":2: a matrix with a symmetry must be square"},
           {"%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n1 1 5\n",
            ":3: a skew-symmetric"},
           {"%%MatrixMarket matrix array real general\n2000000 2000000\n",
            ":2: 4000000000000 entries are too many"},
           {head, ":1: the file ends before its size line"},
           {head + "2 2 1000000000000\n", ":2: 1000000000000 entries are too many"},
           {head + "1000000000000 2 1\n", ":2: a matrix cannot be 1000000000000 by 2"},
           {head + "2 2 4000000000\n1 1 1\n", ":3: the file is cut short"},
           {head + "2 2 2\n1 1 1\n2 2", ":4: the line ends before its value"},
           {head + "2 2 1\n1 1 1\n\n2 2 1\n", ":5: there are more entries than the 1"},
           {head + "2 2 1\n0 1 1\n",
            ":3: the row index 0 is outside 1 to 2; Matrix Market counts from 1"},
           {head + "2 2 1\n1 3 1\n", ":3: the column index 3 is outside"},
           {head + "2 2 1\n1.5 1 1\n", ":3: the row index '1.5' is not a whole number"},
           {head + "200000 2 1\n1.2346e+05 1 1\n",
            ":3: the row index '1.2346e+05' has too few digits"},
           {head + "2 2 1\n1 1 one\n", ":3: the value 'one' is not a number"},
           {head + "2 2 1\n1 1 1,5\n", "a point for decimals"},
           {head + "2 2 1\n1 1 1 2\n", ":3: the line has an extra field"},
           {head + "2 2 1\n1 1 NaN\n", ":3: the value 'NaN' is not finite"},
           {head + "2 2 1\n1 1 1e999\n", ":3: the value '1e999' is not finite"},
           {head + std::string(5 << 20, '%'), ":2: the line is longer"}}) {
    EXPECT_TRUE(contains(fault_in(text), fault));
  }
  EXPECT_TRUE(contains(message_of<fr::FileError>([] { fr::read_matrix<double>("/no/such.mtx"); }),
                       "/no/such.mtx: cannot open"));
}

TEST(MatrixMarket, CountsLinesAcrossBlocksAndThreads) {
  std::string text = std::string(banner) + "9 9 700001\n";
  for (int k = 0; k < 700'000; ++k) text += "1 2 0.5\r\n";
  EXPECT_EQ(read_text(text + "9 9 1\n").values().to_host(), (Values{350'000, 1}));
  EXPECT_TRUE(contains(fault_in(text + "9 x 1\n"), "a.mtx:700003: the column index 'x'"));
}

TEST(Files, ADamagedGzipOrPetscFileIsRefused) {
  const ScratchFolder folder;
  fr::Context host("host");
  const auto a = fr::model_problem<double>(host, "diffusion3d:4");
  fr::write_matrix(folder.path("a.mtx.gz"), a);
  std::string bytes = support::read_bytes(folder.path("a.mtx.gz"));
  EXPECT_TRUE(
      contains(fault_in(bytes.substr(0, bytes.size() - 4)), "the gzip stream is cut short"));
  bytes[bytes.size() - 6] ^= 1;
  EXPECT_TRUE(contains(fault_in(bytes), "the gzip stream is damaged"));

  fr::write_system(folder.path("a.petsc"), a, support::times_ones(host, a));
  bytes = support::read_bytes(folder.path("a.petsc"));
  for (const std::size_t length : {std::size_t{10}, std::size_t{300}, bytes.size() - 1}) {
    EXPECT_TRUE(contains(fault_in(bytes.substr(0, length)), "cut short"));
  }
  bytes[16 + 4 * 64] = 1;
  EXPECT_TRUE(contains(fault_in(bytes), "the column 16777216 of entry 0 is outside"));
}

TEST(Files, EveryNumberTypeReadsBackToTheSameBits) {
  const ScratchFolder folder;
  fr::Context host("host");
  support::for_each_number([&]<class T>(T) {
    using Limits = std::numeric_limits<fr::Real<T>>;
    std::vector<T> values = support::random_numbers<T>(50, 1);
    values.insert(values.end(), {number<T>(-0.0, -0.0), number<T>(Limits::denorm_min()),
                                 number<T>(Limits::max())});
    support::Triplets<T> column{53, 2, std::vector<Index>(53), std::vector<Index>(53, 1), values};
    std::iota(column.row.begin(), column.row.end(), 0);
    const fr::ReadOptions stated{fr::is_complex<T> ? fr::PetscNumbers::complex
                                                   : fr::PetscNumbers::real};
    for (const char* name : {"x.mtx", "x.MTX.GZ", "x.petsc", "x.petsc.gz"}) {
      for (const bool wide : {false, true}) {
        fr::write_vector(folder.path(name), fr::Vector<T>(values), {wide});
        EXPECT_TRUE(same_bits(fr::read_vector<T>(folder.path(name), stated).to_host(), values))
            << name;
        fr::write_matrix(folder.path(name), column.matrix(host), fr::WriteOptions{wide});
        EXPECT_TRUE(
            same_bits(fr::read_matrix<T>(folder.path(name), stated).values().to_host(), values))
            << name;
      }
    }
  });
}

// A vector as PETSc writes it, from the bits of its values.
template <class Word>
std::string petsc_vector(std::uint32_t length, const std::vector<Word>& words) {
  std::string bytes;
  const auto append = [&](auto word) {
    const auto little = std::bit_cast<std::array<char, sizeof word>>(word);
    bytes.append(little.rbegin(), little.rend());
  };
  append(1211214);
  append(length);
  for (const Word word : words) append(word);
  return bytes;
}

template <class T>
void expect_to_read_back(const std::vector<T>& values) {
  const ScratchFolder folder;
  const std::string path = folder.path("x.petsc");
  const auto n = std::ssize(values);
  support::Triplets<T> diagonal{n, n, std::vector<Index>(n), {}, values};
  std::iota(diagonal.row.begin(), diagonal.row.end(), 0);
  diagonal.column = diagonal.row;
  fr::Context host("host", {.threads = 1});
  const fr::Vector<T> x(values);
  for (const bool wide : {false, true}) {
    fr::write_vector(path, x, {wide});
    EXPECT_EQ(fr::MatrixFile(path).info().is_complex, fr::is_complex<T>);
    EXPECT_TRUE(same_bits(fr::read_vector<T>(path).to_host(), values));
    fr::write_matrix(path, diagonal.matrix(host), fr::WriteOptions{wide});
    EXPECT_TRUE(same_bits(fr::read_matrix<T>(path).values().to_host(), values));
    fr::write_system(path, diagonal.matrix(host), x, {wide});
    EXPECT_TRUE(same_bits(fr::MatrixFile(path).rhs<T>().to_host(), values));
  }
}

TEST(Petsc, WhatWeWriteReadsBackUnasked) {
  support::for_each_number([&]<class T>(T) {
    expect_to_read_back<T>({number<T>(4), number<T>(-1)});
    expect_to_read_back<T>({number<T>(0, 1), number<T>(0, 0.1)});
    expect_to_read_back<T>({number<T>(0)});
    expect_to_read_back<T>(support::random_numbers<T>(20, 1));
  });
  // These have the bits of the complex float (4, 3), and of a `__float128`.
  expect_to_read_back<double>({std::bit_cast<double>(0x4080000040400000)});
  expect_to_read_back<fr::Complex<double>>({{1, 1e200}});
}

TEST(Petsc, ARightHandSideIsNotTakenForWiderValues) {
  const ScratchFolder folder;
  fr::Context host("host");
  const std::vector<float> b{1, 2};
  // The first one's values and right-hand side are together as long as four doubles.
  for (const auto& entries :
       {support::Triplets<float>{2, 2, {0, 0, 1, 1}, {0, 1, 0, 1}, {4, 1, 1, 4}},
        support::Triplets<float>{2, 2}}) {
    fr::write_system(folder.path("a.petsc"), entries.matrix(host), fr::Vector<float>(b));
    fr::MatrixFile file(folder.path("a.petsc"));
    EXPECT_EQ(file.matrix<float>().values().to_host(), entries.value);
    EXPECT_EQ(file.rhs<float>().to_host(), b);
  }
}

TEST(Petsc, OrdinaryDoublesAreWrittenAsPetscDoesAndReadInSilence) {
  const ScratchFolder folder;
  const std::string path = folder.path("x.petsc");
  for (const Values& values : {Values{4, -1},
                               {1, -0.25},
                               {400, -100},
                               {0, 2},
                               {0.1, 0.3},
                               {0.1F, 0.7F, 0.3F},
                               support::random_values(50, 2)}) {
    SCOPED_TRACE(values[0]);
    fr::write_vector(path, fr::Vector<double>(values));
    EXPECT_EQ(support::read_bytes(path), petsc_vector(values.size(), values));
    EXPECT_EQ(fr::MatrixFile(path).info().warning, "");
    const std::vector<fr::Complex<double>> widened(values.begin(), values.end());
    fr::write_vector(path, fr::Vector<fr::Complex<double>>(widened));
    EXPECT_EQ(support::read_bytes(path).size(), 8 + 16 * values.size());
    EXPECT_EQ(fr::MatrixFile(path).info().warning, "");
    EXPECT_TRUE(fr::MatrixFile(path, {fr::PetscNumbers::real}).info().is_complex);
  }
}

TEST(Petsc, ComplexFloatsFromElsewhereGetAWarning) {
  const ScratchFolder folder;
  using Floats = std::vector<float>;
  for (const Floats& parts : {Floats{4, 0, -1, 0},
                              {2.5, 0, -1.5, 0},
                              {0.1F, 0, 31.41593F, 0},
                              {4, 2, -1, 0},
                              {0, 1, 0, 3},
                              {4, 1e-6F, -1, 0},
                              {1, 3, 5, 7}}) {
    SCOPED_TRACE(testing::PrintToString(parts));
    const std::string path = folder.write("x", petsc_vector(2, parts));
    EXPECT_TRUE(contains(fr::MatrixFile(path).info().warning, "state whether"));
    fr::MatrixFile stated(path, {fr::PetscNumbers::complex});
    EXPECT_EQ(stated.info().warning, "");
    EXPECT_TRUE(stated.vector<fr::Complex<float>>().to_host() ==
                (std::vector<fr::Complex<float>>{{parts[0], parts[1]}, {parts[2], parts[3]}}));
  }
  fr::MatrixFile doubles(folder.write("x", petsc_vector(1, Values{512})));
  EXPECT_TRUE(contains(doubles.info().warning, "512 or (4, 0)"));
  EXPECT_EQ(doubles.vector<double>().to_host(), Values{512});
}

TEST(Petsc, QuadruplePrecisionIsRoundedToDoubles) {
  const ScratchFolder folder;
  using Words = std::vector<std::uint64_t>;
  const Words four_and_minus_one{0x4001000000000000, 0, 0xbfff000000000000, 0};
  const Words third_and_tenth{0x3ffd555555555555, 0x5555555555555555, 0x3ffb999999999999,
                              0x999999999999999a};
  // Halfway between two doubles, and the least bit beyond.
  const Words halfway{0x3fff000000000000, 0x0800000000000000, 0x3fff000000000000,
                      0x0800000000000001};
  for (const auto& [words, values] : {std::pair{four_and_minus_one, Values{4, -1}},
                                      {third_and_tenth, {1.0 / 3, 0.1}},
                                      {halfway, {1, 1 + 0x1p-52}}}) {
    const std::string path = folder.write("x", petsc_vector(2, words));
    EXPECT_TRUE(contains(fr::MatrixFile(path).info().warning, "state whether"));
    EXPECT_EQ(fr::read_vector<double>(path, {fr::PetscNumbers::real}).to_host(), values);
    EXPECT_TRUE(
        fr::read_vector<fr::Complex<double>>(folder.write("z", petsc_vector(1, words))).to_host() ==
        (std::vector<fr::Complex<double>>{{values[0], values[1]}}));
  }
  EXPECT_EQ(fr::read_vector<double>(folder.write("x", petsc_vector(2, third_and_tenth))).to_host(),
            (Values{1.0 / 3, 0.1}));
}

TEST(Files, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const ScratchFolder folder;
  const std::string path = folder.write("x.mtx", "old");
  const fr::Vector<double> x(support::random_values(10'000, 3));
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const std::string message = message_of<fr::FileError>([&] { fr::write_vector(path, x); });
  setrlimit(RLIMIT_FSIZE, &usual);
  (void)std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(contains(message, "x.mtx: cannot write"));
  EXPECT_THROW(fr::write_vector(path, fr::Vector<double>(Values{1, std::nan("")})), fr::FileError);
  EXPECT_EQ(support::read_bytes(path), "old");
  EXPECT_EQ(folder.file_count(), 1);
  EXPECT_TRUE(contains(message_of<fr::FileError>([&] { fr::write_vector("/dev/full", x); }),
                       "No space left"));

  std::filesystem::create_symlink("x.mtx", folder.path("link"));
  fr::write_vector(folder.path("link"), x);
  EXPECT_EQ(fr::read_vector<double>(path).size(), x.size());
}

// Makes every folder look like one on NFS, to this process alone.
void forbid_nameless_files() {
  std::array<sock_filter, 6> steps{
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
       BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
       BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_TMPFILE & ~O_DIRECTORY, 0, 1),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{steps.size(), steps.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

// Writes a vector in a child process, which gets the signal, if any, in the middle. Returns the
// child's wait status.
int write_in_child(const std::string& path, bool as_on_nfs, int signal) {
  static int signal_to_raise = 0;
  signal_to_raise = signal;
  const fr::Vector<double> x(support::random_values(10'000, 3));
  const pid_t child = fork();
  if (child == 0) {
    if (as_on_nfs) forbid_nameless_files();
    if (signal != 0) {
      const rlimit tight{1000, 1000};
      setrlimit(RLIMIT_FSIZE, &tight);
      (void)std::signal(signal, SIG_DFL);
      (void)std::signal(SIGXFSZ, [](int) { (void)std::raise(signal_to_raise); });
    }
    try {
      fr::write_vector(path, x);
    } catch (const fr::FileError&) {
      _exit(1);
    }
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

TEST(Files, ASignalLeavesTheOldFileAndNothingElse) {
  for (const bool as_on_nfs : {false, true}) {
    const ScratchFolder folder;
    const std::string path = folder.write("x.mtx", "old");
    const int nameless = open(folder.path(".").c_str(), O_WRONLY | O_TMPFILE, 0600);
    close(nameless);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGKILL}) {
      if (signal == SIGKILL && (as_on_nfs || nameless < 0)) continue;
      const int status = write_in_child(path, as_on_nfs, signal);
      EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == signal) << signal;
      EXPECT_EQ(folder.file_count(), 1) << signal;
      EXPECT_EQ(support::read_bytes(path), "old");
    }
    EXPECT_EQ(write_in_child(path, as_on_nfs, 0), 0);
    EXPECT_EQ(fr::read_vector<double>(path).size(), 10'000);
    EXPECT_EQ(folder.file_count(), 1);
  }
}

}  // namespace
