#include "peers.hpp"

#include <dmumps_c.h>
#include <metis.h>
#include <suitesparse/cholmod.h>
#include <suitesparse/umfpack.h>
#include <zmumps_c.h>

extern "C" char* openblas_get_corename();

namespace bench {
namespace {

template <class T>
constexpr bool is_real = std::is_same_v<T, double>;

}  // namespace

template <class T>
std::vector<T> with_cholmod(const PlainMatrix<T>& a, Symmetry symmetry, const std::vector<T>& b) {
  if (!is_real<T> || symmetry != Symmetry::definite) return {};
  cholmod_common common;
  cholmod_start(&common);
  common.print = 0;
  cholmod_sparse matrix{};
  matrix.nrow = matrix.ncol = a.size();
  matrix.nzmax = a.values.size();
  matrix.p = const_cast<int*>(a.offsets.data());
  matrix.i = const_cast<int*>(a.columns.data());
  matrix.x = const_cast<T*>(a.values.data());
  matrix.stype = matrix.sorted = matrix.packed = 1;
  matrix.xtype = CHOLMOD_REAL;
  cholmod_dense rhs{
      b.size(),      1, b.size(), b.size(), const_cast<T*>(b.data()), nullptr, CHOLMOD_REAL,
      CHOLMOD_DOUBLE};
  cholmod_factor* factor = cholmod_analyze(&matrix, &common);
  cholmod_factorize(&matrix, factor, &common);
  std::vector<T> x;
  if (common.status == CHOLMOD_OK) {
    cholmod_dense* solution = cholmod_solve(CHOLMOD_A, factor, &rhs, &common);
    x.assign(static_cast<T*>(solution->x), static_cast<T*>(solution->x) + b.size());
    cholmod_free_dense(&solution, &common);
  }
  cholmod_free_factor(&factor, &common);
  cholmod_finish(&common);
  return x;
}

// It takes the rows for columns, and so solves with the transpose. Its 32-bit form would run out of
// indices for the larger factors.
template <class T>
std::vector<T> with_umfpack(const PlainMatrix<T>& a, Symmetry /*symmetry*/,
                            const std::vector<T>& b) {
  const std::vector<SuiteSparse_long> offsets(a.offsets.begin(), a.offsets.end());
  const std::vector<SuiteSparse_long> columns(a.columns.begin(), a.columns.end());
  const auto* starts = offsets.data();
  const auto* indices = columns.data();
  const auto* values = reinterpret_cast<const double*>(a.values.data());
  std::vector<T> x(b.size());
  auto* to = reinterpret_cast<double*>(x.data());
  const auto* from = reinterpret_cast<const double*>(b.data());
  void* symbolic = nullptr;
  void* numeric = nullptr;
  if constexpr (is_real<T>) {
    umfpack_dl_symbolic(a.size(), a.size(), starts, indices, values, &symbolic, nullptr, nullptr);
    umfpack_dl_numeric(starts, indices, values, symbolic, &numeric, nullptr, nullptr);
    umfpack_dl_solve(UMFPACK_Aat, starts, indices, values, to, from, numeric, nullptr, nullptr);
    umfpack_dl_free_symbolic(&symbolic);
    umfpack_dl_free_numeric(&numeric);
  } else {
    umfpack_zl_symbolic(a.size(), a.size(), starts, indices, values, nullptr, &symbolic, nullptr,
                        nullptr);
    umfpack_zl_numeric(starts, indices, values, nullptr, symbolic, &numeric, nullptr, nullptr);
    umfpack_zl_solve(UMFPACK_Aat, starts, indices, values, nullptr, to, nullptr, from, nullptr,
                     numeric, nullptr, nullptr);
    umfpack_zl_free_symbolic(&symbolic);
    umfpack_zl_free_numeric(&numeric);
  }
  return x;
}

template <class T>
std::vector<T> with_mumps(const PlainMatrix<T>& a, Symmetry symmetry, const std::vector<T>& b) {
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<T> values;
  for (int i = 0; i < a.size(); ++i) {
    for (int e = a.offsets[i]; e < a.offsets[i + 1]; ++e) {
      if (symmetry != Symmetry::none && a.columns[e] > i) break;
      rows.push_back(i + 1);
      columns.push_back(a.columns[e] + 1);
      values.push_back(a.values[e]);
    }
  }
  std::conditional_t<is_real<T>, DMUMPS_STRUC_C, ZMUMPS_STRUC_C> solver{};
  const auto run = [&](int job) {
    solver.job = job;
    if constexpr (is_real<T>) {
      dmumps_c(&solver);
    } else {
      zmumps_c(&solver);
    }
    return solver.infog[0] >= 0;
  };
  constexpr int start = -1;
  constexpr int end = -2;
  constexpr int analyse_factor_and_solve = 6;
  constexpr int whole_world = -987654;
  solver.comm_fortran = whole_world;
  solver.par = 1;
  solver.sym = symmetry == Symmetry::none ? 0 : symmetry == Symmetry::definite ? 1 : 2;
  run(start);
  solver.icntl[0] = solver.icntl[1] = solver.icntl[2] = -1;  // no output
  solver.icntl[13] = 100;                                    // percent more room, for its pivoting
  std::vector<T> x = b;
  solver.n = a.size();
  solver.nnz = std::ssize(values);
  solver.irn = rows.data();
  solver.jcn = columns.data();
  solver.a = reinterpret_cast<decltype(solver.a)>(values.data());
  solver.rhs = reinterpret_cast<decltype(solver.rhs)>(x.data());
  if (!run(analyse_factor_and_solve)) x.clear();
  run(end);
  return x;
}

std::vector<int> metis_order(std::vector<int>& offsets, std::vector<int>& neighbours) {
  int size = static_cast<int>(offsets.size()) - 1;
  std::vector<int> order(size);
  std::vector<int> places(size);
  METIS_NodeND(&size, offsets.data(), neighbours.data(), nullptr, nullptr, order.data(),
               places.data());
  return order;
}

std::string blas_kernels() { return openblas_get_corename(); }

#define INSTANTIATE(NAME)                                                                   \
  template std::vector<double> NAME(const PlainMatrix<double>&, Symmetry,                   \
                                    const std::vector<double>&);                            \
  template std::vector<std::complex<double>> NAME(const PlainMatrix<std::complex<double>>&, \
                                                  Symmetry,                                 \
                                                  const std::vector<std::complex<double>>&);
INSTANTIATE(with_cholmod)
INSTANTIATE(with_umfpack)
INSTANTIATE(with_mumps)

}  // namespace bench
