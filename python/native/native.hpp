#pragma once

// The native module takes arrays that are already flat, contiguous and of the right type. The
// package around it converts, and lets one thread at a time use a context.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include <ferrule/ferrule.hpp>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "interpreter.hpp"

namespace native {

namespace fr = ferrule;
using fr::Index;

// Shares an object, whose memory `owner` may hold. A forked process never destroys it.
template <class T>
std::shared_ptr<T> share(T object, std::shared_ptr<void> owner = nullptr) {
  return {new T(std::move(object)), [owner = std::move(owner)](T* unused) {
            if (!is_forked()) delete unused;
          }};
}

// Runs Ferrule's work, with the GIL released.
template <class Work>
auto run(const Work& work) {
  if (is_forked()) {
    throw fr::UsageError(
        "ferrule cannot be used in a process that was forked after its first use; start processes "
        "with multiprocessing's 'spawn' or 'forkserver' method");
  }
  const WithoutGil released;
  return work();
}

template <template <class> class Of>
using ForAnyNumber =
    std::variant<std::shared_ptr<Of<double>>, std::shared_ptr<Of<float>>,
                 std::shared_ptr<Of<fr::Complex<double>>>, std::shared_ptr<Of<fr::Complex<float>>>>;

template <class T>
using VectorOf = fr::Vector<T>;
template <class T>
using OperatorOf = fr::Operator<T>;

struct Context {
  std::shared_ptr<fr::Context> shared;
};

struct Vector {
  ForAnyNumber<VectorOf> any;

  template <class T>
  fr::Vector<T>& as() const {
    return *std::get<std::shared_ptr<fr::Vector<T>>>(any);
  }
};

struct Operator {
  // The class of what `any` points to.
  enum class Kind : std::uint8_t { other, sparse_matrix, diagonal };

  ForAnyNumber<OperatorOf> any;
  Kind kind = Kind::other;

  template <class T>
  fr::Operator<T>& as() const {
    return *std::get<std::shared_ptr<fr::Operator<T>>>(any);
  }
};

// It empties the vectors.
template <class T>
std::vector<fr::Vector<T>> take(const std::vector<Vector>& vectors) {
  std::vector<fr::Vector<T>> taken;
  taken.reserve(vectors.size());
  for (const Vector& vector : vectors) taken.push_back(std::move(vector.as<T>()));
  return taken;
}

struct Hints {
  std::vector<Vector> near_null_space;
  std::vector<Vector> coordinates;
  std::optional<std::vector<int>> fields;
  std::optional<Operator> gradient;
  std::optional<Operator> schur_complement;
};

// It empties the hints' vectors.
template <class T>
fr::SystemHints<T> take(const Hints& hints) {
  fr::SystemHints<T> taken{take<T>(hints.near_null_space), take<double>(hints.coordinates),
                           hints.fields};
  if (hints.gradient) taken.gradient = hints.gradient->as<T>();
  if (hints.schur_complement) taken.schur_complement = hints.schur_complement->as<T>();
  return taken;
}

// Returns use(T{}) for the number type that NumPy names so.
template <class Use>
auto with_number(const std::string& dtype, const Use& use) {
  if (dtype == "float32") return use(float{});
  if (dtype == "complex64") return use(fr::Complex<float>{});
  if (dtype == "complex128") return use(fr::Complex<double>{});
  return use(double{});
}

// Returns use(object) for what the variant holds.
template <class Any, class Use>
auto with_held(const Any& any, const Use& use) {
  return std::visit([&](const auto& shared) { return use(*shared); }, any);
}

template <class T>
nb::dlpack::dtype dtype_of() {
  using Code = nb::dlpack::dtype_code;
  const Code code = std::is_integral_v<T> ? Code::Int
                    : fr::is_complex<T>   ? Code::Complex
                                          : Code::Float;
  return {static_cast<std::uint8_t>(code), 8 * sizeof(T), 1};
}

// From a NumPy array or a DLPack capsule.
using Foreign = nb::ndarray<nb::ro, nb::ndim<1>, nb::c_contig>;

// `home` is a context on the array's GPU, or null for the host's memory.
template <class T>
fr::Array<T> borrow(const Context* home, const Foreign& array) {
  if (array.dtype() != dtype_of<T>())
    throw fr::UsageError("an array has another number type than expected");
  T* data = static_cast<T*>(const_cast<void*>(array.data()));
  const auto size = static_cast<Index>(array.size());
  return home != nullptr ? fr::Array<T>::wrap(*home->shared, data, size)
                         : fr::Array<T>::wrap(data, size);
}

// With the Python type that the option table gives each value.
nb::dict as_dict(const fr::OptionMap& options);
// None where nothing was factored.
nb::object as_dict(const fr::FactorReport& factors);
nb::list as_list(const std::vector<fr::MultigridLevel>& levels);

void bind_vectors(nb::module_& module);
void bind_linalg(nb::module_& module);
void bind_options(nb::module_& module);
void bind_preconditioner(nb::module_& module);
void bind_solver(nb::module_& module);
void bind_files(nb::module_& module);

}  // namespace native
