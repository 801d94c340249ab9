// One cycle of flexible GMRES (Saad, 1993). The basis vectors u are stored unscaled, beside their
// norms, which saves a pass.

#include <ferrule/parallel/detail/batch.hpp>
#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>
#include <ferrule/portable/detail/loads.hpp>

#include "krylov/method.hpp"
#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

// For an upper triangle that is packed by columns.
FERRULE_INLINE Index packed(Index row, Index column) { return column * (column + 1) / 2 + row; }

// What the least-squares problem keeps for one basis vector.
template <class T>
struct Step {
  Real<T> inverse_norm;
  T cosine;
  Real<T> sine;
  T right_side;  // in the end, the vector's coefficient
};

template <class T>
struct LeastSquares {
  Span<Step<T>> steps;
  Span<T> triangle;
  int& size;

  FERRULE_INLINE T& at(int row, int column) const { return triangle[packed(row, column)]; }
};

// Vectors side by side in one array.
template <class T>
struct Columns {
  Span<T> entries;
  Index stride;

  FERRULE_INLINE T& operator()(int column, Index i) const { return entries[column * stride + i]; }
};

template <class T>
struct FirstVector {
  FERRULE_INLINE Real<T> operator()(Index i, Span<const T> weights, Span<const T> r,
                                    const Columns<T>& u, Span<T> z) const {
    z[i] = weighted(weights, i, r[i]);
    return abs_squared(u(0, i) = r[i]);
  }
};

template <class T>
struct EndFirstVector {
  FERRULE_INLINE void operator()(Real<T> norm_squared, const LeastSquares<T>& problem) const {
    const Real<T> norm = square_root(norm_squared);
    problem.steps[0] = {1 / norm, T{0}, 0, norm};
    problem.size = 0;
  }
};

template <class T>
struct StoreColumn {
  int column;

  FERRULE_INLINE void operator()(Index i, Span<const T> z, const Columns<T>& stored) const {
    stored(column, i) = z[i];
  }
};

// A batch takes this many basis vectors.
template <class T>
constexpr int batch_width = sizeof(T) <= 8 ? 4 : 2;

// Of each vector of a batch, with w and with the latest vector.
template <class T>
using BatchDots = Several<Both<T>, batch_width<T>>;

template <class T>
struct DotTerms {
  int j;

  FERRULE_INLINE BatchDots<T> operator()(Index i, int batch, Span<const T> w,
                                         const Columns<const T>& u) const {
    BatchDots<T> terms;
    FERRULE_UNROLL
    for (int k = 0; k < batch_width<T>; ++k) {
      const T earlier = conj(load_shared(u(smaller(batch * batch_width<T> + k, j), i)));
      terms.of[k] = {earlier * load_shared(w[i]), earlier * load_shared(u(j, i))};
    }
    return terms;
  }
};

template <class T>
struct StoreDots {
  using IgnoresItemOutput = void;

  FERRULE_INLINE void operator()(const BatchDots<T>& sums, int batch, Span<Both<T>> dots) const {
    FERRULE_UNROLL
    for (int k = 0; k < batch_width<T>; ++k) dots[batch * batch_width<T> + k] = sums.of[k];
  }
};

// Classical Gram-Schmidt loses all orthogonality on hard matrices. The modified method's dots are
// the classical ones times (I + L)⁻¹, where L holds the basis vectors' overlaps with earlier ones
// (Świrydowicz and others, 2021). So it needs no further pass. Item k corrects dot k, and adds
// entry k to the inverse's new row j.
template <class T>
struct CorrectDot {
  using IsScalarCode = void;
  int j;

  static constexpr int unroll = 8;

  FERRULE_INLINE T operator()(Index k, Span<const Step<T>> steps, Span<const Both<T>> raw,
                              Span<T> inverse, Span<T> dots) const {
    T dot = raw[k].first;
    T entry{0};
    for (Index first = 0; first < j; first += unroll) {
      FERRULE_UNROLL
      for (int ahead = 0; ahead < unroll; ++ahead) {
        const Index l = smaller<Index>(first + ahead, j - 1);
        const T stored = inverse[packed(smaller(k, l), larger(k, l))];
        const T known = l == k ? T{1} : stored;
        const T overlap = conj(raw[l].second) * steps[l].inverse_norm * steps[l].inverse_norm;
        const T correction = known * raw[l].first;
        dot += first + ahead < k ? correction : T{0};
        entry -= l < k || first + ahead >= j ? T{0} : overlap * known;
      }
    }
    dots[k] = dot * steps[k].inverse_norm;
    inverse[packed(k, j)] = entry;
    return entry * raw[k].first;
  }
};

template <class T>
struct CorrectLastDot {
  int j;

  FERRULE_INLINE void operator()(T correction, Span<const Step<T>> steps, Span<const Both<T>> raw,
                                 Span<T> dots) const {
    dots[j] = (raw[j].first + correction) * steps[j].inverse_norm;
  }
};

template <class T>
struct NextVector {
  static constexpr int items_per_thread = 1;
  static constexpr int unroll = 8;
  int j;

  FERRULE_INLINE Real<T> operator()(Index i, Span<const Step<T>> steps, Span<const T> dots,
                                    Span<const T> weights, Span<const T> w, const Columns<T>& u,
                                    Span<T> z) const {
    T next = w[i];
    for (int first = 0; first <= j; first += unroll) {
      T earlier[unroll];
      FERRULE_UNROLL
      for (int k = 0; k < unroll; ++k) earlier[k] = first + k <= j ? u(first + k, i) : T{0};
      FERRULE_UNROLL
      for (int k = 0; k < unroll; ++k) {
        if (first + k > j) break;
        next -= dots[first + k] * steps[first + k].inverse_norm * earlier[k];
      }
    }
    next = steps[j].inverse_norm * next;
    z[i] = weighted(weights, i, next);
    return abs_squared(u(j + 1, i) = next);
  }
};

// Adds column j of the Hessenberg matrix, rotated to keep the problem triangular.
template <class T, class R = Real<T>>
struct EndIteration {
  using IgnoresItemOutput = void;
  int j;

  FERRULE_INLINE void operator()(R norm_squared, const StoppingTest& test, Span<const T> dots,
                                 const LeastSquares<T>& problem) const {
    const Span<Step<T>> steps = problem.steps;
    const R scale = steps[j].inverse_norm;
    T upper = dots[0] * scale;
    R largest = modulus(upper);
    for (int k = 0; k < j; ++k) {
      const T lower = dots[k + 1] * scale;
      largest = larger(largest, modulus(lower));
      problem.at(k, j) = conj(steps[k].cosine) * upper + steps[k].sine * lower;
      upper = steps[k].cosine * lower - steps[k].sine * upper;
    }
    const R norm = square_root(norm_squared);
    const R pivot = modulus(Complex<R>(modulus(upper), norm));
    // So small a pivot means that the operator is singular on the space reached.
    if (!(pivot > 8 * Limits<R>::epsilon * largest)) {
      test.progress.stop(Reason::breakdown, pivot);
      return;
    }
    const T right_side = steps[j].right_side;
    const T cosine = upper / pivot;
    const R sine = norm / pivot;
    problem.at(j, j) = pivot;
    steps[j] = {scale, cosine, sine, conj(cosine) * right_side};
    steps[j + 1] = {norm > 0 ? 1 / norm : 0, T{0}, 0, -sine * right_side};
    problem.size = j + 1;
    test.count_iteration(modulus(sine * right_side));
  }
};

template <class T>
struct SubstituteBack {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index /*i*/, const LeastSquares<T>& problem) const {
    const int size = problem.size;
    for (int row = size - 1; row >= 0; --row) {
      T rest = problem.steps[row].right_side;
      for (int k = row + 1; k < size; ++k) rest -= problem.at(row, k) * problem.steps[k].right_side;
      problem.steps[row].right_side = rest / real(problem.at(row, row));
    }
  }
};

template <class T>
struct CombineBasis {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index i, int size, Span<const Step<T>> steps,
                                 Span<const T> weights, const Columns<const T>& basis,
                                 Span<T> e) const {
    constexpr int unroll = 8;
    T total{0};
    for (int first = 0; first < size; first += unroll) {
      FERRULE_UNROLL
      for (int ahead = 0; ahead < unroll; ++ahead) {
        const int k = smaller(first + ahead, size - 1);
        const T term = steps[k].right_side * steps[k].inverse_norm * basis(k, i);
        total += first + ahead < size ? term : T{0};
      }
    }
    e[i] = weighted(weights, i, total);
  }
};

template <Number T>
class Gmres final : public KrylovMethod<T> {
 public:
  Gmres(Workspace<T>& work, int restart)
      : work_(work),
        restart_(restart),
        stride_((divide_up(work.size(), 32) + 1) * 32),
        basis_((restart + 1) * stride_),
        preconditioned_(restart * stride_),
        z_(work.layout),
        raw_dots_(restart + batch_width<T>),
        dots_(restart),
        inverse_(packed(0, restart)),
        steps_(restart + 1),
        triangle_(packed(0, restart)) {}

  void start(Steps<T>& steps) override {
    steps.pass([this](Context& ctx) {
      sum(ctx, work_.pass("gmres: start", 3).bytes(4 * work_.size() * sizeof(T)),
          finish(EndFirstVector<T>{},
                 bundle<LeastSquares<T>>(write(steps_), write(triangle_), write(size_))),
          work_.m.weights(), read(work_.r), columns(write(basis_)), write(z_), FirstVector<T>{});
    });
  }

  // r and e are free during the cycle, and serve as A·z and as the map's output.
  void iterate(Steps<T>& steps, int j) override {
    if (work_.m.map() != nullptr) {
      steps.apply(*work_.m.map(), z_, work_.e);
      steps.pass([this, j](Context& ctx) {
        for_each(ctx, work_.pass("gmres: store", 0), read(work_.e),
                 columns(j == 0 ? write(preconditioned_) : update(preconditioned_)),
                 StoreColumn<T>{j});
      });
    }
    steps.apply(*work_.a, work_.m.map() != nullptr ? work_.e : z_, work_.r);
    steps.pass([this, j](Context& ctx) { orthogonalise(ctx, j, work_.r); });
  }

  void complete(Context& ctx) override { combine(ctx, steps_, work_.e); }

  void preview(Context& ctx, Vector<T>& e) override {
    Array<Step<T>> steps = steps_.clone(ctx);
    combine(ctx, steps, e);
  }

  int longest_run() const override { return restart_; }

 private:
  void orthogonalise(Context& ctx, int j, const Vector<T>& w) {
    const auto add_to = [j](auto& array) { return j == 0 ? write(array) : update(array); };
    const Index vector_bytes = work_.size() * sizeof(T);
    in_batches(ctx, work_.layout, j / batch_width<T> + 1, [&](Batch batch) {
      const Index count = Index{batch.count} * batch_width<T>;
      sum(ctx, work_.pass("gmres: dots", 4 * count).bytes((count + 1) * vector_bytes),
          finish(StoreDots<T>{}, batch, add_to(raw_dots_)), batch, read(w), known(basis_),
          DotTerms<T>{j});
    });
    sum(ctx, {j, "gmres: correct"},
        finish(CorrectLastDot<T>{j}, read(steps_), read(raw_dots_), add_to(dots_)), read(steps_),
        read(raw_dots_), add_to(inverse_), add_to(dots_), CorrectDot<T>{j});
    sum(ctx, work_.pass("gmres: orthogonalise", 2 * j + 6).bytes((j + 5) * vector_bytes),
        finish(EndIteration<T>{j}, work_.stopping_test(), read(dots_), problem(steps_)),
        read(steps_), read(dots_), work_.m.weights(), read(w), columns(update(basis_)), update(z_),
        NextVector<T>{j});
  }

  void combine(Context& ctx, Array<Step<T>>& steps, Vector<T>& e) {
    for_each(ctx, {1, "gmres: substitute"}, problem(steps), SubstituteBack<T>{});
    for_each(ctx, work_.pass("gmres: combine", 2 * restart_), read(size_), read(steps),
             work_.m.weights(), known(work_.m.map() != nullptr ? preconditioned_ : basis_),
             write(e), CombineBasis<T>{});
  }
  auto columns(const Access<T>& vectors) { return bundle<Columns<T>>(vectors, by_value(stride_)); }
  auto known(const Array<T>& vectors) const {
    return bundle<Columns<const T>>(read(vectors), by_value(stride_));
  }
  auto problem(Array<Step<T>>& steps) {
    return bundle<LeastSquares<T>>(update(steps), update(triangle_), update(size_));
  }

  Workspace<T>& work_;
  int restart_;
  Index stride_;
  Array<T> basis_;
  Array<T> preconditioned_;  // takes memory only for a map, which may differ from call to call
  Vector<T> z_;
  Array<Both<T>> raw_dots_;  // with w, and with the latest basis vector
  Array<T> dots_;            // of w with the unit vectors
  Array<T> inverse_;         // of I + L, transposed
  Array<Step<T>> steps_;
  Array<T> triangle_;
  Scalar<int> size_;
};

}  // namespace

template <class T>
std::unique_ptr<KrylovMethod<T>> make_gmres(Workspace<T>& work, int restart) {
  return std::make_unique<Gmres<T>>(work, restart);
}

#define INSTANTIATE(T) template std::unique_ptr<KrylovMethod<T>> make_gmres(Workspace<T>&, int);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
