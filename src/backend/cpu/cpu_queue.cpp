#include "backend/cpu/cpu_queue.hpp"

#include <unistd.h>

#include <cstring>
#include <ferrule/backend/cpu/tasks.hpp>

namespace ferrule::detail {

std::shared_ptr<CpuTask> own_task(CpuTask* task) { return std::shared_ptr<CpuTask>(task); }

StoredKernel StoredKernel::from(CpuTask& task, const Submission& submission) {
  return {task.move_to_heap(),
          submission.info,
          submission.gate,
          submission.to_host,
          {submission.written.begin(), submission.written.end()}};
}

double CpuMarker::seconds_since(Marker& start) {
  return std::chrono::duration<double>(time_ - static_cast<CpuMarker&>(start).time_).count();
}

void CpuQueue::run(CpuTask& task, const Submission& submission) {
  if (submission.record) {
    record(task, submission);
  } else {
    start(task, submission);
  }
}

void CpuQueue::record(CpuTask& task, const Submission& submission) {
  recording_->kernels.push_back(StoredKernel::from(task, submission));
}

void CpuQueue::start(CpuTask& task, const Submission& submission) {
  execute(task, submission, next_ticket(), *epoch());
}

void CpuQueue::replay(const std::shared_ptr<Recording>& recording) {
  execute(*recording, next_ticket(), *epoch());
}

void CpuQueue::execute(const CpuTask& task, const Submission& submission, Ticket ticket,
                       Epoch& epoch) {
  if (epoch.failed() || (submission.gate != nullptr && is_known_closed(submission.gate))) return;
  if (const auto failure = run_items(task, submission, scratch_)) {
    epoch.fail(ticket, *failure);
  } else if (submission.to_host) {
    std::memcpy(&result_, scratch_.data(), task.value_bytes());
  }
}

void CpuQueue::execute(const Recording& recording, Ticket ticket, Epoch& epoch) {
  for (const StoredKernel& kernel : static_cast<const CpuRecording&>(recording).kernels) {
    execute(*kernel.task, kernel.submission(), ticket, epoch);
  }
}

bool CpuQueue::read_result(Ticket ticket, void* value, std::size_t bytes) {
  wait(ticket);
  std::memcpy(value, &result_, bytes);
  return !epoch()->failed_by(ticket);
}

std::shared_ptr<Marker> CpuQueue::mark() {
  auto marker = std::make_shared<CpuMarker>();
  marker->stamp();
  return marker;
}

void CpuQueue::inherit_failure(Queue& /*other*/, Ticket ticket,
                               const std::shared_ptr<Epoch>& epoch) {
  if (epoch->failed_by(ticket)) this->epoch()->fail(next_ticket(), epoch->error());
}

Index host_memory_bytes() { return Index{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE); }

}  // namespace ferrule::detail
