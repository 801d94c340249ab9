// Against SciPy's values for public files.

#include <ferrule/io/files.hpp>
#include <ferrule/solve/solver.hpp>

#include "numbers.hpp"

namespace {

using support::Reference;

// Calls check(matrix) in the file's own kind of number.
template <class Check>
void with_matrix(const Reference& reference, const Check& check) {
  SCOPED_TRACE(reference.at("file"));
  fr::MatrixFile file(reference.at("path"));
  EXPECT_EQ(file.info().is_complex, reference.at("field") == "complex");
  if (file.info().is_complex) {
    check(file.matrix<fr::Complex<double>>());
  } else {
    check(file.matrix<double>());
  }
}

template <class T>
void expect_reference_values(const fr::SparseMatrix<T>& a, const Reference& reference) {
  const auto value_of = [&](const char* name) { return std::stod(reference.at(name)); };
  EXPECT_EQ(a.rows(), value_of("rows"));
  EXPECT_EQ(a.cols(), value_of("cols"));
  EXPECT_EQ(a.nnz(), value_of("nnz"));
  support::Exact checksum = 0;
  long double squares = 0;
  Index zeros = 0;
  support::for_each_entry(a, [&](Index i, Index j, T value) {
    checksum += support::exact(value) * static_cast<long double>((1 + i % 7) * (1 + j % 5));
    squares += std::norm(support::exact(value));
    zeros += value == T{0} ? 1 : 0;
  });
  EXPECT_LE(std::abs(checksum - support::Exact(value_of("checksum_re"), value_of("checksum_im"))),
            1e-12 * value_of("checksum_scale"));
  EXPECT_LE(std::abs(std::sqrt(squares) - value_of("frobenius")), 1e-12 * value_of("frobenius"));
  EXPECT_EQ(zeros, value_of("explicit_zeros"));
}

void check_file(const Reference& reference) {
  const support::ScratchFolder folder;
  with_matrix(reference, [&]<class T>(const fr::SparseMatrix<T>& a) {
    expect_reference_values(a, reference);
    for (const char* name : {"a.mtx", "a.mtx.gz", "a.petsc"}) {
      fr::write_matrix(folder.path(name), a);
      const auto again = fr::read_matrix<T>(folder.path(name));
      EXPECT_TRUE(support::same_bits(again.values().to_host(), a.values().to_host())) << name;
      expect_reference_values(again, reference);
    }
  });
  const auto norm = reference.find("vector1_norm2");
  if (norm == reference.end() || norm->second == "-") return;
  fr::Context host("host");
  EXPECT_NEAR(norm2(host, fr::MatrixFile(reference.at("path")).rhs<fr::Complex<double>>()),
              std::stod(norm->second), 1e-13);
}

TEST(PublicMatrices, ReadToTheirReferenceValuesAndSurviveWriting) {
  SKIP_WITHOUT_DATA();
  for (const char* folder : {"formats", "matrices"}) {
    for (const Reference& reference : support::references(folder)) {
      if (reference.at("conformance") != "ambiguous") {
        check_file(reference);
        continue;
      }
      const auto read = [&] { (void)fr::read_matrix<fr::Complex<double>>(reference.at("path")); };
      EXPECT_TRUE(
          support::contains(support::message_of<fr::FileError>(read), "both (1, 2) and (2, 1)"));
    }
  }
}

struct Trial {
  const char* column;
  fr::Method method;
  double tolerance;  // on the iteration count
};

// Long runs of BiCGStab and restarted GMRES vary with rounding.
constexpr std::array trials{Trial{"cg_iters", fr::Method::cg, 0.05},
                            Trial{"gmres30_right_iters", fr::Method::gmres, 0.3},
                            Trial{"bicgstab_iters", fr::Method::bicgstab, 0.6}};

bool is_count(const std::string& cell) { return cell != "-" && cell != "no"; }

template <class T>
void check_solves(fr::Context& ctx, const fr::SparseMatrix<T>& a, const Reference& reference) {
  const fr::Vector<T> b = support::times_ones(ctx, a);
  fr::Context host("host", {.threads = 2});
  bool some_method_converges = false;
  for (const Trial& trial : trials) {
    if (!is_count(reference.at(trial.column))) continue;
    SCOPED_TRACE(trial.column);
    some_method_converges = true;
    const double expected = std::stod(reference.at(trial.column));
    fr::Vector<T> x(a.rows());
    fr::Vector<T> x_on_host(a.rows());
    // SciPy stops on the plain residual alone.
    const fr::SolveOptions options{.method = trial.method, .row_scaled_factor = 0};
    const fr::SolveResult result = solve(ctx, a, b, x, options);
    EXPECT_TRUE(result.converged()) << to_string(result.reason);
    EXPECT_NEAR(static_cast<double>(result.iterations), expected,
                std::max(2.0, trial.tolerance * expected));
    EXPECT_EQ(solve(host, a, b, x_on_host, options).iterations, result.iterations);
    EXPECT_TRUE(support::same_bits(x.to_host(), x_on_host.to_host()));
  }
  fr::Vector<T> x(a.rows());
  const fr::SolveResult result =
      solve(ctx, a, b, x, {.max_iterations = some_method_converges ? 100'000 : 500});
  EXPECT_TRUE(result.converged() || !some_method_converges) << to_string(result.reason);
  EXPECT_NEAR(static_cast<double>(support::relative_residual(a, b, x)), result.relative_residual,
              1e-10 + 1e-6 * result.relative_residual);
}

DEVICE_TEST(Large, PublicMatricesSolveAsScipysDo) {
  SKIP_WITHOUT_DATA();
  for (const Reference& reference : support::references("matrices")) {
    if (reference.at("rows") != reference.at("cols")) continue;
    with_matrix(reference, [&](const auto& a) { check_solves(ctx, a, reference); });
  }
}

// SciPy's `splu` is the standard: 1e-8, or ten times its residual.
DEVICE_TEST(Large, HardMatricesSolveWithNoOptions) {
  SKIP_WITHOUT_DATA();
  if (ctx.device().kind() == fr::DeviceKind::sim) GTEST_SKIP() << "it would take minutes";
  for (const Reference& reference : support::references("hard")) {
    with_matrix(reference, [&]<class T>(const fr::SparseMatrix<T>& a) {
      fr::Vector<T> b(a.rows());
      if (reference.at("rhs") != "-") {
        b = fr::read_vector<T>(support::data_folder() + "/hard/" + reference.at("rhs"));
      } else {
        a.apply(ctx, fr::Vector<T>(support::random_numbers<T>(a.rows(), 1)), b);
      }
      fr::Vector<T> x(a.rows());
      const fr::SolveResult result = solve(ctx, a, b, x);
      EXPECT_LE(support::relative_residual(a, b, x),
                std::max(1.01e-8, 10 * std::stod(reference.at("splu_relres"))))
          << result.message;
      if (ctx.device().kind() == fr::DeviceKind::host) return;
      fr::Context host("host");
      fr::Vector<T> x_on_host(a.rows());
      EXPECT_EQ(solve(host, a, b, x_on_host).iterations, result.iterations);
      EXPECT_TRUE(support::same_bits(x.to_host(), x_on_host.to_host()));
    });
  }
}

}  // namespace
