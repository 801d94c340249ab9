#pragma once

// Contexts, arrays and kernels, without the linear algebra.

#include <ferrule/parallel/accumulator.hpp>
#include <ferrule/parallel/add_back.hpp>
#include <ferrule/parallel/arena.hpp>
#include <ferrule/parallel/array.hpp>
#include <ferrule/parallel/bundle.hpp>
#include <ferrule/parallel/copy_if.hpp>
#include <ferrule/parallel/extremes.hpp>
#include <ferrule/parallel/fill.hpp>
#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/for_each_team.hpp>
#include <ferrule/parallel/halo.hpp>
#include <ferrule/parallel/migrate.hpp>
#include <ferrule/parallel/reduce.hpp>
#include <ferrule/parallel/scalar.hpp>
#include <ferrule/parallel/scan.hpp>
#include <ferrule/parallel/segments.hpp>
#include <ferrule/parallel/sort.hpp>
#include <ferrule/parallel/view.hpp>
#include <ferrule/portable.hpp>
#include <ferrule/runtime/context.hpp>
#include <ferrule/runtime/graph.hpp>
#include <ferrule/runtime/profile.hpp>
