#include "linalg/interleaved.hpp"

#include <ferrule/parallel/bundle.hpp>
#include <ferrule/parallel/for_each.hpp>

#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

// Eight columns fill a cache line of doubles.
constexpr int columns_of_a_pass = 2 * quad_size;

template <class T>
struct Columns {
  Span<T> of[columns_of_a_pass];

  template <class... Spans>
  FERRULE_INLINE explicit Columns(Spans... spans) : of{spans...} {}
};

template <class T, class Column>
auto columns_from(int first, const Column& column) {
  return bundle<Columns<T>>(column(first), column(first + 1), column(first + 2), column(first + 3),
                            column(first + 4), column(first + 5), column(first + 6),
                            column(first + 7));
}

template <class T>
struct Interleave {
  using IsScalarCode = void;
  int first;
  int width;

  FERRULE_INLINE void operator()(Index i, const Columns<const T>& columns,
                                 Span<Quad<T>> wide) const {
    FERRULE_UNROLL
    for (int k = 0; k < columns_of_a_pass; k += quad_size) {
      Quad<T> quad;
      FERRULE_UNROLL
      for (int c = 0; c < quad_size; ++c)
        quad.of[c] = columns.of[k + c].empty() ? T{0} : columns.of[k + c][i];
      if (first + k < width) wide[(i * width + first + k) / quad_size] = quad;
    }
  }
};

template <class T>
struct Separate {
  using IsScalarCode = void;
  int first;
  int width;

  FERRULE_INLINE void operator()(Index i, Span<const T> wide, const Columns<T>& columns) const {
    FERRULE_UNROLL
    for (int k = 0; k < columns_of_a_pass; ++k) {
      if (!columns.of[k].empty()) columns.of[k][i] = wide[i * width + first + k];
    }
  }
};

}  // namespace

template <class T>
void interleave(Context& ctx, std::span<const Vector<T>* const> columns, int width,
                Vector<T>& wide) {
  const auto column = [&](int k) {
    return k < std::ssize(columns) ? read(*columns[k]) : no_input<T>();
  };
  for (int first = 0; first < width; first += columns_of_a_pass) {
    for_each(ctx, {wide.size() / width, "interleave"}, columns_from<const T>(first, column),
             access_as<Quad<T>>(wide, first == 0 ? Intent::write : Intent::update),
             Interleave<T>{first, width});
  }
}

template <class T>
void separate(Context& ctx, const Vector<T>& wide, int width, std::span<Vector<T>* const> columns) {
  const auto column = [&](int k) {
    return k < std::ssize(columns) ? write(*columns[k]) : no_output<T>();
  };
  for (int first = 0; first < std::ssize(columns); first += columns_of_a_pass) {
    for_each(ctx, {wide.size() / width, "separate"}, read(wide), columns_from<T>(first, column),
             Separate<T>{first, width});
  }
}

template <class T>
Vector<T> repeated(Context& ctx, const Vector<T>& x, int width) {
  Vector<T> wide(x.size() * width);
  interleave<T>(ctx, std::vector<const Vector<T>*>(width, &x), width, wide);
  return wide;
}

#define INSTANTIATE(T)                                                                    \
  template void interleave(Context&, std::span<const Vector<T>* const>, int, Vector<T>&); \
  template void separate(Context&, const Vector<T>&, int, std::span<Vector<T>* const>);   \
  template Vector<T> repeated(Context&, const Vector<T>&, int);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
