#pragma once

// For hand-written CUDA or HIP code beside Ferrule's.

#include <ferrule/backend/gpu/check.hpp>
#include <ferrule/backend/gpu/interop.hpp>
#include <ferrule/backend/gpu/runtime.hpp>
