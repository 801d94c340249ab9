#include "matrices.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <ferrule/io/files.hpp>
#include <ferrule/io/model_problems.hpp>
#include <filesystem>
#include <numeric>
#include <random>

namespace bench {
namespace {

class Builder {
 public:
  explicit Builder(Index size) : size_(size) {}

  void add(Index row, Index column, double value) {
    rows_.push_back(static_cast<std::int32_t>(row));
    columns_.push_back(static_cast<std::int32_t>(column));
    values_.push_back(value);
  }

  // A spring of random stiffness between two unknowns.
  void couple(Index a, Index b) {
    const double stiffness = 1 + 9 * uniform();
    add(a, b, -stiffness);
    add(b, a, -stiffness);
    diagonal_[a] += stiffness;
    diagonal_[b] += stiffness;
  }

  double uniform() { return std::uniform_real_distribution<>()(random_); }

  Matrix finish(fr::Context& ctx) {
    for (Index i = 0; i < size_; ++i) add(i, i, diagonal_[i]);
    return Matrix::from_triplets(ctx, size_, size_, fr::Array(std::move(rows_)),
                                 fr::Array(std::move(columns_)), fr::Array(std::move(values_)));
  }

 private:
  Index size_;
  std::mt19937_64 random_{1};
  std::vector<std::int32_t> rows_;
  std::vector<std::int32_t> columns_;
  std::vector<double> values_;
  std::vector<double> diagonal_ = std::vector<double>(size_, 1e-3);
};

// Calls visit(cell, other) once for each pair of cells that touch, and for each cell with itself.
template <class Visit>
void for_each_touching_pair(Index side, const Visit& visit) {
  for (Index cell = 0; cell < side * side * side; ++cell) {
    for (Index step = 13; step < 27; ++step) {
      const Index x = cell % side + step % 3 - 1;
      const Index y = cell / side % side + step / 3 % 3 - 1;
      const Index z = cell / side / side + step / 9 - 1;
      if (std::min(x, y) >= 0 && std::max({x, y, z}) < side) visit(cell, (z * side + y) * side + x);
    }
  }
}

Matrix blocks(fr::Context& ctx) {
  constexpr Index side = 46;
  Builder builder(3 * side * side * side);
  for_each_touching_pair(side, [&](Index node, Index other) {
    for (Index k = 0; k < 9; ++k) {
      if (3 * node + k / 3 < 3 * other + k % 3) builder.couple(3 * node + k / 3, 3 * other + k % 3);
    }
  });
  return builder.finish(ctx);
}

// Coupling within one cell's width gives about 14 neighbours, as a mesh of tetrahedra has.
Matrix mesh(fr::Context& ctx, bool is_shuffled) {
  constexpr Index side = 76;
  std::mt19937_64 random(2);
  std::uniform_real_distribution<> within;
  std::vector<std::array<double, 3>> points;
  std::vector<Index> first_point{0};
  for (Index cell = 0; cell < side * side * side; ++cell) {
    const std::array<Index, 3> corner{cell % side, cell / side % side, cell / side / side};
    for (int count = 3 + static_cast<int>(random() % 2); count > 0; --count) {
      auto& point = points.emplace_back();
      for (int axis = 0; axis < 3; ++axis)
        point[axis] = static_cast<double>(corner[axis]) + within(random);
    }
    first_point.push_back(std::ssize(points));
  }
  Builder builder(std::ssize(points));
  std::vector<Index> numbers(points.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  if (is_shuffled) std::ranges::shuffle(numbers, random);
  for_each_touching_pair(side, [&](Index cell, Index other) {
    for (Index a = first_point[cell]; a < first_point[cell + 1]; ++a) {
      for (Index b = std::max(a + 1, first_point[other]); b < first_point[other + 1]; ++b) {
        double distance = 0;
        for (int axis = 0; axis < 3; ++axis)
          distance += std::pow(points[a][axis] - points[b][axis], 2);
        if (distance < 1) builder.couple(numbers[a], numbers[b]);
      }
    }
  });
  return builder.finish(ctx);
}

Matrix power_law(fr::Context& ctx) {
  constexpr Index rows = 2'000'000;
  Builder builder(rows);
  for (Index row = 0; row < rows; ++row) {
    const double length = std::min(3 * std::pow(1 - builder.uniform(), -1 / 1.3), 2e5);
    for (auto k = static_cast<Index>(length); k > 0; --k) {
      const auto column = static_cast<Index>(builder.uniform() * rows);
      builder.add(row, column, builder.uniform());
    }
  }
  return builder.finish(ctx);
}

Matrix random_columns(fr::Context& ctx) {
  constexpr Index rows = 14'000;
  Builder matrix(rows);
  for (Index spring = 0; spring < 66 * rows; ++spring)
    matrix.couple(spring % rows, static_cast<Index>(matrix.uniform() * rows));
  return matrix.finish(ctx);
}

Matrix rough_grid(fr::Context& ctx) {
  constexpr Index side = 600;
  Builder matrix(side * side);
  for (Index cell = 0; cell < side * side; ++cell) {
    if (cell % side > 0) matrix.couple(cell, cell - 1);
    if (cell >= side) matrix.couple(cell, cell - side);
  }
  return matrix.finish(ctx);
}

}  // namespace

std::string data_folder() {
  const char* chosen = std::getenv("FERRULE_TEST_DATA");
  return chosen != nullptr ? chosen : FERRULE_TEST_DATA;
}

std::optional<Matrix> make_matrix(fr::Context& ctx, const std::string& name) {
  if (fr::is_model_problem(name)) return fr::model_problem<double>(ctx, name);
  if (name == "blocks") return blocks(ctx);
  if (name == "mesh" || name == "shuffled-mesh") return mesh(ctx, name != "mesh");
  if (name == "power-law") return power_law(ctx);
  if (name == "random-columns") return random_columns(ctx);
  if (name == "rough-grid") return rough_grid(ctx);
  const std::string path = data_folder() + "/matrices/" + name + ".mtx.gz";
  if (std::filesystem::exists(path)) return fr::read_matrix<double>(path);
  std::printf("%s: skipped, as the folder of public matrices is absent\n", name.c_str());
  return std::nullopt;
}

Vector inverse_diagonal(fr::Context& ctx, const Matrix& a) {
  Vector inverse(a.rows());
  fill(ctx, inverse, 1);
  pointwise_divide(ctx, inverse, a.diagonal(ctx), inverse);
  return inverse;
}

std::vector<std::int32_t> narrow_offsets(const Matrix& a) {
  const auto offsets = read(a.row_offsets()).on_host();
  return {offsets.begin(), offsets.end()};
}

}  // namespace bench
