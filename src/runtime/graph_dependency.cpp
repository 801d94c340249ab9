#include "runtime/graph_dependency.hpp"

#include <algorithm>

#include "runtime/context_state.hpp"
#include "runtime/storage.hpp"

namespace ferrule::detail {

GraphDependency::GraphDependency() : token_(std::make_shared<Storage>(1)) {}

void GraphDependency::record(Context& ctx) const {
  std::vector<RecordedRequest>* recorded = state_of(ctx).recorded;
  if (recorded == nullptr || std::ranges::count(*recorded, token_, &RecordedRequest::storage) > 0)
    return;
  recorded->push_back({token_, Intent::read, token_->generation()});
}

void GraphDependency::outdate() const { outdate_graphs(token_.get()); }

}  // namespace ferrule::detail
