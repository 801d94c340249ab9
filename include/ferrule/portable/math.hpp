#pragma once

// The functions in `ferrule::math` are built from +, −, × and ÷ alone. Unlike the vendors', they
// have the same bits on every device. Zeros, infinities and NaN give what they do in C.

#include <ferrule/portable/math/erf.hpp>
#include <ferrule/portable/math/exponential.hpp>
#include <ferrule/portable/math/powers.hpp>
#include <ferrule/portable/math/trigonometric.hpp>
