#pragma once

#include <ferrule/portable/number.hpp>

// Expands `INSTANTIATE(T)` for each number type that the library is compiled for.
#define FERRULE_FOR_EACH_NUMBER(INSTANTIATE) \
  INSTANTIATE(float)                         \
  INSTANTIATE(double)                        \
  INSTANTIATE(Complex<float>)                \
  INSTANTIATE(Complex<double>)
