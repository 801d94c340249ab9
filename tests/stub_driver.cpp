// Stands in for the toolkit's stub libcuda, whose every function returns CUDA_ERROR_STUB_LIBRARY.

constexpr int stub_library = 34;

// NOLINTBEGIN(readability-identifier-naming): the driver's names
extern "C" int cuInit(unsigned /*flags*/) { return stub_library; }
extern "C" int cuDriverGetVersion(int* /*version*/) { return stub_library; }
extern "C" int cuGetProcAddress_v2(const char* /*symbol*/, void** /*function*/) {
  return stub_library;
}
// NOLINTEND(readability-identifier-naming)
