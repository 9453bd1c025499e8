#include "spool.hpp"

#include <algorithm>
#include <filesystem>
#include <tickline/output/protobuf.hpp>
#include <utility>

namespace tickline::command {
namespace {

constexpr size_t packed_limit = saved_event::argument_limit + 160;
constexpr size_t window_bytes = size_t{64} * 1024;

// Beside the kind. The commonest come first, to fit in one byte.
enum : uint32_t {
  has_arguments = 1U << 4U,
  has_times = 1U << 5U,
  has_invocation = 1U << 6U,
  has_shifts = 1U << 7U,
  has_value = 1U << 8U,
  has_rank = 1U << 9U,
  is_unfinished = 1U << 10U,
  has_new_page = 1U << 11U
};

constexpr uint32_t flag_if(bool condition, uint32_t flag) noexcept { return condition ? flag : 0; }

/// All but `first`.
char* pack(char* target, const saved_event& packed) noexcept {
  const uint32_t flags = static_cast<uint32_t>(packed.kind) | flag_if(packed.arguments.size != 0, has_arguments) |
                         flag_if(packed.begin_ns != packed.first || packed.end_ns != packed.last, has_times) |
                         flag_if(packed.invocation != 0, has_invocation) |
                         flag_if((packed.begin_shift_ns | packed.end_shift_ns) != 0, has_shifts) |
                         flag_if(packed.value.type != value_type::padding, has_value) |
                         flag_if(packed.rank != 0, has_rank) | flag_if(packed.unfinished, is_unfinished) |
                         flag_if(packed.new_page, has_new_page);
  target = write_varint(write_varint(write_varint(target, flags), packed.last - packed.first), packed.site_id);
  if ((flags & has_times) != 0)
    target = write_varint(write_varint(target, packed.begin_ns), packed.end_ns - packed.begin_ns);
  if ((flags & has_invocation) != 0) target = write_varint(target, packed.invocation);
  if ((flags & has_shifts) != 0)
    target = write_varint(write_varint(target, packed.begin_shift_ns), packed.end_shift_ns);
  if ((flags & has_value) != 0)
    target = write_varint(write_varint(target, static_cast<uint64_t>(packed.value.type)), packed.value.bits);
  if ((flags & has_rank) != 0) target = write_varint(target, packed.rank);
  if ((flags & has_arguments) == 0) return target;
  return std::copy(packed.arguments.begin(), packed.arguments.end(), write_varint(target, packed.arguments.size));
}

TICKLINE_DETAIL_INLINE uint64_t take_varint(const char*& at) noexcept {
  uint64_t value = 0;
  for (uint32_t shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(*at++);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
}

/// `found` holds the event before it.
const char* unpack(const char* at, saved_event& found) noexcept {
  found.first += take_varint(at);
  const uint64_t flags = take_varint(at);
  const auto take_if = [&](uint32_t flag) { return (flags & flag) != 0 ? take_varint(at) : 0; };
  found.last = found.first + take_varint(at);
  found.site_id = low_half(take_varint(at));
  found.kind = kind_of(low_half(flags));
  found.begin_ns = (flags & has_times) != 0 ? take_varint(at) : found.first;
  found.end_ns = (flags & has_times) != 0 ? found.begin_ns + take_varint(at) : found.last;
  found.invocation = take_if(has_invocation);
  found.begin_shift_ns = take_if(has_shifts);
  found.end_shift_ns = take_if(has_shifts);
  found.value.type = static_cast<value_type>(take_if(has_value));
  found.value.bits = take_if(has_value);
  found.rank = low_half(take_if(has_rank));
  found.unfinished = (flags & is_unfinished) != 0;
  found.new_page = (flags & has_new_page) != 0;
  const auto size = static_cast<size_t>(take_if(has_arguments));
  found.arguments = {at, size};
  return at + size;
}

template <class Left, class Right>
bool comes_before(const Left& left, const Right& right) noexcept {
  if (left.first != right.first) return left.first < right.first;
  return left.last != right.last ? left.last > right.last : left.rank < right.rank;
}

[[noreturn]] void fail_temporary(int error) {
  throw temporary_failure(error, std::generic_category(), "cannot use a temporary file (TMPDIR says where they go)");
}

}  // namespace

temporary_file::temporary_file() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "tickline-XXXXXX";
  if (error) fail_temporary(error.value());
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail_temporary(errno);
  unlink(path.c_str());
}

temporary_file::~temporary_file() { close(descriptor_); }

void temporary_file::write(uint64_t offset, text bytes) const {
  while (bytes.size != 0) {
    const ssize_t count = pwrite(descriptor_, bytes.data, bytes.size, static_cast<off_t>(offset));
    if (count < 0) fail_temporary(errno);
    offset += static_cast<size_t>(count);
    bytes = bytes.after(static_cast<size_t>(count));
  }
}

void temporary_file::read(uint64_t offset, char* target, size_t size) const {
  const ssize_t count = pread(descriptor_, target, size, static_cast<off_t>(offset));
  if (count != static_cast<ssize_t>(size)) fail_temporary(count < 0 ? errno : EIO);
}

spool::extent spool::store(text bytes) {
  if (!file_) file_ = std::make_unique<temporary_file>();
  file_->write(file_bytes_, bytes);
  return {std::exchange(file_bytes_, file_bytes_ + bytes.size), bytes.size};
}

void spool::spill() {
  for (event_queue* holder : holders_) {
    if (holder != nullptr) holder->spill();
  }
  holders_.clear();
}

void event_queue::add(const saved_event& added) {
  if (held_bytes_ == 0) {
    holder_index_ = spool_.holders_.size();
    spool_.holders_.push_back(this);
  }
  char bytes[packed_limit];
  size_t size = 0;
  if (comes_before(added, newest_)) {
    size = static_cast<size_t>(pack(bytes, added) - bytes);
    late_places_.push_back({added.first, added.last, added.rank, low_half(late_.size()), low_half(size)});
    late_.append(bytes, size);
    size += sizeof(place);
  } else {
    size = static_cast<size_t>(pack(write_varint(bytes, added.first - newest_.first), added) - bytes);
    in_order_.append(bytes, size);
    newest_ = {added.first, added.last, added.rank};
  }
  held_bytes_ += size;
  spool_.held_bytes_ += size;
  if (spool_.held_bytes_ > spool_.budget_bytes_) spool_.spill();
}

std::string event_queue::sort_late() {
  std::vector<place> places = std::exchange(late_places_, {});
  std::stable_sort(places.begin(), places.end(),
                   [](const place& left, const place& right) { return comes_before(left, right); });
  std::string sorted;
  uint64_t previous = 0;
  for (const place& next : places) {
    char step[10];
    sorted.append(step, write_varint(step, next.first - std::exchange(previous, next.first)));
    sorted.append(late_, next.offset, next.size);
  }
  std::string().swap(late_);
  return sorted;
}

void event_queue::spill() {
  if (!in_order_.empty()) stored_in_order_.push_back(spool_.store(in_order_));
  std::string().swap(in_order_);
  if (!late_.empty()) stored_late_.push_back(spool_.store(sort_late()));
  release();
}

void event_queue::release() noexcept {
  if (held_bytes_ != 0) spool_.holders_[holder_index_] = nullptr;
  spool_.held_bytes_ -= std::exchange(held_bytes_, 0);
}

/// Events in order: those in the file, and then those in memory.
struct event_cursor::run {
  /// Fails at the end.
  bool advance(const temporary_file* file) {
    if (window.size() - at < packed_limit && (next_extent != stored.size() || !held.empty())) refill(file);
    if (at == window.size()) return false;
    at = static_cast<size_t>(unpack(window.data() + at, event) - window.data());
    return true;
  }

  void refill(const temporary_file* file) {
    window.erase(0, std::exchange(at, 0));
    while (window.size() < window_bytes && next_extent != stored.size()) {
      spool::extent& rest = stored[next_extent];
      const auto size = static_cast<size_t>(smaller<uint64_t>(rest.size, window_bytes));
      window.resize(window.size() + size);
      file->read(rest.offset, window.data() + window.size() - size, size);
      rest = {rest.offset + size, rest.size - size};
      next_extent += rest.size == 0 ? 1 : 0;
    }
    if (next_extent != stored.size()) return;
    window = std::move(held.insert(0, window));
    std::string().swap(held);
  }

  static bool comes_after(const std::unique_ptr<run>& left, const std::unique_ptr<run>& right) noexcept {
    return comes_before(right->event, left->event) ||
           (!comes_before(left->event, right->event) && left->age < right->age);
  }

  std::vector<spool::extent> stored;
  std::string held;
  size_t age = 0;
  size_t next_extent = 0;
  std::string window;
  size_t at = 0;
  saved_event event;
};

event_cursor::event_cursor(event_queue& source) : spool_(source.spool_) {
  source.release();
  source.newest_ = {};
  add_run(std::exchange(source.stored_in_order_, {}), std::exchange(source.in_order_, {}));
  for (const spool::extent& late : std::exchange(source.stored_late_, {})) add_run({late}, {});
  add_run({}, source.sort_late());
  std::make_heap(runs_.begin(), runs_.end(), &run::comes_after);
  current_ = runs_.empty() ? nullptr : &runs_[0]->event;
}

event_cursor::~event_cursor() = default;

void event_cursor::add_run(std::vector<spool::extent> stored, std::string held) {
  auto added = std::make_unique<run>();
  added->stored = std::move(stored);
  added->held = std::move(held);
  added->age = SIZE_MAX - runs_.size();
  if (added->advance(spool_.file_.get())) runs_.push_back(std::move(added));
}

void event_cursor::advance() {
  if (runs_.size() > 1) std::pop_heap(runs_.begin(), runs_.end(), &run::comes_after);
  if (!runs_.back()->advance(spool_.file_.get())) runs_.pop_back();
  if (runs_.size() > 1) std::push_heap(runs_.begin(), runs_.end(), &run::comes_after);
  current_ = runs_.empty() ? nullptr : &runs_[0]->event;
}

}  // namespace tickline::command
