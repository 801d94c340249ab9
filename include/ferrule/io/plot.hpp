#pragma once

#include <ferrule/solve/options.hpp>

namespace ferrule {

/// An SVG picture of the relative residual over the iterations, with each of the policy's steps
/// marked. Without `keep_history`, it has only the steps and the last residual.
std::string plot_as_svg(const SolveResult& result, std::string_view title = "");

/// Writes that picture. It appears whole or not at all, and a fault is a `FileError`.
void write_plot(const std::string& path, const SolveResult& result, std::string_view title = "");

}  // namespace ferrule
