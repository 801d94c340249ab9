#pragma once

// The product on a GPU's team. Hopper's FP64 tensor cores compute the very chain of fused
// multiply-adds that defines it. Other cards take the portable form until they have been tested.

#include "dense/product.hpp"

#if defined(__CUDA_ARCH__) && defined(__NVCC__) && __CUDA_ARCH__ >= 900 && __CUDA_ARCH__ < 1000
#define FERRULE_HAS_TENSOR_PRODUCT 1
#else
#define FERRULE_HAS_TENSOR_PRODUCT 0
#endif

namespace ferrule::detail {

// A complex product is a real one with twice the rows and twice the depth. Each of eight warps
// keeps 32 × 32 sums, and steps of the operands pass through a ring in the scratch.
template <class T>
class TensorTile {
 public:
  static constexpr int parts = is_complex<T> ? 2 : 1;
  static constexpr int rows = 128;  // real ones
  static constexpr int columns = 64;
  static constexpr int members = 256;
  static constexpr int terms = 8 / parts;  // in a step
  static constexpr int ring = 3;
  // The padding keeps a warp's loads in different banks.
  static constexpr int a_stride = rows + 4;
  static constexpr int b_stride = parts * (columns + 4);
  static constexpr int step_entries = terms * (a_stride + b_stride);
  static constexpr Index scratch_entries = Limits<Real<T>>::single ? 0 : ring * step_entries;

#if FERRULE_HAS_TENSOR_PRODUCT
  FERRULE_INLINE TensorTile(const Product<T>& p, int member, double* scratch)
      : p_(p),
        member_(member),
        scratch_(scratch),
        row_(member / 32 % 4 * 32 + member % 32 / 4),
        left_(member / 128 * 32),
        inner_(member % 4) {}

  FERRULE_INLINE void run() {
    const int top = row_ / 32 * 32 / parts;
    const bool is_needed =
        top < p_.rows && left_ < p_.columns && left_ - top - 32 / parts < p_.most_above;
    for (int step = 0; step < ring - 1; ++step) fetch(step * terms, step);
    for_each_sum([](double& sum, const double& entry) { sum = entry; }, is_needed);
    FERRULE_DO_NOT_UNROLL
    for (int done = 0, slot = 0; done < p_.depth; done += terms, slot = (slot + 1) % ring) {
      asm volatile("cp.async.wait_group %0;" ::"n"(ring - 2) : "memory");
      __syncthreads();
      fetch(done + (ring - 1) * terms, (slot + ring - 1) % ring);
      if (is_needed) multiply(scratch_ + slot * step_entries, p_.depth - done);
    }
    for_each_sum([](const double& sum, double& entry) { entry = sum; }, is_needed);
  }

 private:
  // Past the depth it fills in zeros, and past an edge it repeats the last number.
  template <int Width>
  FERRULE_INLINE void copy(const T* operand, int count, int first, double* to, int stride) const {
    const int own = member_ % Width;
    const double* from = reinterpret_cast<const double*>(operand) + smaller(own, count * parts - 1);
    FERRULE_UNROLL
    for (int pass = 0; pass < terms * Width / members; ++pass) {
      const int term = pass * (members / Width) + member_ / Width;
      const bool exists = first + term < p_.depth;
      asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(
                       static_cast<unsigned>(__cvta_generic_to_shared(to + term * stride + own))),
                   "l"(from + (exists ? first + term : 0) * p_.stride * parts), "r"(exists ? 8 : 0)
                   : "memory");
    }
  }

  FERRULE_INLINE void fetch(int first, int slot) const {
    if (first < p_.depth) {
      double* to = scratch_ + slot * step_entries;
      copy<rows>(p_.a, p_.rows, first, to, a_stride);
      copy<columns * parts>(p_.b, p_.columns, first, to + terms * a_stride, b_stride);
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
  }

  // A term past the depth is −0, which changes no sum.
  FERRULE_INLINE void multiply(const double* step, int terms_left) {
    const int part = inner_ % parts;
    double a[2][4];
    double b[4][2];
    FERRULE_UNROLL
    for (int half = 0; half < 2; ++half) {
      const int term = (inner_ + 4 * half) / parts;
      const bool adds = part == 1 && row_ % 2 == 0 && term < terms_left;
      FERRULE_UNROLL
      for (int k = 0; k < 4; ++k) {
        const double entry = step[term * a_stride + (row_ ^ part) + 8 * k];
        a[k / 2][2 * half + k % 2] = adds ? entry : -entry;
        b[k][half] =
            step[terms * a_stride + term * b_stride + (left_ + 8 * k + row_ % 8) * parts + part];
      }
    }
    FERRULE_UNROLL
    for (int k = 0; k < 8; ++k) {
      double (&c)[4] = sums_[k];
      const double (&down)[4] = a[k % 2];
      asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
          "{%0,%1,%2,%3};"
          : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
          : "d"(down[0]), "d"(down[1]), "d"(down[2]), "d"(down[3]), "d"(b[k / 2][0]),
            "d"(b[k / 2][1]));
    }
  }

  template <class Visit>
  FERRULE_INLINE void for_each_sum(const Visit& visit, bool is_needed) {
    double* c = reinterpret_cast<double*>(p_.c);
    FERRULE_UNROLL
    for (int k = 0; k < 32; ++k) {
      const int i = row_ + k / 4 % 2 * 16 + k % 4 / 2 * 8;
      const int j = left_ + k / 8 * 8 + 2 * inner_ + k % 2;
      if (is_needed && i < p_.rows * parts && j < p_.columns)
        visit(sums_[k / 4][k % 4], c[i + j * p_.c_stride * parts]);
    }
  }

  Product<T> p_;
  int member_;
  double* scratch_;
  int row_;
  int left_;
  int inner_;
  double sums_[8][4]{};
#endif
};

// The team has `TensorTile`'s members, and its scratch of doubles.
template <class T>
FERRULE_INLINE void subtract_product(Team team, const Product<T>& p) {
#if FERRULE_HAS_TENSOR_PRODUCT
  using Tile = TensorTile<T>;
  if constexpr (Tile::scratch_entries > 0) {
    double* scratch = team.scratch<double>(Tile::scratch_entries).data();
    constexpr int rows = Tile::rows / Tile::parts;
    for (int j = 0; j < p.columns; j += Tile::columns) {
      for (int i = 0; i < p.rows; i += rows) {
        Product<T> part = p.part(i, j, rows);
        part.columns = smaller(part.columns, Tile::columns);
        if (part.most_above > -rows)
          team.for_each(Tile::members,
                        [&](Index k) { Tile(part, static_cast<int>(k), scratch).run(); });
      }
    }
  } else {
    subtract_portable_product(team, p);
  }
#else
  subtract_portable_product(team, p);
#endif
}

}  // namespace ferrule::detail
