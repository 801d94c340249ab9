// clang takes device code from a static library only if one of the program's own objects has some.
// Every program links this one, so that a program with no kernel file gets the library's kernels.

#pragma omp begin declare target
namespace ferrule::detail {
[[gnu::weak]] int device_code_anchor() { return 0; }
}  // namespace ferrule::detail
#pragma omp end declare target
