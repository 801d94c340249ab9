#pragma once

#include <ferrule/runtime/context.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace ferrule {

namespace detail {
class Profiler;
}

/// The total of one kernel, copy or scope, at one place among the scopes. A scope's flops, bytes
/// and copies are those of everything inside it.
struct ProfileEntry {
  /// The launch's label or the scope's name.
  std::string name;
  int depth = 0;  ///< The scopes around it.
  Index calls = 0;
  double seconds = 0;  ///< On the device.
  Index flops = 0;
  Index bytes = 0;   ///< Moved by kernels.
  Index copies = 0;  ///< Between the host and the device.
  Index copied_bytes = 0;
  double bandwidth_share = 0;  ///< Of the device's rated peak, or zero where that is unknown.
};

/// Measures a context's work for as long as it lives, and adds no waits. To profile a whole
/// program, set `FERRULE_PROFILE=1` for a table at exit, or `FERRULE_TRACE=FILE` for a trace.
class Profile {
 public:
  explicit Profile(Context& ctx);
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  ~Profile();

  // Each of these waits for the work so far.

  /// Each scope comes before what it holds.
  std::vector<ProfileEntry> entries() const;
  std::string table() const;
  /// JSON for Chrome's and Perfetto's trace viewers, with the first million events.
  std::string trace() const;

 private:
  std::shared_ptr<detail::Profiler> profiler_;
};

/// Groups a context's work under a name while it lives, in profiles and as an NVTX range.
class ProfileScope {
 public:
  /// The flops and bytes are for work that Ferrule does not launch itself.
  ProfileScope(Context& ctx, const char* name, Index flops = 0, Index bytes = 0);
  ProfileScope(const ProfileScope&) = delete;
  ProfileScope& operator=(const ProfileScope&) = delete;
  ~ProfileScope();

 private:
  detail::Backend* backend_;
  std::shared_ptr<detail::Profiler> profiler_;
};

}  // namespace ferrule
