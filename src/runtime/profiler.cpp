#include "runtime/profiler.hpp"

#include <chrono>
#include <cstdio>

#include "runtime/context_state.hpp"
#include "runtime/environment.hpp"
#include "runtime/output_file.hpp"

namespace ferrule {
namespace detail {
namespace {

// Markers are a device's resource, so those that have been passed are given back now and then.
constexpr std::size_t intervals_before_collecting = 256;

double seconds_now() {
  static const auto start = std::chrono::steady_clock::now();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Made before the first context, so it reports after the last static one has ended.
class ProgramProfile {
 public:
  static ProgramProfile& get() {
    static ProgramProfile profile;
    return profile;
  }

  bool is_wanted() const { return wants_table_ || !trace_path_.empty(); }

  void add(Backend& device, const ProfileLog& log, double start) {
    const std::scoped_lock lock(mutex_);
    logs_.try_emplace(device.name(), device).first->second.merge(log, contexts_++, start);
  }

  ProgramProfile(const ProgramProfile&) = delete;
  ProgramProfile& operator=(const ProgramProfile&) = delete;
  ~ProgramProfile() {
    try {
      report();
    } catch (const std::exception&) {
      report_unseen_error();
    }
  }

 private:
  ProgramProfile() = default;

  void report() const {
    std::vector<const ProfileLog*> logs;
    for (const auto& [device, log] : logs_) {
      logs.push_back(&log);
      if (wants_table_) (void)std::fputs(log.table().c_str(), stderr);
    }
    if (trace_path_.empty()) return;
    OutputFile file(trace_path_, false);
    file.write(ProfileLog::trace(logs));
    file.commit();
  }

  bool wants_table_ = environment_switch("FERRULE_PROFILE");
  std::string trace_path_{environment_value("FERRULE_TRACE")};
  std::mutex mutex_;
  std::map<std::string, ProfileLog> logs_;
  int contexts_ = 0;
};

}  // namespace

Profiler::Profiler(Queue& queue)
    : queue_(queue.shared_from_this()),
      origin_time_(seconds_now()),
      origin_(queue.mark()),
      log_(queue.backend()) {}

void Profiler::begin(std::string_view name, const WorkCounts& work) {
  const std::scoped_lock lock(mutex_);
  if (closed_.size() >= intervals_before_collecting) collect(false);
  const int node = log_.child(open_.empty() ? ProfileLog::root : open_.back().node, name);
  log_.count(node, work);
  open_.push_back({node, queue_->mark(), nullptr});
}

void Profiler::end() noexcept {
  const std::scoped_lock lock(mutex_);
  Interval interval = std::move(open_.back());
  open_.pop_back();
  try {
    interval.end = queue_->mark();
    closed_.push_back(std::move(interval));
  } catch (const std::exception&) {
    report_unseen_error();
  }
}

void Profiler::add_download(double seconds, Index bytes) {
  const std::scoped_lock lock(mutex_);
  const int node = log_.child(open_.empty() ? ProfileLog::root : open_.back().node, "copy to host");
  log_.count(node, {.copies = 1, .copied_bytes = bytes});
  log_.add_time(node, seconds_now() - origin_time_ - seconds, seconds);
}

void Profiler::collect(bool wait) {
  for (; !closed_.empty() && (wait || closed_.front().end->ready()); closed_.pop_front()) {
    const Interval& interval = closed_.front();
    interval.end->wait();
    log_.add_time(interval.node, interval.start->seconds_since(*origin_),
                  interval.end->seconds_since(*interval.start));
  }
}

ProfileLog Profiler::log() {
  const std::scoped_lock lock(mutex_);
  collect(true);
  return log_;
}

void Profiler::stop() noexcept {
  if (queue_->profiler().get() != this) return;
  queue_->set_profiler(std::move(enclosing));
  try {
    if (!ProgramProfile::get().is_wanted() || queue_->has_shut_down()) return;
    ProgramProfile::get().add(queue_->backend(), log(), origin_time_);
  } catch (const std::exception&) {
    report_unseen_error();
  }
}

void profile_if_asked(Queue& queue) {
  if (ProgramProfile::get().is_wanted()) queue.set_profiler(std::make_shared<Profiler>(queue));
}

}  // namespace detail

Profile::Profile(Context& ctx) {
  detail::require_not_recording("start a profile");
  detail::Queue& queue = *detail::state_of(ctx).queue;
  profiler_ = std::make_shared<detail::Profiler>(queue);
  profiler_->enclosing = queue.profiler();
  queue.set_profiler(profiler_);
}

Profile::~Profile() { profiler_->stop(); }

std::vector<ProfileEntry> Profile::entries() const { return profiler_->log().entries(); }
std::string Profile::table() const { return profiler_->log().table(); }

std::string Profile::trace() const {
  const detail::ProfileLog log = profiler_->log();
  return detail::ProfileLog::trace({&log});
}

ProfileScope::ProfileScope(Context& ctx, const char* name, Index flops, Index bytes)
    : backend_(&detail::state_of(ctx).queue->backend()),
      profiler_(detail::is_recording(ctx) ? nullptr : detail::state_of(ctx).queue->profiler()) {
  if (profiler_) profiler_->begin(name, {.flops = flops, .bytes = bytes});
  backend_->push_range(name);
}

ProfileScope::~ProfileScope() {
  backend_->pop_range();
  if (profiler_) profiler_->end();
}

}  // namespace ferrule
