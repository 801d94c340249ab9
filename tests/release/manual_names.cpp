// Defines what the manual's fragments take for granted, so that they link.

#include "0.1.0/manual_names.hpp"

fr::Context ctx("host");
fr::Index n = 1;
fr::Layout layout(1);
fr::SparseMatrix<double> a = fr::model_problem<double>(ctx, "poisson2d:1");
fr::Vector<double> b(1), x(1), y(1);
std::vector<fr::Vector<double>> rigid_body_modes;
std::vector<fr::Index> neighbours;

int main() { return 0; }
