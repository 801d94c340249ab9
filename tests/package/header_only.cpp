// The portable header needs nothing to link.

#include <ferrule/portable.hpp>

FERRULE_HOST_DEVICE double checked_log(double x) {
  if (x <= 0) FERRULE_THROW("not positive");
  return ferrule::math::log(x);
}

int main() {
  try {
    checked_log(checked_log(1));
  } catch (const ferrule::ItemFailure&) {
    return 0;
  }
  return 1;
}
