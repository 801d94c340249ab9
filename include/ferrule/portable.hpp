#pragma once

// Everything that kernel code sees. It needs nothing to link.

#include <ferrule/portable/annotations.hpp>
#include <ferrule/portable/atomic.hpp>
#include <ferrule/portable/complex.hpp>
#include <ferrule/portable/fixed_point.hpp>
#include <ferrule/portable/index.hpp>
#include <ferrule/portable/interval.hpp>
#include <ferrule/portable/math.hpp>
#include <ferrule/portable/number.hpp>
#include <ferrule/portable/random.hpp>
#include <ferrule/portable/slice.hpp>
#include <ferrule/portable/span.hpp>
#include <ferrule/portable/tally.hpp>
#include <ferrule/portable/thread.hpp>
#include <ferrule/portable/throw.hpp>
#include <ferrule/portable/view.hpp>
