#pragma once

#include <ferrule/parallel/accumulator.hpp>
#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/halo.hpp>
#include <ferrule/parallel/reduction.hpp>

namespace ferrule {

namespace detail {

// `Returned`, in a kernel.
template <class T>
struct ReturnedValues {
  Span<const T> values;
  Span<const std::int32_t> targets;
  Span<const std::int32_t> starts;
  Span<const std::int32_t> order;

  static auto argument(const Returned& returned) {
    return bundle<ReturnedValues>(Access<const T>(returned.values, returned.count, Intent::read),
                                  read(returned.targets), read(returned.starts),
                                  read(returned.order));
  }

  // Adds those of target number k.
  FERRULE_INLINE T added_to(T sum, Index k) const {
    for (Index j = starts[k]; j < starts[k + 1]; ++j) sum = Plus{}(sum, values[order[j]]);
    return sum;
  }
};

template <class T>
struct AddReturned {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index k, const ReturnedValues<T>& returned, Span<T> owned) const {
    T& element = owned[returned.targets[k]];
    element = returned.added_to(element, k);
  }
};

void add_back(Context& ctx, UntypedHalo& halo, const Accumulator& copies, Accumulator& owned);

}  // namespace detail

inline namespace FERRULE_COMPILER_NAMESPACE {

/// A halo in reverse. `copies` has an element for each of the halo's indices, and each is added to
/// the element of `owned` on the rank that has that index: in order of the sender's rank, and then
/// of position. The halo's own type does not matter. Collective.
template <class Fetched, class T>
void add_back(Context& ctx, Halo<Fetched>& halo, const Array<T>& copies, Array<T>& owned) {
  detail::UntypedHalo& path = detail::untyped(halo);
  detail::on_ranks_of(path.layout(), [&] {
    const detail::Returned returned = path.send_back(ctx, detail::storage_of(copies), copies.size(),
                                                     owned.size(), sizeof(T), alignof(T));
    for_each(ctx, {returned.targets.size(), "add_back"},
             detail::ReturnedValues<T>::argument(returned), update(owned),
             detail::AddReturned<T>{});
  });
}

/// The same for accumulators of one range. Their sums are exact, and so do not depend on the ranks.
template <class Fetched>
void add_back(Context& ctx, Halo<Fetched>& halo, const Accumulator& copies, Accumulator& owned) {
  detail::add_back(ctx, detail::untyped(halo), copies, owned);
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace ferrule
