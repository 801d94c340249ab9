// An extension of some program, which links Ferrule by itself. It is built twice.

#include <ferrule/linalg/vector.hpp>

namespace fr = ferrule;

extern "C" void* make_vector(const char* device) {
  fr::Context ctx(device);
  auto* x = new fr::Vector<double>(100);
  fill(ctx, *x, 2);
  return x;
}

extern "C" void free_vector(void* x) { delete static_cast<fr::Vector<double>*>(x); }

extern "C" void describe_norm(const char* device, const void* x, std::string* text) try {
  fr::Context ctx(device);
  *text = std::to_string(norm2(ctx, *static_cast<const fr::Vector<double>*>(x)));
} catch (const fr::UsageError& error) {
  *text = error.what();
}
