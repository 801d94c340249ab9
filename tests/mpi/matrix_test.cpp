#include <ferrule/runtime/profile.hpp>
#include <random>

#include "../numbers.hpp"
#include "ranks.hpp"

namespace {

using support::contains;
using support::distribute;
using support::is_part_of;
using support::own_part;
using support::random_numbers;
using support::same_bits;
using support::splits;
using support::Triplets;
using support::world;

// Entries within `reach` of the diagonal, with duplicates, and two rows long enough for segments.
template <class T>
Triplets<T> scattered(Index rows, Index cols, Index reach) {
  std::mt19937 random(rows);
  Triplets<T> triplets{rows, cols};
  for (const T value : random_numbers<T>(4 * rows + 2 * cols, 1)) {
    const bool is_long = std::ssize(triplets.row) >= 4 * rows;
    const auto row = static_cast<Index>(is_long ? random() % 2 * (rows / 3) : random() % rows);
    triplets.add(row, static_cast<Index>(is_long ? random() : row + random() % reach) % cols,
                 value);
  }
  return triplets;
}

template <class T>
void check_products(fr::Context& ctx, const fr::SparseMatrix<T>& a,
                    const fr::SparseMatrix<T>& whole) {
  const auto x = random_numbers<T>(a.cols(), 2);
  const auto w = random_numbers<T>(a.rows(), 3);
  fr::Vector<T> y(a.row_layout());
  fr::Vector<T> whole_y(a.rows());
  a.apply(ctx, distribute(a.column_layout(), x), y);
  whole.apply(ctx, fr::Vector<T>(x), whole_y);
  EXPECT_TRUE(is_part_of(y, whole_y));
  EXPECT_TRUE(
      same_bits(adot(ctx, a, distribute(a.column_layout(), x), distribute(a.row_layout(), w)),
                adot(ctx, whole, fr::Vector<T>(x), fr::Vector<T>(w))));
  fr::Vector<T> z(a.column_layout());
  fr::Vector<T> whole_z(a.cols());
  a.apply_adjoint(ctx, y, z);
  whole.apply_adjoint(ctx, whole_y, whole_z);
  EXPECT_TRUE(is_part_of(z, whole_z));
}

DEVICE_TEST(DistributedMatrix, IsAssembledAndMultipliedWithTheSameBits) {
  const auto check = [&]<class T>(T, Index rows, Index cols, Index reach) {
    const Triplets<T> triplets = scattered<T>(rows, cols, reach);
    const auto whole = triplets.matrix(ctx);
    const auto row_splits = splits(rows);
    const auto column_splits = splits(cols);
    for (std::size_t k = 0; k < row_splits.size(); ++k) {
      SCOPED_TRACE(testing::Message() << rows << " by " << cols << ", split " << k);
      const auto a = distribute(ctx, triplets, row_splits[k], column_splits[k]);
      EXPECT_TRUE(is_part_of(ctx, a, whole));
      check_products(ctx, a, whole);
      EXPECT_TRUE(is_part_of(ctx, a.adjoint(ctx), whole.adjoint(ctx)));
      const auto again =
          fr::SparseMatrix<T>::from_csr(ctx, a.row_layout(), a.column_layout(), a.row_offsets(),
                                        a.global_columns(ctx), a.values());
      EXPECT_TRUE(is_part_of(ctx, again, whole));
    }
  };
  check(double{}, 3, 3, 3);
  check(double{}, 900, 900, 5);
  check(float{}, 40, 700, 700);
  check(fr::Complex<double>{}, 300, 200, 50);
}

DEVICE_TEST(DistributedMatrix, ModelProblemsHaveTheSameEntries) {
  for (const char* name : {"poisson2d:2", "diffusion3d:16"}) {
    const auto whole = fr::model_problem<double>(ctx, name);
    for (const fr::Layout& layout : splits(whole.rows())) {
      const auto a = fr::model_problem<double>(ctx, name, layout);
      EXPECT_TRUE(is_part_of(ctx, a, whole));
      check_products(ctx, a, whole);
      EXPECT_TRUE(a.is_hermitian(ctx));
    }
  }
}

DEVICE_TEST(DistributedMatrix, NewValuesReachEveryProduct) {
  Triplets<double> triplets = scattered<double>(60, 60, 60);
  for (Index i = 0; i < 60; ++i) triplets.add(i, i, 1);
  const auto factors = support::random_values(60, 4);
  std::vector<std::uint8_t> fixed(60);
  for (Index i = 0; i < 60; i += 7) fixed[i] = 1;
  const auto work = [&](const fr::Layout& layout) {
    const auto list = fr::Layout::even(layout.communicator(), std::ssize(triplets.row));
    const fr::Assembly assembly(ctx, layout, layout, fr::Array<Index>(own_part(list, triplets.row)),
                                fr::Array<Index>(own_part(list, triplets.column)));
    auto a = assembly.make_matrix(ctx, fr::Array<double>(list.local_size()));
    fr::Vector<double> b(layout);
    a.apply(ctx, distribute(layout, factors), b);
    a.apply_adjoint(ctx, distribute(layout, factors), b);
    assembly.refill(ctx, fr::Array<double>(own_part(list, triplets.value)), a);
    a.scale_rows(ctx, fr::Diagonal<double>(distribute(layout, factors)));
    a.scale_columns(ctx, fr::Diagonal<double>(a.diagonal(ctx)));
    a.impose_dirichlet(ctx, fr::Array<std::uint8_t>(own_part(layout, fixed)),
                       distribute(layout, factors), b);
    return std::pair(std::move(a), std::move(b));
  };
  const auto [whole, whole_b] = work(fr::Layout(60));
  for (const fr::Layout& layout : splits(60)) {
    const auto [a, b] = work(layout);
    EXPECT_TRUE(is_part_of(ctx, a, whole));
    EXPECT_TRUE(is_part_of(b, whole_b));
    check_products(ctx, a, whole);
  }
}

DEVICE_TEST(DistributedMatrix, ACopyIsNotSplitOrTransposedAgain) {
  const Triplets<double> triplets = scattered<double>(60, 60, 60);
  const auto whole = triplets.matrix(ctx);
  auto doubled = whole.clone(ctx);
  const auto double_values = [&](fr::SparseMatrix<double>& matrix) {
    fr::Vector<double> values = matrix.values().clone(ctx);
    scale(ctx, 2, values);
    matrix.set_values(ctx, values);
  };
  double_values(doubled);
  for (const fr::Layout& layout : splits(60)) {
    const auto a = distribute(ctx, triplets, layout, layout);
    auto copy = a.clone(ctx);
    double_values(copy);
    check_products(ctx, a, whole);

    const fr::Profile profile(ctx);
    check_products(ctx, copy, doubled);
    for (const char* search : {"distribute: lengths", "distribute: rows"})
      EXPECT_FALSE(contains(profile.table(), search)) << search;
    check_products(ctx, a, whole);
  }
}

DEVICE_TEST(DistributedMatrix, SeesAnAsymmetryBetweenRanks) {
  for (const double mirror : {2.0, 2.0 + 1e-15, 2.5}) {
    Triplets<double> triplets{20, 20, {0, 19}, {19, 0}, {2, mirror}};
    for (const fr::Layout& layout : splits(20)) {
      EXPECT_EQ(distribute(ctx, triplets, layout, layout).is_hermitian(ctx), mirror < 2.1);
    }
  }
}

DEVICE_TEST(DistributedMatrix, TakesColumnsBeyond32BitsAndRefusesWildOnes) {
  const auto rows = fr::Layout::from_local_size(world(), 1);
  const auto cols = fr::Layout::from_local_size(world(), Index{2'000'000'000});
  const auto make = [&](Index last) {
    return fr::SparseMatrix<double>::from_triplets(
        ctx, rows, cols, fr::Array<Index>({rows.first(), rows.first()}),
        fr::Array<Index>({last, 5}), fr::Array<double>({1.0, 2.0}));
  };
  const Index last = cols.global_size() - 1;
  EXPECT_EQ(make(last).global_columns(ctx).to_host(), (std::vector<Index>{5, last}));
  EXPECT_TRUE(contains(
      support::message_of<fr::UsageError>([&] { make(world().rank() == 0 ? last + 1 : last); }),
      "triplet 0 is outside the matrix"));
}

TEST(DistributedMatrix, ARanksMemoryFallsWithTheRanks) {
  fr::Context ctx("sim");
  const auto bytes_for = [&](const fr::Layout& layout) {
    const Index before = ctx.device().counters().bytes_in_use;
    const auto a = fr::model_problem<double>(ctx, "poisson2d:300", layout);
    a.prepare(ctx);
    return ctx.device().counters().bytes_in_use - before;
  };
  EXPECT_LT(bytes_for(fr::Layout::even(world(), 90'000)),
            2 * bytes_for(fr::Layout(90'000)) / world().size());
}

// Only rank 0 writes, so the others' paths do not matter until they read.
TEST(DistributedFiles, AreWrittenAndReadAsInOneProcess) {
  fr::Context ctx("host");
  const support::ScratchFolder folder;
  // Its files pass the size of a block.
  const auto whole = fr::model_problem<double>(ctx, "diffusion3d:26");
  const auto b = support::random_values(whole.rows(), 1);
  const fr::Layout layout = splits(whole.rows())[1];
  const auto a = fr::model_problem<double>(ctx, "diffusion3d:26", layout);
  for (const std::string ending : {".mtx", ".petsc", ".petsc.gz"}) {
    const bool has_rhs = ending != ".mtx";
    const std::string expected = folder.path("whole" + ending);
    const std::string written = folder.path("distributed" + ending);
    if (has_rhs) {
      write_system(expected, whole, fr::Vector<double>(b));
      write_system(written, a, distribute(layout, b));
    } else {
      write_matrix(expected, whole);
      write_matrix(written, a);
    }
    EXPECT_TRUE(world().rank() != 0 ||
                support::read_bytes(written) == support::read_bytes(expected));
    fr::MatrixFile file(expected, {.communicator = world()});
    EXPECT_TRUE(is_part_of(ctx, file.matrix<double>(layout), whole));
    EXPECT_TRUE(!has_rhs || is_part_of(file.rhs<double>(layout), fr::Vector<double>(b)));
  }
  EXPECT_THROW(write_vector(folder.path("no/x.mtx"), distribute(layout, b)), fr::FileError);
}

TEST(DistributedFiles, PublicOnesGiveTheSameEntries) {
  SKIP_WITHOUT_DATA();
  using T = fr::Complex<double>;
  fr::Context ctx("host");
  for (const char* folder : {"formats", "matrices"}) {
    for (const support::Reference& reference : support::references(folder)) {
      const std::string& path = reference.at("path");
      SCOPED_TRACE(path);
      std::optional<fr::SparseMatrix<T>> whole;
      try {
        whole = fr::read_matrix<T>(path);
      } catch (const fr::FileError&) {
        EXPECT_THROW(fr::read_matrix<T>(path, {.communicator = world()}), fr::FileError);
        continue;
      }
      EXPECT_TRUE(is_part_of(ctx, fr::read_matrix<T>(path, {.communicator = world()}), *whole));
      if (whole->rows() != 1 && whole->cols() != 1) continue;
      EXPECT_TRUE(is_part_of(fr::read_vector<T>(path, {.communicator = world()}),
                             fr::read_vector<T>(path)));
    }
  }
}

TEST(DistributedFiles, RanksThatShareOutTheLinesSumAndCountThemAsOneProcess) {
  const support::ScratchFolder folder;
  fr::Context ctx("host");
  const std::vector<double> values = support::random_values(300, 1);
  for (const std::string line_end : {"\n", "\r\n", "\r"}) {
    std::string text = "%%MatrixMarket matrix coordinate real symmetric" + line_end + "9 9 300";
    for (int k = 0; k < 300; ++k) {
      text += line_end + (k % 50 == 0 ? line_end : "") + std::to_string(5 + k % 5) + " " +
              std::to_string(1 + k * k % 5) + " " + std::to_string(values[k]);
    }
    const std::string path = folder.write("a.mtx", text);
    for (const fr::Layout& layout : splits(9)) {
      EXPECT_TRUE(is_part_of(ctx,
                             fr::MatrixFile(path, {.communicator = world()}).matrix<double>(layout),
                             fr::read_matrix<double>(path)));
    }
    folder.write("a.mtx", text + "x");
    EXPECT_TRUE(contains(support::message_of<fr::FileError>(
                             [&] { fr::read_matrix<double>(path, {.communicator = world()}); }),
                         "a.mtx:308: "));
  }
}

TEST(DistributedFiles, AFaultThatOneRankSeesReachesAll) {
  const support::ScratchFolder folder;
  const auto fault_of = [&](const std::string& own, const std::string& others) {
    const std::string path =
        folder.write("a.mtx", world().rank() == world().size() - 1 ? own : others);
    return support::message_of<fr::FileError>(
        [&] { fr::read_matrix<double>(path, {.communicator = world()}); });
  };
  const std::string start = "%%MatrixMarket matrix coordinate real symmetric\n20 20 2\n2 1 1\n";
  EXPECT_TRUE(contains(fault_of("", start + "3 3 1\n"), "the file is empty"));
  EXPECT_TRUE(contains(fault_of(start, start + "3 3 1\n"), "cut short"));
  EXPECT_TRUE(contains(fault_of(start + "1 2 1\n", start + "1 2 1\n"), "ambiguous"));
  const std::string row =
      folder.write("row.mtx", "%%MatrixMarket matrix array real general\n1 3\n1\n2\n3\n");
  EXPECT_TRUE(is_part_of(fr::read_vector<double>(row, {.communicator = world()}),
                         fr::read_vector<double>(row)));
}

}  // namespace
