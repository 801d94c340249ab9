#include <nanobind/stl/vector.h>

#include "native.hpp"

#if defined(FERRULE_WITH_CUDA) || defined(FERRULE_WITH_HIP)
#include <ferrule/gpu.hpp>
#endif

namespace native {
namespace {

void raise(const char* kind, const fr::Error& error) {
  // A file's name need not be UTF-8.
  const nb::object message = nb::steal(PyUnicode_DecodeFSDefault(error.what()));
  const nb::object type = nb::module_::import_("ferrule._errors").attr(kind);
  PyErr_SetObject(type.ptr(), message.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*unused*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const fr::UsageError& error) {
    raise("UsageError", error);
  } catch (const fr::FileError& error) {
    raise("FileError", error);
  } catch (const fr::OutOfMemory& error) {
    raise("OutOfMemory", error);
  } catch (const fr::DeviceNotFound& error) {
    raise("DeviceNotFound", error);
  } catch (const fr::KernelError& error) {
    raise("KernelError", error);
  } catch (const fr::DeviceError& error) {
    raise("DeviceError", error);
  } catch (const fr::Error& error) {
    raise("Error", error);
  }
}

std::uintptr_t stream_of([[maybe_unused]] const Context& ctx) {
#if defined(FERRULE_WITH_CUDA) || defined(FERRULE_WITH_HIP)
  return reinterpret_cast<std::uintptr_t>(fr::gpu::stream(*ctx.shared));
#else
  return 0;
#endif
}

void bind_context(nb::module_& module) {
  nb::class_<Context>(module, "Context")
      .def("__init__",
           [](Context* self, const std::string& device, int threads) {
             new (self)
                 Context{run([&] { return share(fr::Context(device, {.threads = threads})); })};
           })
      .def("device", [](const Context& self) { return self.shared->device().name(); })
      .def("stream", stream_of);

  module.def("devices", [] {
    return run([] {
      std::vector<std::string> names;
      for (const fr::Device& device : fr::Device::all()) names.push_back(device.name());
      return names;
    });
  });
}

}  // namespace

}  // namespace native

// NOLINTNEXTLINE(performance-unnecessary-value-param,readability-identifier-naming): nanobind's
NB_MODULE(_native, module) {
  // Contexts that threads keep for reuse are still alive at exit.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(native::translate);
  native::wait_for_threads_at_exit();
  module.attr("version") = FERRULE_VERSION;
  native::bind_context(module);
  native::bind_vectors(module);
  native::bind_linalg(module);
  native::bind_options(module);
  native::bind_preconditioner(module);
  native::bind_solver(module);
  native::bind_files(module);
}
