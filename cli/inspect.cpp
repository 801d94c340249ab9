
#include <algorithm>
#include <cmath>

#include "report.hpp"
#include "source.hpp"

namespace cli {
namespace {

namespace fr = ferrule;
using fr::Index;

struct Facts {
  Index rows = 0;
  Index cols = 0;
  Index nnz = 0;
  std::string symmetry;
  double frobenius_norm = 0;
  Index explicit_zeros = 0;
  Index shortest_row = 0;
  Index longest_row = 0;
  Index bandwidth = 0;
  Index positive_diagonals = 0;
  Index negative_diagonals = 0;
  Index zero_diagonals = 0;
  double least_diagonal = 0;
  double greatest_diagonal = 0;
  std::vector<std::string> picture;

  double mean_row() const {
    return rows > 0 ? static_cast<double>(nnz) / static_cast<double>(rows) : 0;
  }
};

// Each character stands for a rectangle of the matrix, and is darker the more entries that holds.
class Picture {
 public:
  Picture(Index rows, Index cols) : rows_(rows), cols_(cols) {
    constexpr Index most_columns = 40;
    const Index side = std::max({rows, cols, Index{1}});
    // A character is about twice as tall as it is wide.
    height_ = std::min(rows, fr::detail::divide_up(most_columns / 2 * rows, side));
    width_ = std::min(cols, fr::detail::divide_up(most_columns * cols, side));
    counts_.resize(height_ * width_);
  }

  void add(Index row, Index column) {
    ++counts_[row * height_ / rows_ * width_ + column * width_ / cols_];
  }

  std::vector<std::string> lines() const {
    constexpr std::string_view shades = " .:+#";
    std::vector<std::string> lines(height_);
    if (counts_.empty()) return lines;
    const Index most = std::max<Index>(1, *std::ranges::max_element(counts_));
    for (std::size_t cell = 0; cell < counts_.size(); ++cell) {
      lines[cell / width_] +=
          shades[fr::detail::divide_up(counts_[cell] * (std::ssize(shades) - 1), most)];
    }
    return lines;
  }

 private:
  Index rows_;
  Index cols_;
  Index height_;
  Index width_;
  std::vector<Index> counts_;
};

template <class T>
void measure_rows(const fr::SparseMatrix<T>& a, Facts& facts) {
  const auto offsets = read(a.row_offsets()).on_host();
  const auto columns = read(a.columns()).on_host();
  const auto values = read(a.values()).on_host();
  Picture picture(facts.rows, facts.cols);
  facts.shortest_row = facts.nnz;
  for (Index row = 0; row < facts.rows; ++row) {
    facts.shortest_row = std::min(facts.shortest_row, offsets[row + 1] - offsets[row]);
    facts.longest_row = std::max(facts.longest_row, offsets[row + 1] - offsets[row]);
    for (Index k = offsets[row]; k < offsets[row + 1]; ++k) {
      facts.bandwidth = std::max(facts.bandwidth, std::abs(columns[k] - row));
      facts.explicit_zeros += values[k] == T{0} ? 1 : 0;
      picture.add(row, columns[k]);
    }
  }
  facts.picture = picture.lines();
}

template <class T>
Facts measure(fr::Context& ctx, const fr::SparseMatrix<T>& a) {
  Facts facts;
  facts.rows = a.rows();
  facts.cols = a.cols();
  facts.nnz = a.nnz();
  facts.symmetry = !a.is_hermitian(ctx) ? "general" : fr::is_complex<T> ? "hermitian" : "symmetric";
  facts.frobenius_norm = norm2(ctx, a.values());
  measure_rows(a, facts);
  const fr::Vector<T> diagonal = a.diagonal(ctx);
  facts.least_diagonal = facts.greatest_diagonal = norm_max(ctx, diagonal);
  for (const T& entry : read(diagonal).on_host()) {
    facts.positive_diagonals += fr::real(entry) > 0 ? 1 : 0;
    facts.negative_diagonals += fr::real(entry) < 0 ? 1 : 0;
    facts.zero_diagonals += entry == T{0} ? 1 : 0;
    facts.least_diagonal = std::min<double>(facts.least_diagonal, fr::modulus(entry));
  }
  return facts;
}

void print_as_json(const Source& source, const Facts& facts) {
  print_json(Record{{"matrix", source.name()},
                    {"format", source.format()},
                    {"rows", facts.rows},
                    {"cols", facts.cols},
                    {"nnz", facts.nnz},
                    {"field", std::string(source.is_complex() ? "complex" : "real")},
                    {"symmetry", facts.symmetry},
                    {"has_rhs", source.has_rhs()},
                    {"frobenius_norm", facts.frobenius_norm},
                    {"explicit_zeros", facts.explicit_zeros},
                    {"min_row_nnz", facts.shortest_row},
                    {"mean_row_nnz", facts.mean_row()},
                    {"max_row_nnz", facts.longest_row},
                    {"bandwidth", facts.bandwidth},
                    {"positive_diagonals", facts.positive_diagonals},
                    {"negative_diagonals", facts.negative_diagonals},
                    {"zero_diagonals", facts.zero_diagonals},
                    {"min_abs_diagonal", facts.least_diagonal},
                    {"max_abs_diagonal", facts.greatest_diagonal},
                    {"pattern", facts.picture}});
}

void print_as_text(const Source& source, const Facts& facts) {
  print_line("matrix", source.name());
  print_line("format", source.format() + (source.has_rhs() ? ", with a right-hand side" : ""));
  print_line("size", format_text("{} x {}, {} entries ({} explicit zeros)", facts.rows, facts.cols,
                                 facts.nnz, facts.explicit_zeros));
  print_line("symmetry", facts.symmetry);
  print_line("diagonal",
             format_text("{} positive, {} negative, {} zero; sizes from {:.3g} to {:.3g}",
                         facts.positive_diagonals, facts.negative_diagonals, facts.zero_diagonals,
                         facts.least_diagonal, facts.greatest_diagonal));
  print_line("rows",
             format_text("{} to {} entries, {:.1f} on average; bandwidth {}", facts.shortest_row,
                         facts.longest_row, facts.mean_row(), facts.bandwidth));
  print_line("norm", format_text("{:.6g} (Frobenius)", facts.frobenius_norm));
  if (facts.picture.empty()) return;
  const std::string edge = format_text("+{}+", std::string(facts.picture.front().size(), '-'));
  print_line("pattern", edge);
  for (const std::string& line : facts.picture) print_line("", format_text("|{}|", line));
  print_line("", edge);
}

}  // namespace

ExitStatus run_inspect(const Arguments& arguments) {
  Source source(arguments.matrix, arguments);
  return with_number_type(source.is_complex(), false, [&]<class T>(T) {
    fr::Context host("host");
    (arguments.json ? print_as_json : print_as_text)(source, measure(host, source.matrix<T>(host)));
    return done;
  });
}

}  // namespace cli
