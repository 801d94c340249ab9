#include "native.hpp"

namespace native {
namespace {

// The array keeps `owner`, and so the memory, alive. Nobody else uses that again.
template <class T, class Owner>
nb::object as_numpy(const fr::Array<T>& array, const std::shared_ptr<Owner>& owner) {
  const auto elements = read(array).on_host();
  const nb::capsule keeper(new std::shared_ptr<void>(owner), [](void* unused) noexcept {
    delete static_cast<std::shared_ptr<void>*>(unused);
  });
  static T nothing{};
  T* data = array.empty() ? &nothing : const_cast<T*>(elements.data());
  return nb::cast(nb::ndarray<nb::numpy>(data, {static_cast<std::size_t>(array.size())}, keeper, {},
                                         dtype_of<T>()));
}

template <class T>
nb::object as_csr(fr::SparseMatrix<T> matrix) {
  const auto a = share(std::move(matrix));
  return nb::make_tuple(nb::make_tuple(as_numpy<T>(a->values(), a), as_numpy(a->columns(), a),
                                       as_numpy(a->row_offsets(), a)),
                        nb::make_tuple(a->rows(), a->cols()));
}

template <class T>
nb::object as_array(fr::Vector<T> vector) {
  const auto x = share(std::move(vector));
  return as_numpy<T>(*x, x);
}

void open_file(fr::MatrixFile* self, const nb::bytes& path, const std::string& petsc_numbers) {
  const std::string name(path.c_str(), path.size());
  const fr::ReadOptions options{petsc_numbers == "real"      ? fr::PetscNumbers::real
                                : petsc_numbers == "complex" ? fr::PetscNumbers::complex
                                                             : fr::PetscNumbers::automatic,
                                [](double /*share*/) { check_signals(); }};
  new (self) fr::MatrixFile(run([&] { return fr::MatrixFile(name, options); }));
}

}  // namespace

void bind_files(nb::module_& module) {
  using File = fr::MatrixFile;
  nb::class_<File>(module, "MatrixFile")
      .def("__init__", open_file)
      .def("is_complex", [](const File& self) { return self.info().is_complex; })
      .def("is_rhs_complex", [](const File& self) { return self.info().is_rhs_complex; })
      .def("warning", [](const File& self) { return self.info().warning; })
      .def("matrix",
           [](File& self, const std::string& dtype) {
             return with_number(
                 dtype, [&]<class T>(T) { return as_csr(run([&] { return self.matrix<T>(); })); });
           })
      .def("vector", [](File& self, const std::string& dtype, bool is_rhs) {
        return with_number(dtype, [&]<class T>(T) {
          return as_array(run([&] { return is_rhs ? self.rhs<T>() : self.vector<T>(); }));
        });
      });

  module.def("model_problem", [](const std::string& name) {
    return as_csr(run([&] {
      fr::Context host("host");
      return fr::model_problem<double>(host, name);
    }));
  });
}

}  // namespace native
