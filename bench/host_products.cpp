// The product with a vector on one core, against the loop that anyone would write.

#include <algorithm>
#include <ferrule/io/files.hpp>
#include <filesystem>

#include "matrices.hpp"

namespace bench {
namespace {

template <class T>
void compare_product(fr::Context& ctx, const std::string& name, const fr::SparseMatrix<T>& a) {
  if (a.nnz() <= 10'000) return;
  const std::vector<Index> wide_offsets = a.row_offsets().to_host();
  const std::vector<std::int32_t> offsets(wide_offsets.begin(), wide_offsets.end());
  const std::vector<std::int32_t> columns = a.columns().to_host();
  const std::vector<T> values = a.values().to_host();
  const std::vector<double> random = random_vector(a.cols(), 1).to_host();
  const std::vector<T> input(random.begin(), random.end());
  std::vector<T> output(a.rows());
  const fr::Vector<T> x(input);
  fr::Vector<T> y(a.rows());
  const auto plain = [&] {
    for (std::size_t row = 0; row < output.size(); ++row) {
      T total{0};
      for (std::int32_t k = offsets[row]; k < offsets[row + 1]; ++k)
        total += values[k] * input[columns[k]];
      output[row] = total;
    }
  };
  const auto times = time_each({[&] { a.apply(ctx, x, y); }, plain});
  require_agreement(name, norm2(ctx, y), norm2(ctx, fr::Vector<T>(output)), 1e-6);
  print({name, std::to_string(a.nnz()), "CSR loop", times[0], times[1]});
}

}  // namespace

void compare_products_on_one_core() {
  fr::Context ctx("host", {.threads = 1});
  begin_table(ctx, "Products on one thread");
  compare_product(ctx, "random-columns", *make_matrix(ctx, "random-columns"));
  std::vector<std::filesystem::path> paths;
  std::error_code absent;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(data_folder(), absent)) {
    if (entry.path().extension() == ".gz") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  for (const std::filesystem::path& path : paths) {
    fr::MatrixFile file(path);
    const std::string name = path.stem().stem().string().substr(0, 20);
    if (file.info().cols == 1) continue;
    if (file.info().is_complex) {
      compare_product(ctx, name, file.matrix<fr::Complex<double>>());
    } else {
      compare_product(ctx, name, file.matrix<double>());
    }
  }
}

}  // namespace bench
