#pragma once

#include <deque>
#include <ferrule/runtime/profile.hpp>
#include <map>
#include <mutex>

#include "runtime/queue.hpp"

namespace ferrule::detail {

struct WorkCounts {
  Index flops = 0;
  Index bytes = 0;
  Index copies = 0;
  Index copied_bytes = 0;
};

// The totals of one or more contexts on one device, as a tree of scopes, and their timeline.
class ProfileLog {
 public:
  static constexpr int root = 0;

  explicit ProfileLog(Backend& device) : device_(&device), nodes_(1) {}

  int child(int parent, std::string_view name);
  int parent(int node) const { return nodes_[node].parent; }
  void count(int node, const WorkCounts& work);
  void add_time(int node, double start, double seconds);
  void merge(const ProfileLog& other, int track, double time_shift);

  std::vector<ProfileEntry> entries() const;
  std::string table() const;
  static std::string trace(const std::vector<const ProfileLog*>& logs);

 private:
  struct Node {
    ProfileEntry totals;
    int parent = root;
    std::map<std::string, int, std::less<>> children;
  };

  struct TraceEvent {
    int node;
    int track;
    double start;
    double seconds;
  };

  void add_event(const TraceEvent& event);

  Backend* device_;
  std::vector<Node> nodes_;
  std::vector<TraceEvent> events_;
};

// Times one queue's work with markers, which it reads only once they have been passed.
class Profiler {
 public:
  explicit Profiler(Queue& queue);

  // For the context's thread.
  void begin(std::string_view name, const WorkCounts& work);
  void end() noexcept;
  // For any thread. The download has just ended.
  void add_download(double seconds, Index bytes);

  // Waits for the work so far.
  ProfileLog log();
  // Leaves the queue, and if the environment asks for a profile, adds this one to it.
  void stop() noexcept;
  std::shared_ptr<Profiler> enclosing;  // resumes when this one stops

 private:
  struct Interval {
    int node;
    std::shared_ptr<Marker> start;
    std::shared_ptr<Marker> end;
  };

  void collect(bool wait);

  std::mutex mutex_;
  std::shared_ptr<Queue> queue_;
  double origin_time_;
  std::shared_ptr<Marker> origin_;
  ProfileLog log_;
  std::vector<Interval> open_;
  std::deque<Interval> closed_;
};

// Starts a profile of the queue if FERRULE_PROFILE or FERRULE_TRACE is set.
void profile_if_asked(Queue& queue);

// Times an operation, if its queue is being profiled.
class Timed {
 public:
  template <class Describe>
  Timed(Queue& queue, const Describe& describe) : profiler_(queue.profiler()) {
    if (profiler_) describe(*profiler_);
  }
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;
  ~Timed() {
    if (profiler_) profiler_->end();
  }

 private:
  std::shared_ptr<Profiler> profiler_;
};

}  // namespace ferrule::detail
