// With no kernels of its own, a file needs only the ordinary compiler.

#include <ferrule/ferrule.hpp>

int main() {
  ferrule::Context ctx;
  const ferrule::Vector<double> x(std::vector<double>{3, 4});
  return ferrule::norm2(ctx, x) == 5 ? 0 : 1;
}
