#include "linalg/product_chain.hpp"

#include <algorithm>

#include "linalg/number_types.hpp"
#include "linalg/sparse/csr_rows.hpp"
#include "linalg/sparse/sparse_map.hpp"
#include "parallel/grid.hpp"

namespace ferrule::detail {
namespace {

// What a kernel's parameters have room for.
constexpr std::size_t most_links = 24;
// A grid takes longer to start than a plain kernel.
constexpr std::size_t fewest_links = 5;
constexpr Index most_entries_per_thread = 6;

template <class T>
struct FirstStep {
  Real<T> gain;

  FERRULE_INLINE void operator()(Index i, const typename ProductUpdate<T>::Inputs& inputs,
                                 Span<T> y) const {
    typename ProductUpdate<T>::Kernel{UpdateKind::start, gain, 1}.of_any_kind(i, T{0}, inputs, y);
  }
};

template <class T>
struct BoundLink {
  BoundSpan<const Index> offsets;
  BoundSpan<const Column> columns;
  BoundSpan<const T> values;
  BoundSpan<const T> x;
  BoundSpan<const T> b;
  BoundSpan<const T> weights;
  BoundSpan<T> y;
  RowLanes::Shared<MultiplyRow<T>> kernel;
  Index threads;
};

template <class T>
struct BoundLinks {
  struct Parameter {
    const BoundLinks* bound;
    Opening opening;
  };

  BoundLink<T> links[most_links];
  int count;

  FERRULE_INLINE Parameter open(Opening opening) const { return {this, opening}; }
};

template <class T>
struct RunLinks {
  FERRULE_INLINE void operator()(Grid& grid, const typename BoundLinks<T>::Parameter& all) const {
    const Opening opening = all.opening;
    FERRULE_DO_NOT_UNROLL
    for (int k = 0; k < all.bound->count; ++k) {
      const BoundLink<T>& link = all.bound->links[k];
      const PatternView pattern{link.offsets.open(opening), link.columns.open(opening)};
      const typename ProductUpdate<T>::Inputs inputs{link.x.open(opening), link.b.open(opening),
                                                     link.weights.open(opening)};
      const Span<const T> values = link.values.open(opening);
      const Span<T> y = link.y.open(opening);
      grid.for_each(link.threads,
                    [&](Index thread) { link.kernel(thread, pattern, values, inputs, y); });
    }
  }
};

// The links as a kernel's argument.
template <class T>
struct Links {
  using Link = typename ProductChain<T>::Link;
  Context& ctx;
  const std::vector<Link>& links;
  Index threads;

  RowLanes lanes_of(const Link& link) const {
    const Index entries =
        link.how.kind == UpdateKind::start ? 0 : link.a->as_sparse()->values().size();
    return lanes_for_product(ctx, link.y->size(), entries, threads);
  }

  BoundLinks<T> bind(Launch& launch) const {
    BoundLinks<T> bound{};
    for (const Link& link : links) {
      // What an earlier link writes needs no old contents, which a failure may have left bad.
      const auto access = [&]<class Element>(const Vector<T>* vector, Intent intent, Element*) {
        if (vector == nullptr) return BoundSpan<Element>{};
        const bool is_written = std::ranges::any_of(
            links.data(), &link, [&](const Link& earlier) { return earlier.y == vector; });
        return Access<Element>(storage_of(*vector), vector->size(),
                               is_written ? Intent::write : intent)
            .bind(launch);
      };
      const auto input = [&](const Vector<T>* vector) {
        return access(vector, Intent::read, static_cast<const T*>(nullptr));
      };
      BoundLink<T>& next = bound.links[bound.count++];
      if (link.how.kind != UpdateKind::start) {
        const SparseMap<T>& a = *link.a->as_sparse();
        next.offsets = read(a.pattern()->offsets).bind(launch);
        next.columns = read(a.pattern()->columns).bind(launch);
        next.values = read(a.values()).bind(launch);
        next.x = input(link.x);
      }
      next.b = input(link.how.b);
      next.weights = input(link.how.weights);
      next.y = access(link.y, reads_output(link.how.kind) ? Intent::update : Intent::write,
                      static_cast<T*>(nullptr));
      const RowLanes rows = lanes_of(link);
      next.kernel = rows.share(MultiplyRow<T>{link.how.kernel()});
      next.threads = rows.threads();
    }
    return bound;
  }
};

}  // namespace

template <Number T>
ProductChain<T>::ProductChain(Context& ctx) : ctx_(ctx), threads_(most_grid_threads(ctx)) {}

template <Number T>
void ProductChain<T>::update(LinearMap<T>& a, const Vector<T>& x, Vector<T>& y,
                             const ProductUpdate<T>& how, Vector<T>& scratch) {
  const SparseMap<T>* matrix = a.as_sparse();
  const bool has_csr =
      matrix != nullptr && !matrix->pattern()->distribution && matrix->has_values();
  const bool is_small = has_csr && !y.empty() && y.size() <= 2 * threads_ &&
                        matrix->pattern()->nnz() <= most_entries_per_thread * threads_;
  if (!is_small || links_.size() == most_links) flush();
  const Link link{&a, &x, &y, how, &scratch};
  if (!is_small) return launch(link);
  links_.push_back(link);
}

template <Number T>
void ProductChain<T>::launch(const Link& link) {
  if (link.how.kind == UpdateKind::store) return link.a->apply(ctx_, *link.x, *link.y);
  if (link.how.kind != UpdateKind::start)
    return link.a->apply_update(ctx_, *link.x, *link.y, link.how, *link.scratch);
  for_each(ctx_, Range(link.y->size(), "weigh").flops(2 * link.y->size()), link.how.inputs(*link.x),
           write(*link.y), FirstStep<T>{link.how.gain});
}

template <Number T>
Context& ProductChain<T>::flush() {
  const std::vector<Link> links = std::exchange(links_, {});
  if (links.size() < fewest_links) {
    for (const Link& link : links) launch(link);
    return ctx_;
  }
  const Links<T> argument{ctx_, links, threads_};
  Index widest = 0;
  for (const Link& link : links) widest = larger(widest, argument.lanes_of(link).threads());
  run_as_grid(ctx_, {widest, "product: chain"}, {}, RunLinks<T>{}, argument);
  return ctx_;
}

#define INSTANTIATE(T) template class ProductChain<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
