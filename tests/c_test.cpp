// The C interface, whose oracle is the same call in C++.

#include <ferrule/ferrule.h>

#include <ferrule/precond/factories.hpp>
#include <ferrule/solve/solver.hpp>

#include "field_problems.hpp"

namespace {

using support::contains;
using support::same_bits;

#define ASSERT_OK(call) ASSERT_EQ(call, FERRULE_OK) << ferrule_message()

template <class T>
constexpr ferrule_number number_of =
    fr::is_complex<T> ? (sizeof(T) == 16 ? FERRULE_COMPLEX_DOUBLE : FERRULE_COMPLEX_FLOAT)
                      : (sizeof(T) == 8 ? FERRULE_DOUBLE : FERRULE_FLOAT);

template <class Integer, class From>
std::vector<Integer> counted_from(int base, const std::vector<From>& indices) {
  std::vector<Integer> shifted;
  shifted.reserve(indices.size());
  for (const From index : indices) shifted.push_back(static_cast<Integer>(index + base));
  return shifted;
}

// It destroys its handles, in the order that leaves the most alive.
struct Handles {
  ferrule_context context = nullptr;
  ferrule_matrix matrix = nullptr;
  ferrule_preconditioner preconditioner = nullptr;
  ferrule_solver solver = nullptr;

  explicit Handles(const fr::Context& ctx) {
    EXPECT_EQ(ferrule_context_create(ctx.device().name().c_str(), &context), FERRULE_OK);
  }
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  ~Handles() {
    ferrule_context_destroy(context);
    ferrule_matrix_destroy(matrix);
    ferrule_preconditioner_destroy(preconditioner);
    ferrule_solver_destroy(solver);
  }

  template <class T>
  ferrule_status take(const support::Triplets<T>& a, ferrule_matrix* made = nullptr) {
    return ferrule_matrix_from_triplets(
        context, {number_of<T>, FERRULE_INT64, 0, FERRULE_HOST_MEMORY}, a.rows, a.cols,
        std::ssize(a.row), a.row.data(), a.column.data(), a.value.data(),
        made != nullptr ? made : &matrix);
  }
};

template <class T, class Integer>
void check_format(fr::Context& ctx, int base, bool is_csr) {
  const support::Triplets<T> triplets = support::transport<T>(9, 1, 3).a;
  const auto a = triplets.matrix(ctx);
  const std::vector<T> b = support::random_numbers<T>(a.rows(), 1);
  const ferrule_format format{number_of<T>, sizeof(Integer) == 8 ? FERRULE_INT64 : FERRULE_INT32,
                              base, FERRULE_HOST_MEMORY};
  std::vector<T> values = is_csr ? a.values().to_host() : triplets.value;
  Handles own(ctx);
  if (is_csr) {
    ASSERT_OK(ferrule_matrix_from_csr(own.context, format, a.rows(), a.cols(),
                                      counted_from<Integer>(base, a.row_offsets().to_host()).data(),
                                      counted_from<Integer>(base, a.columns().to_host()).data(),
                                      values.data(), &own.matrix));
  } else {
    ASSERT_OK(ferrule_matrix_from_triplets(
        own.context, format, a.rows(), a.cols(), std::ssize(values),
        counted_from<Integer>(base, triplets.row).data(),
        counted_from<Integer>(base, triplets.column).data(), values.data(), &own.matrix));
  }
  ASSERT_OK(ferrule_solver_create(own.matrix, "precond=jacobi", &own.solver));
  fr::Vector<T> expected(a.rows());
  const auto in_cpp = solve(ctx, a, fr::Vector<T>(b), expected,
                            fr::parse_options("precond=jacobi", fr::default_options<T>()));
  for (const T factor : {T{1}, T{4}}) {
    for (T& value : values) value *= factor;
    ASSERT_OK(ferrule_matrix_set_values(own.matrix, FERRULE_HOST_MEMORY, values.data()));
    std::vector<T> x(b.size());
    ferrule_result result{};
    ASSERT_OK(ferrule_solve(own.solver, FERRULE_HOST_MEMORY, b.data(), x.data(), &result));
    for (T& element : x) element *= factor;
    EXPECT_TRUE(same_bits(x, expected.to_host()));
    EXPECT_TRUE(result.converged == 1 && result.iterations == in_cpp.iterations &&
                result.residual == in_cpp.residual);
    EXPECT_STREQ(result.method, "bicgstab");
  }
}

DEVICE_TEST(CInterface, EveryFormatGivesTheBitsOfCpp) {
  support::for_each_number([&]<class T>(T) {
    check_format<T, std::int32_t>(ctx, 1, true);
    check_format<T, std::int64_t>(ctx, 0, true);
    check_format<T, std::int32_t>(ctx, 0, false);
    check_format<T, std::int64_t>(ctx, 1, false);
  });
}

DEVICE_TEST(CInterface, SolvesStridedColumnsInTheDevicesMemory) {
  const support::Triplets<double> triplets = support::transport<double>(7, 1, 3).a;
  constexpr Index stride = 52;
  const std::vector<double> b = support::random_values(2 * stride, 1);
  const fr::Vector<double> all_b(b);
  fr::Vector<double> all_x(2 * stride);
  Handles own(ctx);
  ASSERT_OK(own.take(triplets));
  ASSERT_OK(ferrule_solver_create(own.matrix, nullptr, &own.solver));
  ASSERT_OK(ferrule_solver_set_tolerance(own.solver, 1e-12, 0));
  {
    const auto b_there = read(all_b).on(ctx);
    const auto x_there = update(all_x).on(ctx);
    ctx.synchronize();
    ASSERT_OK(ferrule_solve_columns(own.solver, FERRULE_TRANSPOSED, FERRULE_DEVICE_MEMORY, 2,
                                    stride, b_there.data(), x_there.data(), nullptr));
  }
  for (const Index first : {Index{0}, stride}) {
    const fr::Interval rows{first, first + triplets.rows};
    EXPECT_LT(support::relative_residual(triplets.matrix(ctx).transpose(ctx),
                                         fr::Vector<double>(all_b.to_host(rows)),
                                         fr::Vector<double>(all_x.to_host(rows))),
              1.1e-12);
    EXPECT_EQ(all_x.at(rows.end), 0);
  }
}

TEST(CInterface, APreconditionerTakesHintsAndServesASolver) {
  fr::Context ctx("host");
  const auto problem = support::eddy_currents<double>(40, 1e-3);
  Handles own(ctx);
  ferrule_matrix gradient = nullptr;
  ASSERT_OK(own.take(problem.a));
  ASSERT_OK(own.take(problem.gradient, &gradient));
  std::vector<double> points;
  for (Index k = 0; k < problem.gradient.cols; ++k)
    points.insert(points.end(), {problem.coordinates[0][k], problem.coordinates[1][k]});
  ASSERT_OK(ferrule_matrix_set_gradient(own.matrix, gradient));
  ASSERT_OK(ferrule_matrix_destroy(gradient));
  ASSERT_OK(ferrule_matrix_set_coordinates(own.matrix, 2, problem.gradient.cols, points.data()));
  ASSERT_OK(ferrule_preconditioner_create(own.matrix, nullptr, &own.preconditioner));

  const std::vector<double> r = support::random_values(problem.a.rows, 1);
  std::vector<double> z(r.size());
  ASSERT_OK(
      ferrule_preconditioner_apply(own.preconditioner, FERRULE_HOST_MEMORY, r.data(), z.data()));
  const auto m = fr::ams(ctx, problem.a.matrix(ctx), {}, problem.hints(ctx));
  EXPECT_TRUE(same_bits(z, support::product<double>(ctx, m, fr::Vector<double>(r)).to_host()));
  ferrule_result result{};
  ASSERT_OK(ferrule_solver_create_preconditioned(own.matrix, own.preconditioner, "", &own.solver));
  ASSERT_OK(ferrule_solve(own.solver, FERRULE_HOST_MEMORY, r.data(), z.data(), &result));
  EXPECT_LE(result.iterations, 25);
}

TEST(CInterface, EveryMistakeGetsAStatusAndAMessage) {
  const auto expect = [](ferrule_status status, ferrule_status expected, const char* cause) {
    EXPECT_EQ(status, expected) << cause;
    EXPECT_TRUE(contains(ferrule_message(), cause));
  };
  const fr::Context ctx("host");
  Handles own(ctx);
  ferrule_context absent = own.context;
  expect(ferrule_context_create("cuda:99", &absent), FERRULE_NO_DEVICE, "cuda");
  EXPECT_EQ(absent, nullptr);
  expect(ferrule_context_create("host", nullptr), FERRULE_BAD_ARGUMENT, "null");

  const int offsets[] = {0, 1, 1};
  const int columns[] = {0};
  double x[] = {1, 1};
  const auto from_csr = [&](ferrule_format format, Index rows, const double* values) {
    return ferrule_matrix_from_csr(own.context, format, rows, 2, offsets, columns, values,
                                   &own.matrix);
  };
  expect(from_csr({}, -1, x), FERRULE_BAD_ARGUMENT, "rows is -1");
  expect(from_csr({}, 2, nullptr), FERRULE_BAD_ARGUMENT, "values is null");
  expect(from_csr({FERRULE_DOUBLE, FERRULE_INT32, 1, FERRULE_HOST_MEMORY}, 2, x),
         FERRULE_BAD_ARGUMENT, "the first offset is 0");
  expect(from_csr({}, 2, x), FERRULE_OK, "");
  expect(ferrule_solver_create(own.matrix, "precond=amgg", &own.solver), FERRULE_BAD_ARGUMENT,
         "amgg");
  ASSERT_OK(ferrule_solver_create(own.matrix, "", &own.solver));
  const double b[] = {1, 1};
  expect(ferrule_solve(own.solver, FERRULE_HOST_MEMORY, b, x, nullptr), FERRULE_NOT_CONVERGED,
         "row 1");
  expect(ferrule_solve(own.solver, FERRULE_HOST_MEMORY, nullptr, x, nullptr), FERRULE_BAD_ARGUMENT,
         "b is null");

  expect(ferrule_solve(nullptr, FERRULE_HOST_MEMORY, b, x, nullptr), FERRULE_BAD_HANDLE,
         "the solver is null");
  expect(ferrule_solver_destroy(reinterpret_cast<ferrule_solver>(own.matrix)), FERRULE_BAD_HANDLE,
         "never was one");
  ASSERT_OK(ferrule_solver_destroy(own.solver));
  expect(ferrule_solve(own.solver, FERRULE_HOST_MEMORY, b, x, nullptr), FERRULE_BAD_HANDLE,
         "destroyed");
}

}  // namespace
