#include "native.hpp"

namespace native {
namespace {

Vector borrow_vector(const Context* home, const Foreign& array, const std::string& dtype) {
  return with_number(dtype, [&]<class T>(T) {
    return Vector{share(fr::Vector<T>(borrow<T>(home, array)), std::make_shared<Foreign>(array))};
  });
}

Vector zeros(Index size, const std::string& dtype) {
  return with_number(dtype, [&]<class T>(T) { return Vector{share(fr::Vector<T>(size))}; });
}

// These wait, since borrowed memory may change or end as soon as they return.

Vector clone(const Vector& self, const Context& ctx) {
  return run([&] {
    Vector copy =
        with_held(self.any, [&](const auto& x) { return Vector{share(x.clone(*ctx.shared))}; });
    ctx.shared->synchronize();
    return copy;
  });
}

void assign(const Vector& self, const Context& ctx, const Vector& from) {
  run([&] {
    with_held(self.any, [&]<class T>(fr::Vector<T>& y) { fr::copy(*ctx.shared, from.as<T>(), y); });
    ctx.shared->synchronize();
  });
}

// JAX lets go of the memory only once its own work on it has ended. The vector must be on the
// context's GPU, and not change again.
nb::ndarray<nb::jax> give_to_jax(const Vector& self, const Context& ctx) {
  return with_held(self.any, [&]<class T>(fr::Vector<T>& x) {
    T* data = run([&] {
      const fr::Guard<T> guard = update(x).on(*ctx.shared);
      ctx.shared->synchronize();
      return guard.data();
    });
    const fr::Device device = ctx.shared->device();
    const int kind =
        device.kind() == fr::DeviceKind::hip ? nb::device::rocm::value : nb::device::cuda::value;
    return nb::ndarray<nb::jax>(data, {static_cast<std::size_t>(x.size())},
                                nb::cast(self, nb::rv_policy::copy), {}, dtype_of<T>(), kind,
                                device.ordinal());
  });
}

}  // namespace

void bind_vectors(nb::module_& module) {
  nb::class_<Vector>(module, "Vector")
      .def_static("borrow", borrow_vector, nb::arg().none(), nb::arg().noconvert(), nb::arg())
      .def_static("zeros", zeros)
      .def("size",
           [](const Vector& self) {
             return with_held(self.any, [](const auto& x) { return x.size(); });
           })
      .def("clone", clone)
      .def("assign", assign)
      .def("give_to_jax", give_to_jax);
}

}  // namespace native
