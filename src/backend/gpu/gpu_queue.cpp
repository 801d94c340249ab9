#include "backend/gpu/gpu_queue.hpp"

#include <bit>
#include <chrono>
#include <cstring>
#include <utility>

#include "backend/gpu/failure_kernels.hpp"
#include "runtime/buffer.hpp"
#include "runtime/grid_mailbox.hpp"

namespace ferrule::detail {
namespace {

// Never zero, which is what an empty word of the mailbox holds.
unsigned result_tag(Ticket ticket) { return static_cast<unsigned>(ticket) | 1U << 31; }

class GpuMarker final : public Marker {
 public:
  GpuMarker(Backend& device, gpu::Stream stream)
      : device_(device), event_(record_event(device, stream, gpu::event_with_timing)) {}

  gpu::Event event() const { return event_.get(); }

  bool ready() override {
    const DeviceScope scope(device_);
    const gpu::Status status = gpu::event_query(event());
    if (status != gpu::error_not_ready) check_status(status, "querying an event", Place::here());
    return status == gpu::success;
  }
  void wait() override {
    const DeviceScope scope(device_);
    FERRULE_CHECK(gpu::event_synchronize(event()));
  }
  double seconds_since(Marker& start) override {
    const DeviceScope scope(device_);
    float milliseconds = 0;
    FERRULE_CHECK(gpu::event_elapsed_milliseconds(&milliseconds,
                                                  static_cast<GpuMarker&>(start).event(), event()));
    return milliseconds * 1e-3;
  }

 private:
  Backend& device_;
  Owned<gpu::Event> event_;
};

}  // namespace

struct GpuQueue::GpuRecording final : Recording {
  std::shared_ptr<Queue> queue;  // first, since releasing the scratch uses it
  std::vector<std::shared_ptr<void>> scratch;
  Owned<gpu::GraphExec> graph;
};

GpuQueue::GpuQueue(GpuBackend& device, std::optional<gpu::Stream> adopted)
    : Queue(device),
      device_(device),
      most_cooperative_teams_(has_cooperative_launches(device.ordinal()) ? device.multiprocessors()
                                                                         : 0),
      own_stream_(make_stream(device_)),
      stream_(adopted.value_or(own_stream_.get())),
      mailbox_(device.lend_mailbox()),
      record_(allocate_scratch(sizeof(FailureRecord))) {
  FERRULE_CHECK(gpu::host_get_device_pointer(&mailbox_on_device_, mailbox_.get()));
  if (most_cooperative_teams_ > 0) {
    grid_mailbox_ = allocate_scratch(sizeof(GridMailbox));
    zero(grid_mailbox_.get(), sizeof(GridMailbox));
  }
  reset_device_state();
}

GpuQueue::~GpuQueue() { wait_for_heirs(); }

void* GpuQueue::allocate(std::size_t bytes) {
  const DeviceScope scope(device_);
  void* data = nullptr;
  const auto attempt = [&] {
    if (device_.pool() == nullptr) return gpu::malloc(&data, bytes);
    return gpu::malloc_from_pool_async(&data, bytes, device_.pool(), main_stream());
  };
  gpu::Status status = attempt();
  if (status == gpu::error_out_of_memory) {
    // Memory whose release is still queued may make room.
    FERRULE_CHECK(gpu::stream_synchronize(main_stream()));
    if (device_.pool() != nullptr) FERRULE_CHECK(gpu::pool_trim_to(device_.pool(), std::size_t{0}));
    status = attempt();
    (void)gpu::get_last_error();
    if (status == gpu::error_out_of_memory) throw_out_of_memory(device_, bytes);
  }
  check_status(status, "allocating device memory", Place::here());
  return data;
}

void GpuQueue::release(void* data, std::size_t /*bytes*/) noexcept {
  const DeviceScope scope(device_);
  if (device_.pool() != nullptr) {
    report_unless_poisoned(gpu::free_async(data, main_stream()), "returning memory to the pool");
  } else {
    report_unless_poisoned(gpu::stream_synchronize(main_stream()), "waiting to free memory");
    report_unless_poisoned(gpu::free(data), "freeing device memory");
  }
}

std::shared_ptr<void> GpuQueue::allocate_scratch(std::size_t bytes) {
  void* data = allocate(bytes);
  ++device_.counters().allocations;
  device_.counters().bytes_in_use += static_cast<Index>(bytes);
  return {data, [this, bytes](void* unused) {
            release(unused, bytes);
            device_.counters().bytes_in_use -= static_cast<Index>(bytes);
          }};
}

std::shared_ptr<void> GpuQueue::allocate_pinned(std::size_t bytes) {
  const DeviceScope scope(device_);
  void* data = nullptr;
  FERRULE_CHECK(gpu::malloc_host(&data, bytes, gpu::host_mapped));
  return {data, [&device = device_](void* unused) {
            const DeviceScope freeing(device);
            report_unless_poisoned(gpu::free_host(unused), "freeing pinned memory");
          }};
}

std::shared_ptr<void> GpuQueue::allocate_shareable(std::size_t bytes) {
  const DeviceScope scope(device_);
  void* data = nullptr;
  FERRULE_CHECK(gpu::malloc(&data, bytes));
  return {data, [&device = device_](void* unused) {
            const DeviceScope freeing(device);
            report_unless_poisoned(gpu::free(unused), "freeing device memory");
          }};
}

void GpuQueue::zero(void* data, std::size_t bytes) {
  const DeviceScope scope(device_);
  FERRULE_CHECK(gpu::memset_async(data, 0, bytes, main_stream()));
}

void GpuQueue::copy(void* to, const void* from, std::size_t bytes, Direction /*direction*/) {
  const DeviceScope scope(device_);
  FERRULE_CHECK(gpu::memcpy_async(to, from, bytes, gpu::any_direction, main_stream()));
}

void GpuQueue::copy_now(void* to, const void* from, std::size_t bytes, Direction direction) {
  copy(to, from, bytes, direction);
  finish(0);
}

bool GpuQueue::inspect_wrapped(const void* data, std::size_t /*bytes*/) {
  const DeviceScope scope(device_);
  const gpu::PointerFacts facts = gpu::pointer_facts(data);
  if (facts.type == gpu::MemoryType::pageable ||
      (facts.type == gpu::MemoryType::device && facts.device != device_.ordinal())) {
    throw UsageError("wrap: " + device_.name() +
                     " cannot use this memory; wrap host memory with no context");
  }
  return facts.type != gpu::MemoryType::device;
}

// The user may now destroy an adopted stream.
void GpuQueue::end_context() noexcept { stream_ = own_stream_.get(); }

LaunchHeader GpuQueue::launch_header(const int* gate, bool record) {
  return {this->record(), gate != nullptr ? gate : &this->record()->always_zero,
          record ? recorded_launch_bit | ++recorded_launches_ : next_ticket()};
}

void GpuQueue::prepare_reduction(const GpuTask& task, const Submission& submission, GpuGrid& grid) {
  const Index blocks = std::max<Index>(divide_up(task.size, grid.items_per_block), 1);
  if (blocks * task.batches > max_blocks) {
    throw UsageError("a reduction on a GPU has at most " +
                     std::to_string(max_blocks / task.batches * grid.items_per_block) + " terms");
  }
  const Index values =
      blocks + divide_up(blocks, blocks_per_group) + 2 * Index{most_values_per_reader};
  grid.blocks_per_batch = static_cast<unsigned>(blocks);
  grid.words_per_batch = values * divide_up(static_cast<Index>(task.value_bytes), 4);

  constexpr std::size_t least_bytes = std::size_t{256} << 10;
  const std::size_t bytes = task.batches * grid.words_per_batch * sizeof(TaggedWord);
  if (bytes > partials_bytes_) {
    const std::size_t grown = std::max(least_bytes, std::bit_ceil(bytes));
    std::shared_ptr<void> empty = allocate_scratch(grown);
    zero(empty.get(), grown);
    partials_ = std::move(empty);
    partials_bytes_ = grown;
  }
  grid.partials = static_cast<TaggedWord*>(partials_.get());
  grid.result = submission.to_host ? mailbox_on_device_->result : nullptr;
  grid.result_tag = result_tag(next_ticket());
  if (recording_ && (recording_->scratch.empty() || recording_->scratch.back() != partials_)) {
    recording_->scratch.push_back(partials_);
  }
}

KernelFacts& GpuQueue::facts_of(const void* kernel) {
  const auto known = kernels_.find(kernel);
  if (known != kernels_.end()) return known->second;
  return kernels_.emplace(kernel, inspect_kernel(kernel, device_.multiprocessors())).first->second;
}

void GpuQueue::run(const GpuTask& task, const Submission& submission) {
  const DeviceScope scope(device_);
  KernelFacts& facts = facts_of(task.kernel);
  const BlockShape shape = choose_block(task, submission.info, facts);
  GpuGrid grid{};
  grid.header = launch_header(submission.gate, submission.record);
  grid.items_per_block = shape.items;
  grid.batches = task.batches;
  const auto launch = [&](Index blocks) {
    void* arguments[] = {&grid, task.work};
    grid.is_small = blocks <= facts.multiprocessors;
    check_status(
        launch_blocks(task.kernel, facts, blocks, shape, arguments, stream(submission.record)),
        "the launch of a kernel", submission.info.place);
  };

  if (submission.subtrees != nullptr) {
    void* values =
        submission.subtrees->cut(std::countr_zero(static_cast<unsigned>(grid.items_per_block)));
    FERRULE_CHECK(gpu::host_get_device_pointer(&grid.subtrees, values));
    grid.cover = submission.subtrees->cover();
    grid.blocks_per_batch = 1;
    return launch(grid.cover.count());
  }
  if (task.value_bytes > 0) {
    prepare_reduction(task, submission, grid);
  } else if (task.size == 0) {
    return;
  }
  const Index end = submission.info.first + task.size;
  grid.end = submission.info.first;
  do {
    grid.begin = grid.end;
    grid.end = std::min(end, grid.begin + max_blocks * grid.items_per_block);
    launch(task.batches *
           std::max<Index>(divide_up(grid.end - grid.begin, grid.items_per_block), 1));
  } while (grid.end < end);
}

// Watching the mailbox takes half the time of a copy and a wait for the stream.
bool GpuQueue::read_result(Ticket ticket, void* value, std::size_t bytes) {
  using Clock = std::chrono::steady_clock;
  constexpr auto query_interval = std::chrono::microseconds(500);
  constexpr unsigned spins_per_clock_reading = 1024;
  volatile unsigned long long* words = mailbox_->result;
  Clock::time_point next_query{};
  bool stream_is_idle = false;
  for (std::size_t word = 0, spins = 1; 4 * word < bytes; ++spins) {
    const unsigned long long content = words[word];
    if (content >> 32 == result_tag(ticket)) {
      const auto payload = static_cast<std::uint32_t>(content);
      std::memcpy(static_cast<char*>(value) + 4 * word, &payload,
                  std::min<std::size_t>(4, bytes - 4 * word));
      words[word++] = 0;
    } else if (failure_flagged() || stream_is_idle) {
      wait(submitted());
      if (epoch()->failed_by(ticket)) return false;
      if (words[word] >> 32 != result_tag(ticket)) throw Error("a reduction ended with no value");
    } else if (spins % spins_per_clock_reading == 0 && Clock::now() > next_query) {
      // A kernel that crashed writes nothing, so now and then ask the runtime.
      const DeviceScope scope(device_);
      const bool first = next_query == Clock::time_point{};
      stream_is_idle = !first && gpu::stream_query(main_stream()) != gpu::error_not_ready;
      next_query = Clock::now() + query_interval;
    }
  }
  set_finished(ticket - 1);
  return true;
}

void GpuQueue::begin_recording() {
  const DeviceScope scope(device_);
  if (!capture_stream_) capture_stream_ = make_stream(device_);
  auto recording = std::make_shared<GpuRecording>();
  FERRULE_CHECK(gpu::stream_begin_capture(capture_stream_.get(), gpu::capture_relaxed));
  recording_ = std::move(recording);
}

std::shared_ptr<Recording> GpuQueue::end_recording() {
  const DeviceScope scope(device_);
  const std::shared_ptr<GpuRecording> recording = std::move(recording_);
  recording->queue = shared_from_this();
  gpu::Graph captured = nullptr;
  const gpu::Status status = gpu::stream_end_capture(capture_stream_.get(), &captured);
  if (status == FERRULE_GPU_NAME(ErrorStreamCaptureInvalidated)) {
    (void)gpu::get_last_error();
    return nullptr;
  }
  check_status(status, "ending the capture of a graph", Place::here());
  const Owned<gpu::Graph> owner(captured, {&device_});
  gpu::GraphExec graph = nullptr;
  FERRULE_CHECK(gpu::graph_instantiate(&graph, captured, 0ULL));
  recording->graph = Owned<gpu::GraphExec>(graph, {&device_});
  return recording;
}

void GpuQueue::replay(const std::shared_ptr<Recording>& recording) {
  const DeviceScope scope(device_);
  announce_replay(main_stream(), record(), next_ticket());
  FERRULE_CHECK(
      gpu::graph_launch(static_cast<GpuRecording&>(*recording).graph.get(), main_stream()));
}

std::shared_ptr<Marker> GpuQueue::mark() {
  const DeviceScope scope(device_);
  return std::make_shared<GpuMarker>(device_, main_stream());
}

void GpuQueue::wait_for(const std::shared_ptr<Marker>& marker) {
  const DeviceScope scope(device_);
  FERRULE_CHECK(gpu::stream_wait_event(main_stream(), static_cast<GpuMarker&>(*marker).event()));
}

// The event is recorded only now, so that a context which shares nothing pays for none.
void GpuQueue::order_after(Queue& other, Ticket /*ticket*/) {
  const DeviceScope scope(device_);
  const auto event =
      record_event(device_, static_cast<GpuQueue&>(other).main_stream(), gpu::event_without_timing);
  FERRULE_CHECK(gpu::stream_wait_event(main_stream(), event.get()));
}

bool GpuQueue::has_shut_down() const {
  const DeviceScope scope(device_);
  return gpu::stream_query(main_stream()) == gpu::error_shut_down;
}

Ticket GpuQueue::finish(Ticket /*ticket*/) {
  const DeviceScope scope(device_);
  const Ticket reached = submitted();
  FERRULE_CHECK(gpu::stream_synchronize(main_stream()));
  return reached;
}

void GpuQueue::fetch_failure() {
  if (!failure_flagged()) return;
  const std::scoped_lock lock(failure_mutex_);
  const std::shared_ptr<Epoch> epoch = epoch_from_any_thread();
  if (!failure_flagged() || epoch->failed()) return;
  FailureRecord failure;
  copy_now(&failure, record(), sizeof failure, Direction::to_host);
  epoch->fail(failure.ticket,
              KernelError(failure.message, failure.file, failure.line, failure.index));
}

void GpuQueue::inherit_failure(Queue& other, Ticket ticket,
                               const std::shared_ptr<Epoch>& /*epoch*/) {
  const DeviceScope scope(device_);
  auto& source = static_cast<GpuQueue&>(other);
  std::erase_if(source.heirs_, [this](const std::weak_ptr<Queue>& heir) {
    return heir.expired() || heir.lock().get() == this;
  });
  source.heirs_.push_back(weak_from_this());
  inherit_failure_on_device(main_stream(), record(), next_ticket(), source.record(), ticket);
}

// Orders whatever comes next on this stream after the kernels that read the record.
void GpuQueue::wait_for_heirs() {
  try {
    for (const std::weak_ptr<Queue>& weak : std::exchange(heirs_, {})) {
      if (const auto heir = weak.lock()) order_after(*heir, 0);
    }
  } catch (const DeviceError& error) {
    if (!error.poisoned()) report_unseen_error();
  }
}

void GpuQueue::clear_failure() {
  wait_for_heirs();
  reset_device_state();
}

void GpuQueue::reset_device_state() {
  FailureRecord clean;
  clean.host_flag = &mailbox_on_device_->failed;
  clean.tag = ++partials_tag_ | 1U << 31;
  copy(record(), &clean, sizeof clean, Direction::to_device);
  finish(0);
  *mailbox_ = {};
}

}  // namespace ferrule::detail
