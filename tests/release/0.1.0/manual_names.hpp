#pragma once

// What the manual's fragments of C++ take for granted.

#include <ferrule/ferrule.hpp>

namespace fr = ferrule;

extern fr::Context ctx;
extern fr::Index n;
extern fr::Layout layout;
extern fr::SparseMatrix<double> a;
extern fr::Vector<double> b, x, y;
extern std::vector<fr::Vector<double>> rigid_body_modes;
extern std::vector<fr::Index> neighbours;
