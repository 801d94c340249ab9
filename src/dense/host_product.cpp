// The product on a CPU: both operands are packed, and a tile of C stays in registers.

#include <algorithm>
#include <cstring>
#include <ferrule/backend/cpu/loops.hpp>
#include <memory>
#include <vector>

#include "dense/product.hpp"
#include "linalg/number_types.hpp"
#include "runtime/instruction_set.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace ferrule::detail {
namespace {

// An instruction set has a register of real numbers, and sum += a·b for each with one rounding.
template <class R>
struct OneAtATime {
  using Register = R;
  static constexpr int lanes = 1;
  static constexpr int columns = 4;
  static void add_product(R& sum, const R& a, R b) { sum = minus_product(sum, -a, b); }
};

#if defined(__x86_64__)
#define FERRULE_FOR_FMA __attribute__((target("avx2,fma")))
#define FERRULE_FOR_WIDE_FMA __attribute__((target("avx2,fma,avx512f")))

template <class R>
struct Avx2 {
  using Register [[gnu::vector_size(32)]] = R;
  static constexpr int lanes = 32 / sizeof(R);
  static constexpr int columns = 4;
  FERRULE_FOR_FMA static void add_product(Register& sum, const Register& a, R b) {
    if constexpr (std::is_same_v<R, float>) {
      sum = _mm256_fmadd_ps(a, _mm256_set1_ps(b), sum);
    } else {
      sum = _mm256_fmadd_pd(a, _mm256_set1_pd(b), sum);
    }
  }
};

template <class R>
struct Avx512 {
  using Register [[gnu::vector_size(64)]] = R;
  static constexpr int lanes = 64 / sizeof(R);
  static constexpr int columns = 8;
  FERRULE_FOR_WIDE_FMA static void add_product(Register& sum, const Register& a, R b) {
    if constexpr (std::is_same_v<R, float>) {
      sum = _mm512_fmadd_ps(a, _mm512_set1_ps(b), sum);
    } else {
      sum = _mm512_fmadd_pd(a, _mm512_set1_pd(b), sum);
    }
  }
};
#endif

// A complex product is a real one with twice the rows and twice the depth.
template <class T, class Set>
class PackedProduct {
 public:
  FERRULE_FORCE_INLINE static void run(const Product<T>& p) {
    const int most_terms = smaller(p.depth, most_depth / parts);
    const Index a_entries = padded(smaller(p.rows * parts, most_rows), lanes) * most_terms * parts;
    R* const a =
        buffer(a_entries + padded(smaller(p.columns, most_columns), columns) * most_terms * parts);
    R* const b = a + a_entries;
    for (int j = 0; j < p.columns; j += most_columns) {
      const int width = smaller(p.columns - j, most_columns);
      for (int done = 0; done < p.depth; done += most_terms) {
        const int terms = smaller(p.depth - done, most_terms);
        const Index depth = Index{terms} * parts;
        for (Index k = 0; k < terms; ++k)
          pack_b(p.b + j + (done + k) * p.stride, width, b, k * parts, depth);
        for (int i = larger(0, j - p.most_above); i < p.rows; i += most_rows / parts) {
          Product<T> block = p.part(i, j, most_rows / parts);
          block.columns = smaller(width, block.rows + block.most_above);
          for (Index k = 0; k < terms; ++k) {
            const T* column = block.a + (done + k) * p.stride;
            if (k + 4 < terms) fetch_column(column + 4 * p.stride, block.rows);
            pack_a(column, block.rows * parts, a, k * parts, depth);
          }
          multiply_packed(block, a, b, depth);
        }
      }
    }
  }

 private:
  using R = Real<T>;
  using Register = typename Set::Register;
  static constexpr int parts = is_complex<T> ? 2 : 1;
  static constexpr int lanes = Set::lanes;
  static constexpr int height = 3 * lanes;
  static constexpr int columns = Set::columns;
  // A strip of B stays in the first cache, a block of A in the second, and all of B in the last.
  static constexpr int most_depth = 256;
  static constexpr int most_rows = 8 * height;
  static constexpr int most_columns = 2048;

  struct Tile {
    R* c;
    Index stride;
    const R* a;
    const R* b;
    Index depth;
    int rows;
    int columns;
  };

  static Index padded(int count, int unit) { return divide_up(count, unit) * unit; }

  FERRULE_FORCE_INLINE static void multiply_packed(const Product<T>& p, const R* a, const R* b,
                                                   Index depth) {
    const int rows = p.rows * parts;
    for (int j = 0; j < p.columns; j += columns) {
      for (int i = larger(0, j - p.most_above) * parts / height * height; i < rows; i += height) {
        const Tile tile{reinterpret_cast<R*>(p.c + j * p.c_stride) + i,
                        p.c_stride * parts,
                        a + i * depth,
                        b + j * depth,
                        depth,
                        smaller(rows - i, height),
                        smaller(p.columns - j, columns)};
        if (tile.rows > 2 * lanes) {
          update<3>(tile);
        } else if (tile.rows > lanes) {
          update<2>(tile);
        } else {
          update<1>(tile);
        }
      }
    }
  }

  static R* buffer(Index size) {
    constexpr std::size_t cache_line = 64;
    thread_local std::vector<R> memory;
    memory.resize(larger<std::size_t>(memory.size(), size + cache_line));
    void* start = memory.data();
    std::size_t room = memory.size() * sizeof(R);
    return static_cast<R*>(std::align(cache_line, size * sizeof(R), start, room));
  }

  // Negated, in strips of a tile's height. The last strip has as few registers as it needs.
  FERRULE_FORCE_INLINE static void pack_a(const T* column, int rows, R* packed, Index k,
                                          Index depth) {
    const R* from = reinterpret_cast<const R*>(column);
    const auto strip = FERRULE_INLINED_LAMBDA(int first, int count, int width) {
      R* __restrict to = packed + first * depth + k * width;
      for (int i = 0; i < width; ++i) {
        const int row = first + i;
        to[i] = i < count ? -from[row] : 0;
        if (parts == 2)
          to[width + i] = i >= count ? 0 : row % 2 == 0 ? from[row + 1] : -from[row - 1];
      }
    };
    int first = 0;
    for (; first + height <= rows; first += height) strip(first, height, height);
    strip(first, rows - first, static_cast<int>(divide_up(rows - first, lanes)) * lanes);
  }

  FERRULE_FORCE_INLINE static void pack_b(const T* column, int count, R* packed, Index k,
                                          Index depth) {
    const auto strip = FERRULE_INLINED_LAMBDA(int first, int present) {
      R* __restrict to = packed + first * depth + k * columns;
      for (int j = 0; j < columns; ++j) {
        to[j] = j < present ? real(column[first + j]) : 0;
        if (parts == 2) to[columns + j] = j < present ? imag(column[first + j]) : 0;
      }
    };
    int first = 0;
    for (; first + columns <= count; first += columns) strip(first, columns);
    if (first < count) strip(first, count - first);
  }

  template <int Registers>
  FERRULE_FORCE_INLINE static void update(const Tile& tile) {
    constexpr Index width = Index{Registers} * lanes;
    if (tile.rows == width && tile.columns == columns)
      return update_whole<Registers>(tile, tile.c, tile.stride);
    R edge[columns * width] = {};
    for (Index j = 0; j < tile.columns; ++j) {
      for (Index i = 0; i < width; ++i)
        edge[j * width + i] = i < tile.rows ? tile.c[j * tile.stride + i] : 0;
    }
    update_whole<Registers>(tile, edge, width);
    for (Index j = 0; j < tile.columns; ++j) {
      for (Index i = 0; i < width; ++i) {
        if (i < tile.rows) tile.c[j * tile.stride + i] = edge[j * width + i];
      }
    }
  }

  template <int Registers>
  FERRULE_FORCE_INLINE static void update_whole(const Tile& tile, R* c, Index stride) {
    constexpr int count = Registers * columns;
    const auto place = [&](Index k) { return c + k / Registers * stride + k % Registers * lanes; };
    Register sums[count];
#pragma GCC unroll 24
    for (int k = 0; k < count; ++k) std::memcpy(&sums[k], place(k), sizeof(Register));
    const auto* a = reinterpret_cast<const Register*>(tile.a);
    const R* b = tile.b;
    for (Index inner = 0; inner < tile.depth; ++inner, a += Registers, b += columns) {
#pragma GCC unroll 24
      for (int k = 0; k < count; ++k) Set::add_product(sums[k], a[k % Registers], b[k / Registers]);
    }
#pragma GCC unroll 24
    for (int k = 0; k < count; ++k) std::memcpy(place(k), &sums[k], sizeof(Register));
  }
};

#if defined(__x86_64__)
template <class T>
FERRULE_FLATTEN FERRULE_FOR_FMA void with_avx2(const Product<T>& product) {
  PackedProduct<T, Avx2<Real<T>>>::run(product);
}

template <class T>
FERRULE_FLATTEN FERRULE_FOR_WIDE_FMA void with_avx512(const Product<T>& product) {
  PackedProduct<T, Avx512<Real<T>>>::run(product);
}
#endif

}  // namespace

template <class T>
void subtract_product_on_host(const Product<T>& product) {
#if defined(__x86_64__)
  static const Variant variant = __builtin_cpu_supports("fma") ? best_variant() : Variant::baseline;
  if (variant == Variant::avx512) return with_avx512(product);
  if (variant == Variant::avx2) return with_avx2(product);
#endif
  PackedProduct<T, OneAtATime<Real<T>>>::run(product);
}

#define INSTANTIATE(T) template void subtract_product_on_host(const Product<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
