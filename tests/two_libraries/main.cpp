// two_libraries FIRST SECOND TEXT loads both as Python loads extensions. The second takes the norm
// of the first's vector, and must give that text.

#include <dlfcn.h>

#include <cstdio>
#include <string>

namespace {

template <class Function>
Function* find(const char* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen(library, RTLD_NOW | RTLD_LOCAL), name));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  for (const char* device : {"host", "sim", "auto"}) {
    void* x = find<void*(const char*)>(argv[1], "make_vector")(device);
    std::string text;
    find<void(const char*, const void*, std::string*)>(argv[2], "describe_norm")(device, x, &text);
    find<void(void*)>(argv[2], "free_vector")(x);
    std::printf("%s: %s\n", device, text.c_str());
    if (text.find(argv[3]) == std::string::npos) return 1;
  }
  return 0;
}
