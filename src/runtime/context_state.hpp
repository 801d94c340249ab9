#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "runtime/library_copy.hpp"
#include "runtime/queue.hpp"

namespace ferrule::detail {

// An array that an operation uses. Several intents on one array merge into one request.
struct Request {
  Storage* storage;
  Intent intent;
  void* address;
  int position;  // of its first mention
};

// An array that a graph uses, which the graph keeps alive.
struct RecordedRequest {
  std::shared_ptr<Storage> storage;
  Intent intent;
  unsigned generation;
};

struct ContextState {
  explicit ContextState(std::shared_ptr<Queue> stream) : queue(std::move(stream)) {}
  ContextState(const ContextState&) = delete;
  ContextState& operator=(const ContextState&) = delete;
  ~ContextState();

  LibraryCopy maker;
  std::shared_ptr<Queue> queue;
  std::shared_ptr<Storage> scratch;
  std::map<std::string, std::shared_ptr<void>, std::less<>> attachments;  // vendors' handles
  Storage* gate = nullptr;
  Ticket result_ticket = 0;
  SubtreeValues parts[max_parts];
  Bytes joined_result;  // empty unless the latest reduction to the host was over several ranks
  std::vector<RecordedRequest>* recorded = nullptr;         // set while a graph records
  std::set<std::shared_ptr<ProcessGroup>> recorded_groups;  // of its collective launches

  // The launch in progress. The vectors stay, so that a launch allocates nothing.
  bool launching = false;
  std::vector<Request> requests;
  std::vector<Region> written;
};

// The context that this thread is recording on, or null.
ContextState*& recording_context();

// Throws "cannot `action` while recording" if this thread is.
void require_not_recording(const char* action);

}  // namespace ferrule::detail
