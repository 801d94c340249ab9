#include <ferrule/parallel/halo.hpp>

#include "parallel/exchange.hpp"
#include "parallel/return_path.hpp"

namespace ferrule::detail {

UntypedHalo::UntypedHalo(const Layout& layout, const std::vector<Index>& indices,
                         std::size_t element_size, std::size_t alignment)
    : layout_(layout),
      exchange_(make_together(layout.communicator(),
                              [&] {
                                return std::make_unique<Exchange>(route_to_fetch(layout, indices),
                                                                  element_size, alignment);
                              })),
      return_path_(std::make_unique<ReturnPath>(indices)) {}

UntypedHalo::UntypedHalo(UntypedHalo&&) noexcept = default;
UntypedHalo& UntypedHalo::operator=(UntypedHalo&&) noexcept = default;
UntypedHalo::~UntypedHalo() = default;

Exchange& UntypedHalo::exchange() const {
  if (!exchange_) throw UsageError("a halo was used after it had been moved from");
  return *exchange_;
}

void UntypedHalo::start(Context& ctx, Storage* from, Index size) {
  require_local_size("Halo::start", layout_, size);
  exchange().start(ctx, from);
}

void UntypedHalo::finish(Context& ctx) { exchange().finish(ctx); }

Returned UntypedHalo::send_back(Context& ctx, Storage* copies, Index count, Index owned,
                                std::size_t element_size, std::size_t alignment,
                                std::uint64_t format) {
  require_local_size("add_back", layout_, owned);
  return collectively(group_of(layout_), [&] {
    require_size("add_back: the copies", size(), count);
    return return_path_->send(ctx, layout_, copies, element_size, alignment, format);
  });
}

Storage* UntypedHalo::result() const { return exchange().result(); }

Index UntypedHalo::size() const { return exchange().size(); }

}  // namespace ferrule::detail
