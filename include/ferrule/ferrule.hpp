#pragma once

// All of Ferrule, apart from the vendors' runtimes and libraries.

#include <ferrule/backend/sim.hpp>
#include <ferrule/io/files.hpp>
#include <ferrule/io/model_problems.hpp>
#include <ferrule/io/plot.hpp>
#include <ferrule/krylov/iterate.hpp>
#include <ferrule/linalg/diagonal.hpp>
#include <ferrule/linalg/multi_vector.hpp>
#include <ferrule/linalg/operator.hpp>
#include <ferrule/linalg/operator_algebra.hpp>
#include <ferrule/linalg/sparse_matrix.hpp>
#include <ferrule/linalg/submatrix.hpp>
#include <ferrule/linalg/vector.hpp>
#include <ferrule/parallel.hpp>
#include <ferrule/precond/factories.hpp>
#include <ferrule/solve/solver.hpp>
