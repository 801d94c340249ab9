#include <ferrule/parallel/halo.hpp>

#include "parallel/exchange.hpp"

namespace ferrule::detail {

UntypedHalo::UntypedHalo(const Layout& layout, const std::vector<Index>& indices,
                         std::size_t element_size, std::size_t alignment)
    : layout_(layout), exchange_(make_together(layout.communicator(), [&] {
        return std::make_unique<Exchange>(route_to_fetch(layout, indices), element_size, alignment);
      })) {}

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

Storage* UntypedHalo::result() const { return exchange().result(); }

Index UntypedHalo::size() const { return exchange().size(); }

}  // namespace ferrule::detail
