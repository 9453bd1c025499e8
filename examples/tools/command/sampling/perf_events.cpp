#include "perf_events.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <system_error>

#include "stack_walker.hpp"

namespace tickline::command {
namespace {

constexpr size_t kib = 1024;
constexpr uint64_t reads_lost_count = 1U << 4U;  // PERF_FORMAT_LOST, since Linux 6.0.

size_t page_size() { return static_cast<size_t>(getpagesize()); }

perf_event_attr attributes_for(const activity_method& method, size_t ring_bytes) {
  const bool samples = method.sample_period_ns != 0;
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = samples ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_DUMMY;
  event.sample_period = method.sample_period_ns;
  event.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  event.read_format = reads_lost_count;
  event.disabled = event.inherit = event.enable_on_exec = 1;
  event.exclude_kernel = event.exclude_hv = 1;
  event.sample_id_all = event.task = event.comm = event.comm_exec = 1;
  event.mmap = event.mmap2 = samples;
  event.context_switch = method.states != activity_method::source::none;
  event.use_clockid = 1;
  event.clockid = CLOCK_MONOTONIC;
  event.watermark = 1;
  event.wakeup_watermark = static_cast<uint32_t>(ring_bytes / 4);
  if (method.has_stacks) {
    event.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    event.sample_regs_user = stack_walker::perf_register_mask;
    // A sample takes this much however shallow its stack, so a small buffer gets shorter ones.
    event.sample_stack_user = static_cast<uint32_t>(std::clamp(ring_bytes / 32, 8 * kib, 60 * kib));
  }
  return event;
}

}  // namespace

sampled_context perf_record::context() const {
  constexpr size_t abi_offset = 24;
  constexpr size_t stack_size_offset = abi_offset + 8 + 8 * size_t{stack_walker::register_count};
  sampled_context found{at<uint64_t>(0), nullptr, {}};
  if (at<uint64_t>(abi_offset) != PERF_SAMPLE_REGS_ABI_64 || body.size() < stack_size_offset + 8) return found;
  const auto size = at<uint64_t>(stack_size_offset);
  found.registers = body.data() + abi_offset + 8;
  found.stack = body.substr(stack_size_offset + 8, std::min(size, at<uint64_t>(stack_size_offset + 8 + size)));
  return found;
}

code_mapping perf_record::mapping() const {
  return {at<uint64_t>(8), at<uint64_t>(8) + at<uint64_t>(16), at<uint64_t>(24), at<uint64_t>(40), text_at(64)};
}

class perf_events::ring {
 public:
  ring(owned_descriptor opened, uint32_t processor, size_t bytes, size_t stack_bytes)
      : event(std::move(opened)),
        processor_(processor),
        bytes_(bytes),
        largest_record_(std::min(bytes / 2, stack_bytes + 4 * kib + 512)),
        memory_(mmap(nullptr, page_size() + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0)) {
    if (memory_ == MAP_FAILED) throw std::system_error(ENOBUFS, std::generic_category());
  }
  ~ring() { munmap(memory_, page_size() + bytes_); }
  ring(const ring&) = delete;
  ring& operator=(const ring&) = delete;

  /// Makes `current` the next record, or the gap before it. Returns false if there is neither.
  bool load() {
    if (position_ == head_) head_ = __atomic_load_n(&control().data_head, __ATOMIC_ACQUIRE);
    if (position_ != head_) parse();
    const bool follows_loss = position_ != head_ && current.type == PERF_RECORD_LOST;
    if (has_told_gap_ || (!follows_loss && position_ != full_position_)) return position_ != head_;
    current = {perf_record::gap, 0, processor_, 0, 0, last_ns_, follows_loss ? current.ns : freed_ns_, {}};
    return true;
  }

  void advance() {
    has_told_gap_ = current.type == perf_record::gap;
    if (has_told_gap_) return;
    if (current.type == PERF_RECORD_LOST) lost_records_ += current.at<uint64_t>(8);
    last_ns_ = current.ns;
    position_ += sizeof(perf_event_header) + current.body.size();
  }

  /// The kernel tells of a loss only with the next record that it can write, which may be long after. So a buffer that
  /// is full is taken for a loss.
  void free_what_was_read() {
    const uint64_t head = __atomic_load_n(&control().data_head, __ATOMIC_ACQUIRE);
    const bool was_full = head - control().data_tail > bytes_ - largest_record_;
    __atomic_store_n(&control().data_tail, position_, __ATOMIC_RELEASE);
    if (!was_full) return;
    full_position_ = head;
    freed_ns_ = clock_ns();
  }

  uint64_t lost_records() {
    std::array<uint64_t, 2> value_and_lost{};
    // The count takes in losses that no record has told of yet.
    if (full_position_ == UINT64_MAX || ::read(event.get(), &value_and_lost, sizeof value_and_lost) < 0)
      return lost_records_;
    return std::max(lost_records_, value_and_lost[1]);
  }

  owned_descriptor event;
  perf_record current;

 private:
  [[nodiscard]] perf_event_mmap_page& control() const { return *static_cast<perf_event_mmap_page*>(memory_); }

  void parse() {
    const char* const data = static_cast<const char*>(memory_) + page_size();
    const size_t offset = position_ % bytes_;
    perf_event_header header{};
    std::memcpy(&header, data + offset, sizeof header);
    std::string_view whole(data + offset, std::min<size_t>(header.size, bytes_ - offset));
    if (whole.size() < header.size) whole = unwrapped_.assign(whole).append(data, header.size - whole.size());
    current = {header.type, header.misc, processor_, 0, 0, 0, 0, whole.substr(sizeof header)};
    // A sample has its ids and its time after its address, and any other record at its end.
    const size_t ids = header.type == PERF_RECORD_SAMPLE ? 8 : current.body.size() - 16;
    current.process_id = current.at<uint32_t>(ids);
    current.thread_id = current.at<uint32_t>(ids + 4);
    current.ns = current.at<uint64_t>(ids + 8);
  }

  uint32_t processor_;
  size_t bytes_;
  size_t largest_record_;
  void* memory_;
  uint64_t position_ = 0;
  uint64_t head_ = 0;
  uint64_t last_ns_ = 0;
  uint64_t full_position_ = UINT64_MAX;
  uint64_t freed_ns_ = 0;
  uint64_t lost_records_ = 0;
  bool has_told_gap_ = false;
  std::string unwrapped_;  // A record that wraps around the buffer's end.
};

perf_events::perf_events(const activity_method& method) {
  // The buffers count as the user's locked memory, of which the program may need some, such as for io_uring.
  const size_t budget = (method.has_stacks ? 32 * kib : 4 * kib) * kib;
  const size_t least_bytes = std::max(page_size(), (method.has_stacks ? 64 : 16) * kib);
  size_t bytes = method.has_stacks ? 4096 * kib : 1024 * kib;
  while (bytes > 8 * least_bytes && bytes * static_cast<size_t>(get_nprocs()) > budget) bytes /= 2;
  for (;; bytes /= 2) {
    try {
      open_rings(method, bytes);
      return;
    } catch (const std::system_error& error) {
      if (error.code().value() != ENOBUFS || bytes == least_bytes) throw;
    }
  }
}

perf_events::~perf_events() = default;

void perf_events::open_rings(const activity_method& method, size_t bytes) {
  rings_.clear();
  perf_event_attr attributes = attributes_for(method, bytes);
  const auto open_on = [&](int processor) {
    return static_cast<int>(syscall(SYS_perf_event_open, &attributes, 0, processor, -1, PERF_FLAG_FD_CLOEXEC));
  };
  for (int processor = 0, count = get_nprocs_conf(); processor < count; ++processor) {
    int event = open_on(processor);
    if (event < 0 && errno == EINVAL && std::exchange(attributes.read_format, 0) != 0) event = open_on(processor);
    if (event < 0 && errno == ENODEV && !rings_.empty()) continue;  // It is offline.
    if (event < 0) throw std::system_error(errno, std::generic_category());
    rings_.push_back(std::make_unique<ring>(owned_descriptor(event), static_cast<uint32_t>(processor), bytes,
                                            attributes.sample_stack_user));
  }
}

void perf_events::wait(int other, int at_most_ms) const {
  std::vector<pollfd> awaited{{other, POLLIN, 0}};
  for (const auto& each : rings_) awaited.push_back({each->event.get(), POLLIN, 0});
  poll(awaited.data(), awaited.size(), at_most_ms);
}

// What one thread does on two processors can't get out of order: the earlier record was complete before the later one
// took its time.
void perf_events::read(uint64_t until_ns, const std::function<void(const perf_record&)>& take) {
  const auto is_later = [](const ring* left, const ring* right) { return left->current.ns > right->current.ns; };
  std::vector<ring*> heap;
  for (const auto& each : rings_) {
    if (each->load() && each->current.ns < until_ns) heap.push_back(each.get());
  }
  std::make_heap(heap.begin(), heap.end(), is_later);
  while (!heap.empty()) {
    std::pop_heap(heap.begin(), heap.end(), is_later);
    ring& earliest = *heap.back();
    take(earliest.current);
    earliest.advance();
    if (earliest.load() && earliest.current.ns < until_ns) {
      std::push_heap(heap.begin(), heap.end(), is_later);
    } else {
      earliest.free_what_was_read();
      heap.pop_back();
    }
  }
}

void perf_events::stop() const {
  for (const auto& each : rings_) ioctl(each->event.get(), PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t perf_events::take_lost_records() {
  uint64_t count = 0;
  for (const auto& each : rings_) count += each->lost_records();
  return count - std::exchange(told_lost_records_, count);
}

}  // namespace tickline::command
