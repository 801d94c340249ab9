// Products and solves on the GPU. An iteration's time is that of a whole solve over its iterations,
// so Ferrule's includes the true residuals that it computes before and after.

#include <ferrule/solve/solver.hpp>

#include "vendor_solvers.hpp"

namespace bench {
namespace {

using fr::Method;

constexpr fr::Precond jacobi = fr::Precond::jacobi;

// Calls use(a, b), unless the matrix is absent.
void with_system(fr::Context& ctx, const std::string& name,
                 const std::function<void(const Matrix&, const Vector&)>& use) {
  if (const std::optional<Matrix> a = make_matrix(ctx, name)) use(*a, random_vector(a->rows(), 1));
}

// A solve of so many iterations, from zero.
class FixedSolve {
 public:
  FixedSolve(fr::Context& ctx, const Matrix& a, const Vector& b, Method method, int iterations)
      : ctx_(ctx),
        b_(b),
        x_(a.rows()),
        iterations_(iterations),
        solver_(a, {.method = method, .precond = jacobi, .rtol = 0, .max_iterations = iterations}) {
  }

  const Vector& operator()() {
    fill(ctx_, x_, 0);
    require_agreement("iterations", static_cast<double>(solver_.solve(ctx_, b_, x_).iterations),
                      iterations_, 0);
    ctx_.synchronize();
    return x_;
  }

 private:
  fr::Context& ctx_;
  const Vector& b_;
  Vector x_;
  int iterations_;
  fr::Solver<double> solver_;
};

struct Peer {
  const char* name;
  std::function<void(VendorSolvers&, int)> solve;
};

void compare_iterations(fr::Context& ctx, const std::string& name, Method method, int iterations,
                        const std::vector<Peer>& peers) {
  with_system(ctx, name, [&](const Matrix& a, const Vector& b) {
    VendorSolvers vendor(ctx, a, b);
    FixedSolve ours(ctx, a, b, method, iterations);
    std::vector<Action> actions{[&] { ours(); }};
    for (const Peer& peer : peers) {
      // Rounding takes long runs apart, so a short one is compared.
      peer.solve(vendor, 10);
      require_agreement(ctx, peer.name, FixedSolve(ctx, a, b, method, 10)(), vendor.result(), 1e-8);
      actions.emplace_back([&] {
        peer.solve(vendor, iterations);
        ctx.synchronize();
      });
    }
    const std::vector<double> times = time_each(actions);
    for (std::size_t k = 0; k < peers.size(); ++k) {
      print({std::string(to_string(method)) + " iteration", name, peers[k].name,
             times[0] / iterations, times[k + 1] / iterations});
    }
  });
}

// From CSR on the card, as a matrix that has never been multiplied.
Matrix fresh_copy(fr::Context& ctx, const Matrix& a) {
  return Matrix::from_csr(ctx, a.rows(), a.cols(), a.row_offsets(), a.columns(), a.values());
}

}  // namespace

void compare_products() {
  fr::Context ctx("cuda");
  begin_table(ctx, "Matrix times vector");
  for (const char* name : {"diffusion3d:100", "diffusion3d:128", "diffusion3d:256", "blocks",
                           "mesh", "shuffled-mesh", "power-law"}) {
    with_system(ctx, name, [&](const Matrix& a, const Vector& b) {
      constexpr int repeats = 20;
      VendorSolvers vendor(ctx, a, b);
      Vector y(a.rows());
      const auto often = [&](const Action& multiply) -> Action {
        return [&ctx, multiply] {
          for (int k = 0; k < repeats; ++k) multiply();
          ctx.synchronize();
        };
      };
      const auto times =
          time_each({often([&] { a.apply(ctx, b, y); }), often([&] { vendor.multiply_b(); })});
      require_agreement(ctx, name, y, vendor.result(), 1e-12);
      print({"product", name, "cuSPARSE CSR", times[0] / repeats, times[1] / repeats});
    });
  }
}

void compare_cg() {
  fr::Context ctx("cuda");
  begin_table(ctx, "Jacobi CG");
  for (const char* name : {"diffusion3d:32", "diffusion3d:64", "diffusion3d:100", "diffusion3d:128",
                           "diffusion3d:256", "blocks", "mesh", "shuffled-mesh"}) {
    compare_iterations(ctx, name, Method::cg, 200,
                       {{"vendor calls", [](VendorSolvers& vendor, int k) { vendor.cg(k); }},
                        {"vendor graph", &VendorSolvers::cg_in_graph}});
  }
}

void compare_krylov() {
  fr::Context ctx("cuda");
  begin_table(ctx, "Jacobi BiCGStab and GMRES(30)");
  for (const char* name : {"diffusion3d:64", "diffusion3d:256"}) {
    compare_iterations(ctx, name, Method::bicgstab, 90,
                       {{"vendor calls", &VendorSolvers::bicgstab}});
    compare_iterations(ctx, name, Method::gmres, 90, {{"vendor calls", &VendorSolvers::gmres}});
  }
}

void compare_whole_solves() {
  fr::Context ctx("cuda");
  begin_table(ctx, "Jacobi CG to 1e-8; only Ferrule's time includes set-up");
  for (const char* name : {"bcsstk14", "bcsstk16", "bcsstk18"}) {
    with_system(ctx, name, [&](const Matrix& a, const Vector& solution) {
      Vector b(a.rows());
      a.apply(ctx, solution, b);
      VendorSolvers vendor(ctx, a, b);
      Index ours = 0;
      Index theirs = 0;
      const auto solve_afresh = [&] {
        Vector x(a.rows());
        ours = solve(ctx, a.clone(ctx), b, x, {.method = Method::cg, .precond = jacobi}).iterations;
      };
      const auto times = time_each({solve_afresh, [&] { theirs = vendor.cg(20'000, 1e-8); }});
      require_agreement(name, static_cast<double>(ours), static_cast<double>(theirs), 0.05);
      print({"solve, " + std::to_string(ours) + " its", name, "vendor calls", times[0], times[1]});
    });
  }
}

void compare_scale() {
  fr::Context ctx("cuda");
  begin_table(ctx, "Ferrule against itself");
  constexpr int iterations = 100;
  const auto iteration_seconds = [&](const Matrix& a, const Vector& b) {
    FixedSolve run(ctx, a, b, Method::cg, iterations);
    return time_each({[&] { run(); }})[0] / iterations;
  };
  with_system(ctx, "diffusion3d:128", [&](const Matrix& a, const Vector& b) {
    const auto set_up = [&] {
      Vector x(a.rows());
      (void)solve(ctx, fresh_copy(ctx, a), b, x, {.precond = jacobi, .max_iterations = 0});
    };
    print({"set-up from CSR", "diffusion3d:128", "20 iterations", time_each({set_up})[0],
           20 * iteration_seconds(a, b)});
  });
  double at_256 = 0;
  with_system(ctx, "diffusion3d:256",
              [&](const Matrix& a, const Vector& b) { at_256 = iteration_seconds(a, b); });
  with_system(ctx, "diffusion3d:512", [&](const Matrix& a, const Vector& b) {
    print({"cg iteration", "diffusion3d:512", "8 x that at 256", iteration_seconds(a, b),
           8 * at_256});
  });
}

}  // namespace bench
