
#include <ferrule/io/plot.hpp>
#include <ferrule/solve/solver.hpp>

#include "hint_files.hpp"
#include "outcome.hpp"
#include "report.hpp"
#include "starting_context.hpp"

namespace cli {
namespace {

namespace fr = ferrule;
using fr::Index;

// The files that an option may name.
struct Extras {
  std::optional<Source> rhs;
  HintFiles hints;

  explicit Extras(const Arguments& arguments) : hints(arguments) {
    open_file(rhs, "--rhs", arguments.rhs, arguments);
  }

  bool is_complex() const { return (rhs && rhs->is_complex()) || hints.is_complex(); }
};

// This shows before the entries are read.
void require_square(Source& source) {
  if (source.file() == nullptr) return;
  const fr::FileInfo& info = source.file()->info();
  if (info.rows == info.cols) return;
  source.refuse_size(format_text("only a square matrix can be solved, and this is {} by {}",
                                 info.rows, info.cols));
}

template <class T>
fr::MultiVector<T> one_column(fr::Vector<T> column) {
  fr::MultiVector<T> columns(column.layout(), 1);
  columns[0] = std::move(column);
  return columns;
}

template <class T>
fr::MultiVector<T> read_rhs(fr::Context& ctx, Source& rhs, const fr::Layout& layout) {
  const Index rows = layout.global_size();
  const fr::FileInfo& info = rhs.file()->info();
  if (info.rows == rows && (info.has_rhs || info.cols > 1)) return rhs.columns<T>(ctx, layout);
  if (info.has_rhs || info.rows * info.cols != rows) {
    rhs.refuse_size(format_text("the right-hand side is {} by {}, but the matrix has {} rows",
                                info.rows, info.has_rhs ? 1 : info.cols, rows));
  }
  return one_column(rhs.rhs<T>(ctx, layout));
}

template <class T>
fr::Vector<T> times_ones(fr::Context& ctx, const fr::SparseMatrix<T>& a,
                         const Arguments& arguments) {
  fr::Vector<T> ones(a.column_layout());
  fr::Vector<T> b(a.row_layout());
  fill(ctx, ones, 1);
  if (arguments.adjoint) {
    a.apply_adjoint(ctx, ones, b);
  } else if (arguments.transpose) {
    a.transpose(ctx).apply(ctx, ones, b);
  } else {
    a.apply(ctx, ones, b);
  }
  return b;
}

// Blocks are best kept on one rank.
Index rows_of_a_node(const fr::SolveOptions& options) {
  const auto own =
      options.precond_options.find(to_string(options.precond) + std::string(".block_size"));
  const int own_size = own != options.precond_options.end() ? std::stoi(own->second) : 0;
  return own_size > 0 ? own_size : std::max(options.block_size, 1);
}

template <class T>
Outcome solve(StartingContext& device, Source& source, Extras& extras, fr::SolveOptions options,
              const Arguments& arguments) {
  std::optional<Source>& rhs = extras.rhs;
  const Index node = rows_of_a_node(options);
  const auto layout =
      fr::Layout::even(arguments.ranks, source.rows(), source.rows() % node == 0 ? node : 1);
  // A file in double precision needs no device.
  fr::Context host("host");
  fr::Context& reader = source.file() != nullptr && !is_single<T> ? host : device.get();
  fr::SparseMatrix<T> a;
  const double reading = seconds_of([&] { a = source.matrix<T>(reader, layout); });
  fr::Context& ctx = device.get();
  // Building the storage for products is set-up, whether or not b needs a product first.
  const double preparing = seconds_of([&] { a.prepare(ctx); });
  const fr::MultiVector<T> b = rhs                ? read_rhs<T>(ctx, *rhs, layout)
                               : source.has_rhs() ? source.columns<T>(ctx, layout)
                                                  : one_column(times_ones(ctx, a, arguments));
  const bool reports_history =
      std::exchange(options.keep_history, options.keep_history || !arguments.plot.empty());
  const int given_interval = options.monitor_interval;
  StatusLine status;
  if (status.is_on_terminal()) {
    // Seldom enough that the waits do not slow a small solve.
    options.monitor_interval = given_interval > 1                            ? given_interval
                               : a.nnz() < 1'000'000                         ? 240
                               : ctx.device().kind() != fr::DeviceKind::host ? 24
                                                                             : 4;
    options.monitor = [&](Index iteration, double residual) {
      status.show(format_text("iteration {}, residual {:.2e}", iteration, residual));
      return true;
    };
  }
  fr::Solver<T> solver(a, options);
  solver.set_hints(extras.hints.read<T>(ctx, layout));
  fr::MultiVector<T> x(layout, b.cols());
  const auto [orientation, system] =
      arguments.transpose ? std::pair(fr::Orientation::transposed, "A^T")
      : arguments.adjoint ? std::pair(fr::Orientation::adjoint, "A^H")
                          : std::pair(fr::Orientation::plain, "A");
  Outcome outcome{arguments.ranks.size(),
                  a.rows(),
                  a.nnz(),
                  rhs                ? rhs->name()
                  : source.has_rhs() ? "the file's own"
                                     : system + std::string("*1"),
                  system,
                  solver.solve_columns(ctx, b, x, orientation),
                  reading,
                  device.seconds_waited()};
  if (!arguments.output.empty()) fr::write_columns(arguments.output, x);
  if (!arguments.plot.empty()) {
    arguments.ranks.together([&] {
      if (arguments.ranks.rank() == 0)
        fr::write_plot(arguments.plot, outcome.worst(), source.name());
    });
  }
  for (fr::SolveResult& result : outcome.columns) {
    if (!reports_history) result.history.clear();
    result.options.keep_history = reports_history;
    result.setup_seconds += preparing;
    result.options.monitor_interval = given_interval;
  }
  return outcome;
}

}  // namespace

ExitStatus run_solve(const Arguments& arguments) {
  // A bad option shows before any file is read.
  const fr::SolveOptions options = arguments.settings.applied_to({});
  Source source(arguments.matrix, arguments);
  Extras extras(arguments);
  require_square(source);
  StartingContext device(arguments);
  const bool is_complex = source.is_complex() || extras.is_complex();
  return with_number_type(is_complex, arguments.single_precision, [&]<class T>(T) {
    // The looser default of single precision must not stop a solve short of a given atol.
    const fr::SolveOptions for_type =
        options.atol > 0 ? options : arguments.settings.applied_to(fr::default_options<T>());
    const Outcome outcome = solve<T>(device, source, extras, for_type, arguments);
    (arguments.json ? print_as_json : print_as_text)(source, device.get().device(), outcome);
    if (const auto& profile = device.profile()) {
      (void)std::fflush(stdout);
      (void)std::fputs(profile->table().c_str(), stderr);
    }
    return outcome.worst().converged() ? done : not_converged;
  });
}

}  // namespace cli
