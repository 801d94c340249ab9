#pragma once

#include <ferrule/runtime/context.hpp>
#include <memory>

namespace ferrule::detail {

class Storage;

// For an object whose launches can change while the arrays that they used live on in a graph.
class GraphDependency {
 public:
  GraphDependency();

  // If a graph is recording, it now depends on this.
  void record(Context& ctx) const;
  // Makes those graphs record again.
  void outdate() const;

 private:
  std::shared_ptr<Storage> token_;
};

}  // namespace ferrule::detail
