// Defines what the manual's fragments take for granted, so that they link.

#include "0.1.0/manual_names.hpp"

fr::Context ctx("host");
fr::Index n = 1;
fr::Layout layout(1);
fr::SparseMatrix<double> a = fr::model_problem<double>(ctx, "poisson2d:1");
fr::Vector<double> b(1), x(1), y(1);
std::vector<fr::Vector<double>> rigid_body_modes;
std::vector<fr::Index> neighbours;

// A second function of one of these names would break a program that takes its address.
[[maybe_unused]] constexpr auto solve = &fr::Solver<double>::solve;
[[maybe_unused]] constexpr auto apply = &fr::Operator<double>::apply;
[[maybe_unused]] constexpr auto write_vector = &fr::write_vector<double>;

int main() { return 0; }
