#pragma once

// An analysis as kernels use it, for any number type.

#include <ferrule/parallel/array.hpp>
#include <ferrule/parallel/bundle.hpp>
#include <ferrule/parallel/for_each_team.hpp>

#include "precond/direct/analysis.hpp"
#include "precond/direct/schedule.hpp"

namespace ferrule::detail {

// A row or a column of the matrix, and its scale.
struct Line {
  Vertex number;
  int exponent;
};

struct FrontsView {
  Span<const Task> tasks;
  Span<const Front> fronts;
  Span<const Vertex> children;
  Span<const Vertex> positions_in_parent;
};

struct Structure {
  bool is_hermitian;
  int lift;  // is added to the exponent of every row and column
  Granularity granularity;
  Index factor_entries;
  Index workspace_entries;
  std::vector<Stage> factor_stages;
  std::vector<Stage> solve_stages;

  Array<Task> tasks;
  Array<Front> fronts;
  Array<Vertex> children;
  Array<Vertex> borders;
  Array<Vertex> positions_in_parent;
  // By place:
  Array<Line> rows;
  Array<Line> columns;
  Array<Vertex> front_of;
  // By column:
  Array<Vertex> place_of;

  // Only that kind of device can factor with it, and any can solve.
  Structure(const Context& ctx, const Analysis& analysis, bool hermitian, int more_exponent);

  Index size() const { return rows.size(); }
  Index entries() const { return factor_entries + workspace_entries; }
  Teams teams(const Stage& stage, Scratch scratch, const char* label, Index copies = 1) const {
    return Teams(stage.tasks.size() * copies, scratch, label).flops(stage.flops * copies);
  }
  auto view(const Stage& stage) const {
    return bundle<FrontsView>(read(tasks, stage.tasks), read(fronts), read(children),
                              read(positions_in_parent));
  }
};

// Whether the context's kernels may call the host's functions.
bool computes_on_host(const Context& ctx);

}  // namespace ferrule::detail
