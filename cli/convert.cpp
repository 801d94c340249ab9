#include <algorithm>
#include <cctype>

#include "source.hpp"

namespace cli {

ExitStatus run_convert(const Arguments& arguments) {
  std::string ending = arguments.output;
  std::ranges::transform(ending, ending.begin(), [](unsigned char c) { return std::tolower(c); });
  if (ending.ends_with(".gz")) ending.resize(ending.size() - 3);
  const bool to_petsc = ending.ends_with(".petsc");
  if (!to_petsc && !ending.ends_with(".mtx")) {
    throw ferrule::UsageError(arguments.output +
                              ": the name must end in .mtx, .mtx.gz, .petsc or .petsc.gz");
  }
  Source source(arguments.matrix, arguments);
  return with_number_type(source.is_complex(), arguments.single_precision, [&]<class T>(T) {
    ferrule::Context host("host");
    const ferrule::SparseMatrix<T> a = source.matrix<T>(host);
    if (source.has_rhs() && to_petsc) {
      const ferrule::MultiVector<T> b = source.columns<T>(host, a.row_layout());
      ferrule::write_system(arguments.output, a, b[0], arguments.write);
      if (b.cols() > 1)
        print_warning(source.name() + ": only its first right-hand side is written");
      return done;
    }
    ferrule::write_matrix(arguments.output, a, arguments.write);
    if (source.has_rhs()) {
      print_warning(
          source.name() +
          ": its right-hand side is left out, since a Matrix Market file holds one object");
    }
    return done;
  });
}

}  // namespace cli
