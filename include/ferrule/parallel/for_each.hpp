#pragma once

#include <ferrule/backend/submit.hpp>
#include <ferrule/parallel/detail/bind.hpp>
#include <ferrule/parallel/range.hpp>

namespace ferrule {
inline namespace FERRULE_COMPILER_NAMESPACE {

/// `for_each(ctx, range, arrays…, kernel)` queues `kernel(i, spans…)` for each index. Items run in
/// any order and at once, so none may read what another writes.
template <class... List>
void for_each(Context& ctx, const Range& range, List&&... list) {
  detail::Launch launch(ctx, detail::info_of(range));
  auto call = detail::bind_call(launch, range, std::forward<List>(list)...);
  detail::submit_each(ctx, launch, range.size(), std::move(call));
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace ferrule
