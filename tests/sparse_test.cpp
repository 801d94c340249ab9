#include <algorithm>
#include <ferrule/backend/sim.hpp>
#include <ferrule/io/model_problems.hpp>
#include <ferrule/runtime/graph.hpp>
#include <ferrule/runtime/profile.hpp>
#include <numeric>

#include "linalg/sparse/csr_matrix.hpp"
#include "linalg/sparse/streamed_product.hpp"
#include "numbers.hpp"

namespace {

using fr::detail::StreamedLayout;
using support::exact;
using support::number;
using support::random_numbers;
using support::same_bits;
using support::Triplets;

// The definition of a product's bits: segments of 128 entries, in runs of 64, each from the left.
template <class T>
std::vector<T> defined_product(const fr::SparseMatrix<T>& a, const std::vector<T>& x) {
  std::vector<std::vector<T>> rows(a.rows());
  support::for_each_entry(a, [&](Index i, Index j, T value) { rows[i].push_back(value * x[j]); });
  const auto fold = [](const std::vector<T>& terms, std::size_t group) {
    std::vector<T> sums(terms.size() / group + 1, T{0});
    for (std::size_t k = 0; k < terms.size(); ++k) sums[k / group] += terms[k];
    return sums;
  };
  std::vector<T> y(rows.size());
  std::ranges::transform(rows, y.begin(), [&](const auto& terms) {
    return fold(fold(fold(terms, 128), 64), SIZE_MAX)[0];
  });
  return y;
}

template <class T>
std::vector<T> product(fr::Context& ctx, const fr::Operator<T>& a, const std::vector<T>& x) {
  fr::Vector<T> y(a.rows());
  a.apply(ctx, fr::Vector<T>(x), y);
  return y.to_host();
}

template <class T>
void check_windows(fr::Context& ctx, const fr::SparseMatrix<T>& a, StreamedLayout layout) {
  using fr::detail::UpdateKind;
  const fr::detail::Pattern& pattern = *fr::detail::sparse_of(a).pattern();
  fr::detail::StreamedStorage<T> storage(std::make_shared<StreamedLayout>(std::move(layout)));
  storage.load(ctx, pattern, a.values());
  const fr::Vector<T> x(random_numbers<T>(a.cols(), 7));
  std::vector<T> expected = defined_product(a, x.to_host());
  fr::Vector<T> y(a.rows());
  storage.multiply(ctx, pattern, a.values(), x, y, {UpdateKind::store});
  EXPECT_TRUE(same_bits(y.to_host(), expected));

  const auto b = random_numbers<T>(a.rows(), 8);
  const fr::Vector<T> right_side(b);
  storage.multiply(ctx, pattern, a.values(), x, y, {UpdateKind::residual, &right_side});
  storage.multiply(ctx, pattern, a.values(), x, y, {UpdateKind::add});
  for (Index i = 0; i < a.rows(); ++i) expected[i] = (b[i] - expected[i]) + expected[i];
  EXPECT_TRUE(same_bits(y.to_host(), expected));
}

template <class T>
void check_products(fr::Context& ctx, const fr::SparseMatrix<T>& a) {
  const auto x = random_numbers<T>(a.cols(), 7);
  const auto w = random_numbers<T>(a.rows(), 8);
  const std::vector<T> y = defined_product(a, x);
  EXPECT_TRUE(same_bits(product(ctx, a, x), y));
  const auto in_csr =
      fr::detail::csr_matrix(fr::detail::sparse_of(a).pattern(), a.values().clone(ctx));
  EXPECT_TRUE(same_bits(product<T>(ctx, in_csr, x), y));
  using enum StreamedLayout::Columns;
  for (const auto columns : {as_given, narrow})
    check_windows(ctx, a, StreamedLayout(ctx, *fr::detail::sparse_of(a).pattern(), columns));
  const T weighted =
      a.rows() > 0 ? support::tree(0, a.rows(), [&](Index i) { return fr::conj(w[i]) * y[i]; })
                   : T{0};
  EXPECT_TRUE(same_bits(adot(ctx, a, fr::Vector<T>(x), fr::Vector<T>(w)), weighted));
}

template <class T>
Triplets<T> random_rows(Index rows, Index cols, const std::function<Index(Index)>& length) {
  Triplets<T> triplets{rows, cols};
  std::mt19937_64 random(rows);
  for (Index i = 0; i < rows; ++i) {
    for (Index k = length(i); k > 0; --k)
      triplets.add(i, static_cast<Index>(random() % cols), T{0});
  }
  std::shuffle(triplets.row.begin(), triplets.row.end(), random);
  triplets.value = random_numbers<T>(std::ssize(triplets.row), 9);
  return triplets;
}

// With gaps in its diagonals.
template <class T>
Triplets<T> banded(Index rows, Index bands, bool hermitian) {
  Triplets<T> triplets{rows, rows};
  const auto values = random_numbers<T>(2 * rows * bands, 10);
  for (Index i = 0; i < rows; ++i) {
    triplets.add(i, i, number<T>(1.0 + static_cast<double>(i)));
    for (Index k = 1; k < bands && i + k * k < rows; ++k) {
      if ((i + k) % 41 == 0) continue;
      const T value = values[i * bands + k];
      triplets.add(i, i + k * k, value);
      triplets.add(i + k * k, i, hermitian ? fr::conj(value) : values[(rows + i) * bands + k]);
    }
  }
  return triplets;
}

DEVICE_TEST(Sparse, EveryStorageFormGivesTheDefinedBits) {
  support::for_each_number([&]<class T>(T) {
    check_products(ctx, fr::SparseMatrix<T>());
    check_products(ctx, Triplets<T>{3, 4}.matrix(ctx));
    for (const bool hermitian : {true, false}) {
      for (const Index bands : {1, 4, 11})
        check_products(ctx, banded<T>(1003, bands, hermitian).matrix(ctx));
    }
    check_products(ctx, random_rows<T>(301, 57, [](Index i) { return i % 23; }).matrix(ctx));
    check_products(ctx, random_rows<T>(301, 200'000, [](Index i) { return i % 37; }).matrix(ctx));
    check_products(ctx, random_rows<T>(70, 200'000, [](Index i) {
                          return i == 40 ? 20'000 : i == 3 ? 8192 : 100 + i;
                        }).matrix(ctx));
  });
  // So much padding that the longer rows leave their slices.
  check_products(ctx, random_rows<double>(20'002, 90'000, [](Index i) {
                        return i % 1000 == 7 ? i : i % 32 == 5 ? 120 + i % 11 : i % 3;
                      }).matrix(ctx));
}

// A grid with fifteen entries in a row, and a few rows apart from it.
Triplets<double> plane_mesh(Index side, bool is_shuffled) {
  Triplets<double> triplets{side * side + 70, side * side + 70};
  std::vector<Index> numbers(triplets.rows);
  std::iota(numbers.begin(), numbers.end(), 0);
  if (is_shuffled) std::shuffle(numbers.begin(), numbers.end(), std::mt19937_64(1));
  for (Index i = side + 2; i < side * (side - 1) - 2; ++i) {
    for (Index k = 0; k < 15; ++k)
      triplets.add(numbers[i], numbers[i + (k / 5 - 1) * side + k % 5 - 2], 0);
  }
  triplets.value = random_numbers<double>(std::ssize(triplets.row), 9);
  return triplets;
}

DEVICE_TEST(Sparse, AScatteredMeshIsRenumberedAndKeepsItsBits) {
  const auto renumbering_of = [&](const fr::SparseMatrix<double>& a) {
    return fr::detail::renumber_for_locality(ctx, *fr::detail::sparse_of(a).pattern());
  };
  const auto a = plane_mesh(90, true).matrix(ctx);
  if (auto made = renumbering_of(a)) {
    check_windows(ctx, a, StreamedLayout(ctx, std::move(*made)));
  } else {
    ADD_FAILURE() << "the mesh was not renumbered";
  }
  EXPECT_FALSE(renumbering_of(plane_mesh(90, false).matrix(ctx)));
  EXPECT_FALSE(
      renumbering_of(random_rows<double>(9000, 9000, [](Index) { return 9; }).matrix(ctx)));
}

ACCELERATOR_TEST(Large, AScatteredMeshFollowsNewValues) {
  auto a = plane_mesh(460, true).matrix(ctx);
  check_products(ctx, a);
  a.set_values(ctx, fr::Vector<double>(random_numbers<double>(a.nnz(), 4)));
  check_products(ctx, a);
}

DEVICE_TEST(Sparse, PaddingIsNeverMultiplied) {
  for (const auto& triplets : {banded<double>(500, 4, true),
                               random_rows<double>(500, 500, [](Index i) { return i % 9; })}) {
    const auto a = triplets.matrix(ctx);
    for (const Index column : {0, 41, 499}) {
      std::vector<double> x(500, 1);
      x[column] = std::numeric_limits<double>::infinity();
      EXPECT_EQ(product(ctx, a, x), defined_product(a, x));
    }
  }
}

template <class T>
void check_matrix_product(fr::Context& ctx, const Triplets<T>& left, const Triplets<T>& right) {
  const auto a = left.matrix(ctx);
  const auto b = right.matrix(ctx);
  std::vector<std::vector<std::pair<Index, T>>> right_rows(b.rows());
  support::for_each_entry(b,
                          [&](Index k, Index j, T value) { right_rows[k].emplace_back(j, value); });
  std::map<std::pair<Index, Index>, T> expected;
  support::for_each_entry(a, [&](Index i, Index k, T factor) {
    for (const auto& [j, value] : right_rows[k]) expected[{i, j}] += factor * value;
  });
  const fr::SparseMatrix<T> c = multiply(ctx, a, b);
  EXPECT_TRUE(c.rows() == a.rows() && c.cols() == b.cols());
  ASSERT_EQ(c.nnz(), std::ssize(expected));
  Index wrong = 0;
  auto next = expected.begin();
  support::for_each_entry(c, [&](Index i, Index j, T value) {
    wrong += next->first == std::pair(i, j) && same_bits(next->second, value) ? 0 : 1;
    ++next;
  });
  EXPECT_EQ(wrong, 0);
}

DEVICE_TEST(Sparse, AProductOfMatricesSumsInOrderOfTheInnerIndex) {
  support::for_each_number([&]<class T>(T) {
    check_matrix_product(ctx, Triplets<T>{3, 0}, Triplets<T>{0, 2});
    check_matrix_product(ctx, random_rows<T>(90, 60, [](Index i) { return i % 40; }),
                         random_rows<T>(60, 150, [](Index i) { return i % 11; }));
  });
  check_matrix_product(ctx, random_rows<double>(20, 300, [](Index i) { return i * i; }),
                       random_rows<double>(300, 9000, [](Index i) { return i % 50; }));
  // A right factor with far more columns than entries, and one with no entries.
  const auto left = random_rows<double>(50, 40, [](Index i) { return i % 9; });
  check_matrix_product(ctx, left, random_rows<double>(40, INT32_MAX, [](Index i) { return i; }));
  check_matrix_product(ctx, left, Triplets<double>{40, 7});
  // Thousands of terms in a row, of about the length at which the host changes its way to sort.
  for (const Index columns : {255, 256, 257}) {
    check_matrix_product(ctx, random_rows<double>(6, 200, [](Index i) { return 150 * i; }),
                         random_rows<double>(200, columns, [](Index i) { return i % 67; }));
  }
  // So many rows that a GPU gives each few lanes, whose tables some of them overflow.
  check_matrix_product(
      ctx,
      random_rows<double>(33'001, 500, [](Index i) { return i % 3000 == 0 ? i / 100 : i % 4; }),
      random_rows<double>(500, 2000, [](Index i) { return i % 7; }));
  const auto wide = Triplets<double>{2, 3}.matrix(ctx);
  EXPECT_THROW(multiply(ctx, wide, wide), fr::UsageError);
}

DEVICE_TEST(Sparse, DuplicatesAreSummedInTheOrderGiven) {
  support::for_each_number([&]<class T>(T) {
    const Triplets<T> triplets = random_rows<T>(40, 9, [](Index i) { return i; });
    std::map<std::pair<Index, Index>, T> expected;
    for (std::size_t k = 0; k < triplets.row.size(); ++k) {
      const auto [entry, is_new] =
          expected.try_emplace({triplets.row[k], triplets.column[k]}, triplets.value[k]);
      if (!is_new) entry->second += triplets.value[k];
    }
    const auto a = triplets.matrix(ctx);
    ASSERT_EQ(a.nnz(), std::ssize(expected));
    auto next = expected.begin();
    support::for_each_entry(a, [&](Index i, Index j, T value) {
      EXPECT_TRUE(next->first == std::pair(i, j) && same_bits(next->second, value));
      ++next;
    });
    support::for_each_entry(a.transpose(ctx), [&](Index i, Index j, T value) {
      EXPECT_TRUE(expected.at({j, i}) == value);
    });
    const auto adjoint = a.adjoint(ctx);
    support::for_each_entry(adjoint, [&](Index i, Index j, T value) {
      EXPECT_EQ(std::conj(exact(expected.at({j, i}))), exact(value));
    });
    const auto x = random_numbers<T>(40, 1);
    fr::Vector<T> y(9);
    a.apply_adjoint(ctx, fr::Vector<T>(x), y);
    EXPECT_TRUE(same_bits(y.to_host(), defined_product(adjoint, x)));
  });
}

template <class I>
fr::SparseMatrix<double> from_csr(fr::Context& ctx, Index rows, const std::vector<I>& offsets,
                                  const std::vector<I>& columns) {
  std::vector<double> values(columns.size());
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = static_cast<double>(k);
  return fr::SparseMatrix<double>::from_csr(ctx, rows, 3, fr::Array<I>(offsets),
                                            fr::Array<I>(columns), fr::Array<double>(values));
}

DEVICE_TEST(Sparse, CsrGoesInAndOut) {
  const auto a = from_csr<std::int32_t>(ctx, 3, {0, 3, 3, 5}, {2, 0, 2, 1, 2});
  EXPECT_EQ(a.row_offsets().to_host(), (std::vector<Index>{0, 2, 2, 4}));
  EXPECT_EQ(a.columns().to_host(), (std::vector<std::int32_t>{0, 2, 1, 2}));
  EXPECT_EQ(a.values().to_host(), (std::vector<double>{1, 2, 3, 4}));
  EXPECT_EQ(a.diagonal(ctx).to_host(), (std::vector<double>{1, 0, 4}));
  const auto again =
      fr::SparseMatrix<double>::from_csr(ctx, 3, 3, a.row_offsets(), a.columns(), a.values());
  EXPECT_EQ(again.columns().to_host(), a.columns().to_host());
  EXPECT_EQ(from_csr<std::int64_t>(ctx, 2, {0, 1, 2}, {2, 0}).values().to_host(),
            (std::vector<double>{0, 1}));

  using Indices = std::vector<std::int64_t>;
  for (const Indices& offsets :
       {Indices{1, 1, 2}, {0, 3, 2}, {0, 1, 1}, {0, -1, 2}, {0, 2}, {0, Index{1} << 40, 2}}) {
    EXPECT_THROW(from_csr(ctx, 2, offsets, {0, 1}), fr::UsageError);
  }
  for (const Index column : {Index{-1}, Index{3}, Index{1} << 32}) {
    EXPECT_THROW(from_csr<std::int64_t>(ctx, 2, {0, 1, 2}, {0, column}), fr::UsageError);
    EXPECT_THROW((Triplets<double>{3, 3, {column}, {0}, {1}}.matrix(ctx)), fr::UsageError);
  }
  EXPECT_THROW((Triplets<double>{Index{1} << 31, 1}.matrix(ctx)), fr::UsageError);
}

DEVICE_TEST(Sparse, AnAssemblySkipsMinusOneAndNothingElse) {
  using Ints = fr::Array<int>;
  const auto entries = [&](const std::vector<int>& rows, const std::vector<int>& columns) {
    const fr::Assembly assembly(ctx, 2, 2, Ints(rows), Ints(columns));
    auto a = assembly.make_matrix(ctx, fr::Array<double>(4));
    assembly.refill(ctx, fr::Array<double>(std::vector<double>{1, 2, 4, 8}), a);
    return a.values().to_host();
  };
  EXPECT_EQ(entries({-1, 0, 1, 1}, {0, 1, -1, 1}), (std::vector<double>{2, 8}));
  EXPECT_EQ(entries({1, -1, 0, 1}, {1, -1, 0, 1}), (std::vector<double>{4, 9}));
  EXPECT_TRUE(entries({-1, -1, 0, 0}, {0, 1, -1, -1}).empty());
  EXPECT_TRUE(support::contains(
      support::message_of<fr::UsageError>([&] { entries({-1, 0, -2, 0}, {0, 0, 0, 0}); }),
      "triplet 2 is outside"));
  EXPECT_THROW(fr::SparseMatrix<double>::from_triplets(ctx, 2, 2, Ints(std::vector{-1}), Ints(1),
                                                       fr::Array<double>(1)),
               fr::UsageError);
}

DEVICE_TEST(Sparse, RefillsWithNoCopyOrAllocation) {
  using T = fr::Complex<double>;
  for (const auto& first :
       {banded<T>(700, 5, true), random_rows<T>(300, 300, [](Index i) { return i; })}) {
    const fr::Assembly assembly(ctx, first.rows, first.cols, fr::Array<Index>(first.row),
                                fr::Array<Index>(first.column));
    fr::Vector<T> contributions(first.value);
    auto a = assembly.make_matrix(ctx, contributions);
    check_products(ctx, a);
    fr::Graph refill([&](fr::Context& target) { assembly.refill(target, contributions, a); });
    refill.replay(ctx);
    const auto x = random_numbers<T>(first.rows, 2);
    fr::Vector<T> y(first.cols);
    a.apply_adjoint(ctx, fr::Vector<T>(x), y);

    // The new values are not Hermitian, so a mirrored triangle would now be wrong.
    Triplets<T> second = first;
    second.value = random_numbers<T>(contributions.size(), 11);
    copy(ctx, fr::Vector<T>(second.value), contributions);
    const fr::DeviceCounters before = ctx.device().counters();
    refill.replay(ctx);
    const fr::DeviceCounters after = ctx.device().counters();
    EXPECT_EQ(after.allocations + after.uploads + after.downloads,
              before.allocations + before.uploads + before.downloads);
    EXPECT_TRUE(same_bits(a.values().to_host(), second.matrix(ctx).values().to_host()));
    check_products(ctx, a);
    a.apply_adjoint(ctx, fr::Vector<T>(x), y);
    EXPECT_TRUE(same_bits(y.to_host(), defined_product(a.adjoint(ctx), x)));
    auto stranger = first.matrix(ctx);
    EXPECT_THROW(assembly.refill(ctx, contributions, stranger), fr::UsageError);
  }
}

DEVICE_TEST(Sparse, ScalesAndImposesDirichletRows) {
  using Values = std::vector<double>;
  auto a =
      Triplets<double>{
          3, 3, {0, 0, 1, 1, 1, 2, 2}, {0, 1, 0, 1, 2, 1, 2}, {2, -1, -1, 2, -1, -1, 2}}
          .matrix(ctx);
  EXPECT_EQ(product(ctx, a, {1, 1, 1}), (Values{1, 0, 1}));
  const fr::Diagonal<double> d(fr::Vector<double>(Values{1, 2, 3}));
  a.scale_rows(ctx, d);
  EXPECT_FALSE(a.is_hermitian(ctx));
  a.scale_columns(ctx, d);
  EXPECT_TRUE(a.is_hermitian(ctx));
  EXPECT_EQ(a.values().to_host(), (Values{2, -2, -2, 8, -6, -6, 18}));
  fr::Vector<double> b(Values{1, 1, 1});
  a.impose_dirichlet(ctx, fr::Array<std::uint8_t>(std::vector<std::uint8_t>{0, 0, 1}),
                     fr::Vector<double>(Values{9, 9, 5}), b);
  EXPECT_EQ(a.values().to_host(), (Values{2, -2, -2, 8, 0, 0, 1}));
  EXPECT_EQ(b.to_host(), (Values{1, 31, 5}));
  EXPECT_EQ(product(ctx, a, {1, 1, 1}), (Values{0, 6, 1}));
  a.set_values(ctx, fr::Array<double>(Values(7, 1)));
  EXPECT_EQ(product(ctx, a, {1, 1, 1}), (Values{2, 3, 2}));
}

DEVICE_TEST(ModelProblem, HasTheStatedStencil) {
  support::for_each_entry(fr::model_problem<double>(ctx, "poisson2d:5"),
                          [](Index i, Index j, double value) {
                            EXPECT_EQ(value, i == j ? 4 : -1);
                            EXPECT_LE(std::abs(i % 5 - j % 5) + std::abs(i / 5 - j / 5), 1);
                          });
  EXPECT_EQ(fr::model_problem<double>(ctx, "poisson2d:5").nnz(), 25 + 4 * 20);
  EXPECT_EQ(fr::model_problem<double>(ctx, "poisson3d:1").values().to_host(),
            std::vector<double>{6});
  const auto a = fr::model_problem<double>(ctx, "diffusion3d:9");
  fr::Context host("host");
  EXPECT_TRUE(same_bits(a.values().to_host(),
                        fr::model_problem<double>(host, "diffusion3d:9").values().to_host()));
  EXPECT_EQ(a.transpose(ctx).values().to_host(), a.values().to_host());
  support::for_each_entry(a, [](Index i, Index j, double value) {
    EXPECT_TRUE(i == j || (value <= -1 && value >= -100));
  });
  EXPECT_NEAR(support::times_ones(ctx, a).to_host()[9 * 9 * 9 / 2], 0, 1e-12);
  for (const char* name :
       {"poisson3d", "poisson3d:0", "poisson3d:1291", "poisson3d:4x", "heat:4"}) {
    EXPECT_THROW(fr::model_problem<double>(ctx, name), fr::UsageError) << name;
  }
}

// A ring, which is banded, or a pattern that is not. Every entry is 1.
fr::SparseMatrix<double> ones_in_pattern(fr::Context& ctx, bool is_banded) {
  support::Triplets<double> triplets{70, 70};
  for (Index i = 0; i < 70; ++i) {
    for (Index k = 0; k <= (is_banded ? 1 : i % 4); ++k)
      triplets.add(i, (is_banded ? i + k : 7 * i * i + 13 * k) % 70, 1);
  }
  return triplets.matrix(ctx);
}

// Both products must be those of the values that the CSR form holds.
void expect_products_follow_values(fr::Context& ctx, const fr::SparseMatrix<double>& a) {
  std::vector<double> row_sums(70);
  std::vector<double> column_sums(70);
  support::for_each_entry(a, [&](Index i, Index j, double value) {
    row_sums[i] += value;
    column_sums[j] += value;
  });
  fr::Vector<double> y(70);
  a.apply_adjoint(ctx, fr::Vector<double>(std::vector<double>(70, 1)), y);
  EXPECT_EQ(y.to_host(), column_sums);
  EXPECT_EQ(support::times_ones(ctx, a).to_host(), row_sums);
}

DEVICE_TEST(Sparse, TakesNewValuesAfterAFailedKernel) {
  for (const bool is_banded : {true, false}) {
    auto a = ones_in_pattern(ctx, is_banded);
    expect_products_follow_values(ctx, a);
    fr::Vector<double> values(a.nnz());
    fr::Diagonal<double>(fr::Vector<double>(a.nnz())).solve(ctx, values, values);
    a.set_values(ctx, values);
    EXPECT_THROW(support::times_ones(ctx, a).to_host(), fr::KernelError);
    fill(ctx, values, 3);
    a.set_values(ctx, values);
    EXPECT_EQ(a.values().to_host(), std::vector<double>(a.nnz(), 3));
    expect_products_follow_values(ctx, a);
  }
}

DEVICE_TEST(Sparse, CopiesShareWhatFollowsFromThePattern) {
  for (const bool is_banded : {true, false}) {
    const auto a = ones_in_pattern(ctx, is_banded);
    auto copy = a.clone(ctx);
    std::vector<double> values(a.nnz());
    std::iota(values.begin(), values.end(), 1);
    copy.set_values(ctx, fr::Vector<double>(values));
    expect_products_follow_values(ctx, a);

    const fr::Profile profile(ctx);
    expect_products_follow_values(ctx, copy);
    expect_products_follow_values(ctx, a);
    EXPECT_TRUE(support::contains(profile.table(), "layout: values"));
    for (const char* search : {"layout: diagonals", "layout: columns", "assembly: keys"})
      EXPECT_FALSE(support::contains(profile.table(), search)) << search;
  }
}

DEVICE_TEST(Sparse, ALayoutThatAFailureSkippedIsNotShared) {
  for (const bool is_banded : {true, false}) {
    const auto a = ones_in_pattern(ctx, is_banded);
    const auto copy = a.clone(ctx);
    fr::Vector<double> y(70);
    fr::Diagonal<double>(fr::Vector<double>(70)).solve(ctx, y, y);
    EXPECT_THROW(a.prepare(ctx), fr::KernelError);
    expect_products_follow_values(ctx, copy);
    expect_products_follow_values(ctx, a);
  }
}

TEST(Sparse, AFailedChangeOfValuesLeavesNoFormStale) {
  fr::Context ctx("sim");
  for (const bool is_banded : {true, false}) {
    auto a = ones_in_pattern(ctx, is_banded);
    const fr::Vector<double> ones(std::vector<double>(70, 1));
    fr::Vector<double> y(70);
    fr::Graph graph([&](fr::Context& target) { a.apply(target, ones, y); });
    for (Index launch = 1; launch <= 4; ++launch) {
      expect_products_follow_values(ctx, a);
      graph.replay(ctx);
      const fr::Vector<double> values(
          std::vector<double>(a.nnz(), 1.0 + static_cast<double>(launch)));
      fr::sim::fail_launch(ctx, launch);
      EXPECT_THROW(a.set_values(ctx, values), fr::DeviceError);
      graph.replay(ctx);
      expect_products_follow_values(ctx, a);
      EXPECT_EQ(y.to_host(), support::times_ones(ctx, a).to_host());
    }
  }
}

}  // namespace
