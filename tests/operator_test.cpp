#include <ferrule/linalg/operator_algebra.hpp>
#include <ferrule/linalg/submatrix.hpp>
#include <ferrule/runtime/graph.hpp>
#include <ferrule/solve/solver.hpp>

#include "problems.hpp"

namespace {

using support::chain;
using support::contains;
using support::Exact;
using support::message_of;
using support::number;
using support::product;
using support::Triplets;
using Vector = fr::Vector<double>;
using Values = std::vector<double>;

struct Dense {
  Index rows;
  Index cols;
  std::vector<Exact> entries = std::vector<Exact>(rows * cols);

  Exact& operator()(Index i, Index j) { return entries[i * cols + j]; }
  Exact operator()(Index i, Index j) const { return entries[i * cols + j]; }
};

template <class Entry>
Dense tabulate(Index rows, Index cols, const Entry& entry) {
  Dense dense{rows, cols};
  for (Index k = 0; k < rows * cols; ++k) dense.entries[k] = entry(k / cols, k % cols);
  return dense;
}

template <class T>
Dense dense_of(const fr::SparseMatrix<T>& a) {
  Dense dense{a.rows(), a.cols()};
  support::for_each_entry(a,
                          [&](Index i, Index j, T value) { dense(i, j) = support::exact(value); });
  return dense;
}

Dense times(const Dense& a, const Dense& b) {
  return tabulate(a.rows, b.cols, [&](Index i, Index j) {
    Exact total = 0;
    for (Index k = 0; k < a.cols; ++k) total += a(i, k) * b(k, j);
    return total;
  });
}

template <class T>
fr::SparseMatrix<T> random_matrix(fr::Context& ctx, Index rows, Index cols, unsigned seed) {
  std::mt19937 random(seed);
  Triplets<T> triplets{rows, cols};
  const auto small = [&] { return static_cast<double>(random() % 9) - 4; };
  for (Index k = 0; k < rows * cols; ++k) {
    if (random() % 3 > 0) triplets.add(k / cols, k % cols, number<T>(small(), small()));
  }
  return triplets.matrix(ctx);
}

// The entries are small whole numbers, so every result is exact.
template <class T>
void expect_entries(fr::Context& ctx, const fr::Operator<T>& a, const Dense& expected) {
  ASSERT_TRUE(a.rows() == expected.rows && a.cols() == expected.cols);
  for (const bool is_adjoint : {false, true}) {
    const Index count = is_adjoint ? a.rows() : a.cols();
    for (Index j = 0; j < count; ++j) {
      std::vector<T> unit(count);
      unit[j] = T{1};
      const std::vector<T> column =
          product(ctx, is_adjoint ? adjoint(a) : a, fr::Vector<T>(unit)).to_host();
      for (Index i = 0; i < std::ssize(column); ++i)
        EXPECT_EQ(support::exact(column[i]),
                  is_adjoint ? std::conj(expected(j, i)) : expected(i, j));
    }
  }
  if (const auto diagonal = a.diagonal(ctx)) {
    const std::vector<T> entries = diagonal->to_host();
    for (Index i = 0; i < std::ssize(entries); ++i)
      EXPECT_EQ(support::exact(entries[i]), expected(i, i));
  }
}

DEVICE_TEST(Operators, SumsProductsAndShiftsMatchDenseOnes) {
  support::for_each_number([&]<class T>(T) {
    const auto a = random_matrix<T>(ctx, 5, 5, 1);
    const auto b = random_matrix<T>(ctx, 5, 5, 2);
    const auto wide = random_matrix<T>(ctx, 3, 5, 3);
    const fr::Diagonal<T> d(b.diagonal(ctx));
    const T factor = number<T>(2, -3);
    const Exact f = support::exact(factor);
    const Dense da = dense_of(a);
    const Dense db = dense_of(b);
    const Dense dd = tabulate(5, 5, [&](Index i, Index j) { return i == j ? db(i, i) : 0; });
    expect_entries(ctx, a + b,
                   tabulate(5, 5, [&](Index i, Index j) { return da(i, j) + db(i, j); }));
    expect_entries(ctx, -a - factor * d,
                   tabulate(5, 5, [&](Index i, Index j) { return -da(i, j) - f * dd(i, j); }));
    expect_entries(ctx, shifted(a, factor),
                   tabulate(5, 5, [&](Index i, Index j) { return da(i, j) + (i == j ? f : 0); }));
    expect_entries(ctx, wide * (a * b), times(dense_of(wide), times(da, db)));
    expect_entries(ctx, d * a * d * fr::identity<T>(a.row_layout()), times(dd, times(da, dd)));
    EXPECT_TRUE((d * a * d).diagonal(ctx) && shifted(a, factor).diagonal(ctx));
    EXPECT_FALSE((a * b).diagonal(ctx));
    EXPECT_THROW(a + wide, fr::UsageError);
    EXPECT_THROW(a * wide, fr::UsageError);
    EXPECT_THROW(shifted(wide, factor), fr::UsageError);
  });
}

DEVICE_TEST(Operators, TraitsFollowFromTheParts) {
  using T = fr::Complex<double>;
  const auto h = chain<T>(5, 1, T(1, 2), T(1, -2)).matrix(ctx);
  const auto a = random_matrix<T>(ctx, 5, 5, 1);
  const auto wide = random_matrix<T>(ctx, 3, 5, 3);
  const auto is_hermitian = [&](const fr::Operator<T>& c) { return c.traits(ctx).hermitian; };
  for (const auto& c : {h + h, shifted(h, 2), T(3) * h, wide * h * adjoint(wide), h * h,
                        adjoint(a) * a, a + adjoint(a), adjoint(wide * a) * (wide * a)}) {
    EXPECT_TRUE(is_hermitian(c));
  }
  for (const auto& c : {h + a, shifted(h, T(0, 1)), T(0, 1) * h, wide * a * adjoint(wide), a * a,
                        a - adjoint(a), a * h * a}) {
    EXPECT_FALSE(is_hermitian(c));
  }
  const auto same = [](fr::Context& target, const auto& x, auto& y) { copy(target, x, y); };
  const fr::Operator<T> odd(5, 5, same, {.linear = false, .depends_on_split = true});
  const fr::OperatorTraits plain = (a * h + h).traits(ctx);
  const fr::OperatorTraits mixed = (a * odd + h).traits(ctx);
  EXPECT_TRUE(plain.recordable && plain.linear && !plain.depends_on_split);
  EXPECT_TRUE(!mixed.recordable && !mixed.linear && mixed.depends_on_split);
}

DEVICE_TEST(Operators, ASolverFollowsThePartsOfAShift) {
  auto a = chain<double>(40, 0).matrix(ctx);
  fr::Solver<double> solver(shifted(a, 0.5));
  const Vector b(support::random_values(40, 1));
  for (const double shift : {0.0, 3.0}) {
    a.set_values(ctx, chain<double>(40, shift).matrix(ctx).values());
    Vector x(40);
    const fr::SolveResult result = solver.solve(ctx, b, x);
    EXPECT_TRUE(result.method == fr::Method::cg && result.precond == fr::Precond::jacobi);
    EXPECT_LE(support::relative_residual(chain<double>(40, shift + 0.5).matrix(ctx), b, x), 1e-8);
  }
}

DEVICE_TEST(Operators, AFunctionGivesItsAdjoint) {
  const auto wide = random_matrix<double>(ctx, 3, 5, 3);
  fr::Operator<double> function(
      3, 5, [&](fr::Context& target, const Vector& x, Vector& y) { wide.apply(target, x, y); });
  const fr::Operator<double> earlier_copy = function;
  EXPECT_TRUE(contains(message_of<fr::UsageError>([&] { support::adjoint_error(ctx, function); }),
                       "set_adjoint"));
  function.set_adjoint(
      [&](fr::Context& target, const Vector& x, Vector& y) { wide.apply_adjoint(target, x, y); });
  expect_entries(ctx, earlier_copy, dense_of(wide));
  EXPECT_THROW(fr::Operator<double>(wide).mark_changed(), fr::UsageError);
}

DEVICE_TEST(Operators, AFunctionThatHasChangedIsRecordedAgain) {
  const auto a = chain<double>(300, 0).matrix(ctx);
  double shift = 1e-3;
  fr::Operator<double> function(chain<double>(300, shift).matrix(ctx).diagonal(ctx),
                                [&](fr::Context& target, const Vector& x, Vector& y) {
                                  a.apply(target, x, y);
                                  axpy(target, shift, x, y);
                                },
                                {.hermitian = true, .recordable = true});
  const Vector b(support::random_values(300, 1));
  Vector y(300);
  fr::Graph graph([&](fr::Context& target) { function.apply(target, b, y); });
  fr::Solver<double> solver(function);
  for (const double next : {1e-3, 0.02}) {
    const auto expected = chain<double>(300, shift = next).matrix(ctx);
    function.mark_changed(expected.diagonal(ctx));
    graph.replay(ctx);
    EXPECT_LT(support::distance(y, product(ctx, expected, b)), 1e-14);
    Vector x(300);
    EXPECT_GT(solver.solve(ctx, b, x).iterations, 48);
    EXPECT_LE(support::relative_residual(expected, b, x), 1.01e-8);
  }
}

DEVICE_TEST(Operators, SubmatricesAndRestrictionsTakeTheListedIndices) {
  support::for_each_number([&]<class T>(T) {
    const auto a = random_matrix<T>(ctx, 7, 6, 4);
    const Dense whole = dense_of(a);
    const std::vector<std::int32_t> listed{5, 0, 3};
    const fr::IndexSet rows(ctx, a.row_layout(), {2, 6});
    const fr::IndexSet columns(ctx, a.column_layout(), fr::Array(listed));
    const Dense expected =
        tabulate(4, 3, [&](Index i, Index j) { return whole(2 + i, listed[j]); });
    expect_entries(ctx, submatrix(ctx, a, rows, columns), expected);
    expect_entries(ctx, fr::restriction<T>(rows) * a * adjoint(fr::restriction<T>(columns)),
                   expected);
    EXPECT_EQ(submatrix(ctx, a, fr::IndexSet(ctx, a.row_layout(), {3, 3}), columns).nnz(), 0);
    EXPECT_THROW(submatrix(ctx, a, columns, rows), fr::UsageError);
  });
  const auto fault = [&](std::vector<Index> indices) {
    return message_of<fr::UsageError>(
        [&] { const fr::IndexSet set(ctx, fr::Layout(6), fr::Array(std::move(indices))); });
  };
  EXPECT_TRUE(contains(fault({1, 6}), "entry 1 is out of range"));
  EXPECT_TRUE(contains(fault({-1}), "entry 0 is out of range"));
  EXPECT_TRUE(contains(fault({2, 4, 4}), "entry 1 is repeated"));
  EXPECT_THROW(fr::IndexSet(ctx, fr::Layout(6), {2, 7}), fr::UsageError);
}

}  // namespace
