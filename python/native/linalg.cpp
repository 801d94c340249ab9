#include <nanobind/stl/complex.h>

#include "kernels.hpp"
#include "native.hpp"

namespace native {
namespace {

using Kind = Operator::Kind;

template <class T>
nb::object to_python(T value) {
  if constexpr (fr::is_complex<T>) {
    return nb::cast(std::complex<double>(value.re, value.im));
  } else {
    return nb::cast(value);
  }
}

// Holds the array of whichever width the indices have.
class BorrowedIndices {
 public:
  BorrowedIndices(const Context* home, const Foreign& array) : is_wide_(array.itemsize() == 8) {
    if (is_wide_) {
      wide_ = borrow<std::int64_t>(home, array);
    } else {
      narrow_ = borrow<std::int32_t>(home, array);
    }
  }

  fr::IndexArray get() const { return is_wide_ ? fr::IndexArray(wide_) : fr::IndexArray(narrow_); }

 private:
  bool is_wide_;
  fr::Array<std::int32_t> narrow_;
  fr::Array<std::int64_t> wide_;
};

// `home` is where the indices are.
Operator from_csr(const Context& ctx, Index rows, Index cols, const Context* home,
                  const Foreign& offsets, const Foreign& columns, const Vector& values,
                  bool transposes) {
  return run([&] {
    const BorrowedIndices own_offsets(home, offsets);
    const BorrowedIndices own_columns(home, columns);
    return with_held(values.any, [&]<class T>(const fr::Vector<T>& entries) {
      auto a = fr::SparseMatrix<T>::from_csr(*ctx.shared, rows, cols, own_offsets.get(),
                                             own_columns.get(), entries);
      if (transposes) a = a.transpose(*ctx.shared);
      ctx.shared->synchronize();
      return Operator{share(std::move(a)), Kind::sparse_matrix};
    });
  });
}

// It empties the vector.
Operator from_diagonal(const Vector& entries) {
  return std::visit(
      [&]<class T>(const std::shared_ptr<fr::Vector<T>>& given) {
        return Operator{share(fr::Diagonal<T>(std::move(*given)), given), Kind::diagonal};
      },
      entries.any);
}

// The function gets x and y, which it must not keep, and whether it is to apply the adjoint.
Operator from_function(Index rows, Index cols, const std::string& dtype, nb::object function,
                       bool is_hermitian, bool is_linear) {
  return with_number(dtype, [&]<class T>(T) {
    const auto held = hold(std::move(function));
    const auto apply = [&](bool is_adjoint) {
      return [held, is_adjoint](fr::Context& /*ctx*/, const fr::Vector<T>& x, fr::Vector<T>& y) {
        const auto lend = [](const fr::Vector<T>& vector) {
          return Vector{std::shared_ptr<fr::Vector<T>>(std::shared_ptr<void>(),
                                                       const_cast<fr::Vector<T>*>(&vector))};
        };
        const WithGil gil;
        call(*held, nb::make_tuple(lend(x), lend(y), is_adjoint));
      };
    };
    fr::Operator<T> a(rows, cols, apply(false), {.hermitian = is_hermitian, .linear = is_linear});
    if (!is_hermitian) a.set_adjoint(apply(true));
    return Operator{share(std::move(a))};
  });
}

// Returns false, and changes nothing, unless both are matrices of one kind and pattern.
bool take_values_of(const Operator& self, const Context& ctx, const Operator& from) {
  if (self.kind != from.kind || self.kind == Kind::other) return false;
  return run([&] {
    return with_held(self.any, [&]<class T>(fr::Operator<T>& a) {
      if (self.kind == Kind::sparse_matrix) {
        return take_values(*ctx.shared, static_cast<fr::SparseMatrix<T>&>(from.as<T>()),
                           static_cast<fr::SparseMatrix<T>&>(a));
      }
      take_entries(*ctx.shared, static_cast<fr::Diagonal<T>&>(from.as<T>()),
                   static_cast<fr::Diagonal<T>&>(a));
      return true;
    });
  });
}

// Returns reduction(x), for x in its own number type.
template <class Reduce>
nb::object reduce(const Vector& vector, const Reduce& reduction) {
  return with_held(vector.any,
                   [&](const auto& x) { return to_python(run([&] { return reduction(x); })); });
}

}  // namespace

void bind_linalg(nb::module_& module) {
  nb::class_<Operator>(module, "Operator")
      .def_static("from_csr", from_csr, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
                  nb::arg().noconvert(), nb::arg().noconvert(), nb::arg(), nb::arg())
      .def_static("from_diagonal", from_diagonal)
      .def_static("from_function", from_function)
      .def("take_values", take_values_of)
      .def("mark_changed",
           [](const Operator& self) { with_held(self.any, [](auto& a) { a.mark_changed(); }); });

  module.def("dot", [](const Context& ctx, const Vector& left, const Vector& right) {
    return reduce(
        left, [&]<class T>(const fr::Vector<T>& x) { return dot(*ctx.shared, x, right.as<T>()); });
  });
  module.def("norm2", [](const Context& ctx, const Vector& vector) {
    return reduce(vector, [&](const auto& x) { return norm2(*ctx.shared, x); });
  });
  module.def("adot",
             [](const Context& ctx, const Operator& a, const Vector& left, const Vector& right) {
               return reduce(left, [&]<class T>(const fr::Vector<T>& x) {
                 return adot(*ctx.shared, a.as<T>(), x, right.as<T>());
               });
             });
  module.def("anorm", [](const Context& ctx, const Operator& a, const Vector& vector) {
    return reduce(
        vector, [&]<class T>(const fr::Vector<T>& x) { return anorm(*ctx.shared, a.as<T>(), x); });
  });
}

}  // namespace native
