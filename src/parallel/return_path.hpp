#pragma once

#include <ferrule/parallel/halo.hpp>
#include <map>

#include "parallel/exchange.hpp"

namespace ferrule::detail {

// Takes the copies of a halo back to their owners. Its route is made on first use.
class ReturnPath {
 public:
  explicit ReturnPath(std::vector<Index> indices) : indices_(std::move(indices)) {}

  // Collective. The result is good until the next call.
  Returned send(Context& ctx, const Layout& layout, Storage* copies, std::size_t element_size,
                std::size_t alignment, std::uint64_t format);

 private:
  void make_route(Context& ctx, const Layout& layout);

  std::vector<Index> indices_;
  std::shared_ptr<const Route> route_;
  Array<Route::Position> targets_;
  Array<Route::Position> starts_;
  Array<Route::Position> order_;
  std::map<std::pair<std::size_t, std::size_t>, Exchange> exchanges_;  // by size and alignment
};

}  // namespace ferrule::detail
