#include <algorithm>
#include <nlohmann/json.hpp>

#include "runtime/format_text.hpp"
#include "runtime/profiler.hpp"

namespace ferrule::detail {
namespace {

constexpr std::size_t max_trace_events = 1'000'000;

void add_work(ProfileEntry& totals, const WorkCounts& work) {
  totals.flops += work.flops;
  totals.bytes += work.bytes;
  totals.copies += work.copies;
  totals.copied_bytes += work.copied_bytes;
}

std::string cell(double value, int decimals) {
  return value > 0 ? format_text("{:.{}f}", value, decimals) : "-";
}

std::string printable(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return name;
}

}  // namespace

int ProfileLog::child(int parent, std::string_view name) {
  const auto found = nodes_[parent].children.find(name);
  if (found != nodes_[parent].children.end()) return found->second;
  const int node = static_cast<int>(nodes_.size());
  const int depth = parent == root ? 0 : nodes_[parent].totals.depth + 1;
  nodes_.push_back({{.name = std::string(name), .depth = depth}, parent, {}});
  nodes_[parent].children.emplace(name, node);
  return node;
}

void ProfileLog::count(int node, const WorkCounts& work) {
  ++nodes_[node].totals.calls;
  for (; node != root; node = parent(node)) add_work(nodes_[node].totals, work);
}

void ProfileLog::add_time(int node, double start, double seconds) {
  nodes_[node].totals.seconds += seconds;
  add_event({node, 0, start, seconds});
}

void ProfileLog::add_event(const TraceEvent& event) {
  if (events_.size() < max_trace_events) events_.push_back(event);
}

void ProfileLog::merge(const ProfileLog& other, int track, double time_shift) {
  std::vector<int> own(other.nodes_.size(), root);
  for (std::size_t node = 1; node < own.size(); ++node) {
    const ProfileEntry& theirs = other.nodes_[node].totals;
    own[node] = child(own[other.nodes_[node].parent], theirs.name);
    ProfileEntry& totals = nodes_[own[node]].totals;
    totals.calls += theirs.calls;
    totals.seconds += theirs.seconds;
    add_work(totals, {theirs.flops, theirs.bytes, theirs.copies, theirs.copied_bytes});
  }
  for (const TraceEvent& event : other.events_) {
    add_event({own[event.node], track, event.start + time_shift, event.seconds});
  }
}

std::vector<ProfileEntry> ProfileLog::entries() const {
  const double peak = device_->peak_bytes_per_second();
  std::vector<ProfileEntry> entries;
  for (std::vector<int> due{root}; !due.empty();) {
    const int node = due.back();
    due.pop_back();
    // Children follow in the order of their first calls.
    const std::ptrdiff_t older = std::ssize(due);
    for (const auto& [name, child] : nodes_[node].children) due.push_back(child);
    std::sort(due.begin() + older, due.end(), std::greater<>());
    if (node == root) continue;
    ProfileEntry& entry = entries.emplace_back(nodes_[node].totals);
    if (peak > 0 && entry.seconds > 0) {
      entry.bandwidth_share = static_cast<double>(entry.bytes) / entry.seconds / peak;
    }
  }
  return entries;
}

std::string ProfileLog::table() const {
  const std::vector<ProfileEntry> rows = entries();
  const std::string title = "profile of " + device_->name();
  std::size_t width = title.size();
  for (const ProfileEntry& row : rows) {
    width = std::max(width, row.name.size() + 2 * static_cast<std::size_t>(row.depth));
  }
  const auto line = [width](const std::string& name, const auto&... cells) {
    return format_text("{:<{}} {:>8} {:>11} {:>9} {:>9} {:>7} {:>7} {:>10}\n", name, width,
                       cells...);
  };
  std::string text =
      line(title, "calls", "time (ms)", "GFLOP/s", "GB/s", "% peak", "copies", "copied MB");
  for (const ProfileEntry& row : rows) {
    const double per_second = row.seconds > 0 ? 1e-9 / row.seconds : 0;
    text += line(std::string(2 * static_cast<std::size_t>(row.depth), ' ') + printable(row.name),
                 row.calls, cell(1e3 * row.seconds, 3),
                 cell(static_cast<double>(row.flops) * per_second, 1),
                 cell(static_cast<double>(row.bytes) * per_second, 1),
                 cell(100 * row.bandwidth_share, 0), cell(static_cast<double>(row.copies), 0),
                 cell(1e-6 * static_cast<double>(row.copied_bytes), 2));
  }
  return text;
}

std::string ProfileLog::trace(const std::vector<const ProfileLog*>& logs) {
  using nlohmann::json;
  std::string text = R"({"traceEvents":[)";
  // One event at a time, since a tree of a million would take far more memory than its text.
  const auto append = [&](const json& event) {
    if (text.back() != '[') text += ",\n";
    text += event.dump(-1, ' ', false, json::error_handler_t::replace);
  };
  for (std::size_t process = 0; process < logs.size(); ++process) {
    const ProfileLog& log = *logs[process];
    append({{"name", "process_name"},
            {"ph", "M"},
            {"pid", process},
            {"args", {{"name", log.device_->name()}}}});
    for (const TraceEvent& event : log.events_) {
      append({{"name", log.nodes_[event.node].totals.name},
              {"ph", "X"},
              {"pid", process},
              {"tid", event.track},
              {"ts", 1e6 * event.start},
              {"dur", 1e6 * event.seconds}});
    }
  }
  return text + "]}\n";
}

}  // namespace ferrule::detail
