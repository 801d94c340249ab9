#pragma once

#include "source.hpp"

namespace cli {

// What `ferrule solve` reports.
struct Outcome {
  int ranks;
  ferrule::Index rows;
  ferrule::Index nnz;
  std::string rhs;
  std::string system;
  std::vector<ferrule::SolveResult> columns;
  double read_seconds;     // of the matrix
  double startup_seconds;  // that the device took beyond those

  // One that has failed, or else the one with the largest residual.
  const ferrule::SolveResult& worst() const;
};

void print_as_json(const Source& source, const ferrule::Device& device, const Outcome& outcome);
void print_as_text(const Source& source, const ferrule::Device& device, const Outcome& outcome);

}  // namespace cli
