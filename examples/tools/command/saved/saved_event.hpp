// A span or a mark of a saved trace, and how it is packed while it waits in a spool.
#pragma once

#include <tickline/output/protobuf.hpp>

#include "spool.hpp"

namespace tickline::command {

/// A saved time is this plus the nanoseconds since its process's origin, which may be negative.
constexpr uint64_t saved_zero_ns = uint64_t{1} << 60U;
constexpr uint64_t saved_time_limit_ns = uint64_t{1} << 62U;
constexpr bool is_saved_time(uint64_t ns) noexcept { return ns < saved_time_limit_ns; }
/// An origin lies below zero if its file began with another process, and the machine then slept.
constexpr bool is_origin(uint64_t ns) noexcept { return is_saved_time(ns + saved_zero_ns / 2); }

/// A span holds the events whose keys lie between its `first` and `last`. The track says whether those are times or
/// steps.
struct saved_event : sort_key {
  enum class piece : uint8_t {
    whole,
    begin_only,  // These two are halves of a span, to be paired in time order.
    end_only,
    page_cost  // Not an event: the span that ends at this time has `new_page`.
  };

  uint64_t begin_ns = 0;  // As the file draws it.
  uint64_t end_ns = 0;
  uint64_t begin_shift_ns = 0;  // From there to what was measured.
  uint64_t end_shift_ns = 0;
  uint64_t invocation = 0;
  number value{};
  text arguments;
  uint32_t site_id = 0;
  record_kind kind = record_kind::span;
  piece part = piece::whole;
  bool unfinished = false;
  bool new_page = false;

  /// A mark, or a span that has no end yet.
  static saved_event at(uint64_t ns, record_kind what) noexcept {
    saved_event made;
    made.place_by_time(ns, ns);
    made.kind = what;
    return made;
  }

  void place_by_time(uint64_t from_ns, uint64_t to_ns) noexcept {
    first = begin_ns = from_ns;
    last = end_ns = to_ns;
  }
  [[nodiscard]] uint64_t duration_ns() const noexcept { return end_ns - begin_ns; }
};

/// Varints, with flags for the members that most events leave at zero.
template <>
struct packing<saved_event> {
  static size_t size_limit(const saved_event& packed) noexcept { return 160 + packed.arguments.size; }

  TICKLINE_DETAIL_INLINE static char* pack(char* target, const saved_event& packed, delta_base& base) noexcept {
    const auto flag_if = [](bool condition, uint32_t flag) { return condition ? flag : 0; };
    const uint32_t rare = static_cast<uint32_t>(packed.kind) | static_cast<uint32_t>(packed.part) << part_shift |
                          flag_if(packed.unfinished, is_unfinished) | flag_if(packed.new_page, has_new_page);
    const uint32_t flags = flag_if(packed.begin_ns != packed.first || packed.end_ns != packed.last, has_times) |
                           flag_if(packed.invocation != 0, has_invocation) |
                           flag_if((packed.begin_shift_ns | packed.end_shift_ns) != 0, has_shifts) |
                           flag_if(packed.value.type != value_type::padding, has_value) |
                           flag_if((rare | packed.rank) != 0, has_kind);
    const auto put = [&](uint64_t value) { target = write_varint(target, value); };
    put(flags);
    put(packed.first - std::exchange(base.first, packed.first));
    put(packed.last - packed.first);
    put(packed.site_id);
    if ((flags & has_times) != 0) {
      put(packed.begin_ns - std::exchange(base.ns, packed.begin_ns));
      put(packed.duration_ns());
    }
    if ((flags & has_invocation) != 0) put(packed.invocation);
    if ((flags & has_shifts) != 0) {
      put(packed.begin_shift_ns + small_shift_ns);
      put(packed.end_shift_ns + small_shift_ns);
    }
    if ((flags & has_value) != 0) {
      put(static_cast<uint64_t>(packed.value.type));
      put(packed.value.bits);
    }
    if ((flags & has_kind) != 0) put(join_halves(packed.rank, rare));
    put(packed.arguments.size);
    if (packed.arguments.size != 0) copy_bytes(target, packed.arguments.data, packed.arguments.size);
    return target + packed.arguments.size;
  }

  TICKLINE_DETAIL_INLINE static const char* unpack(const char* at, saved_event& found, delta_base& base) noexcept {
    const uint64_t flags = take_varint(at);
    found.first = base.first += take_varint(at);
    found.last = found.first + take_varint(at);
    found.site_id = low_half(take_varint(at));
    found.begin_ns = (flags & has_times) != 0 ? base.ns += take_varint(at) : found.first;
    found.end_ns = (flags & has_times) != 0 ? found.begin_ns + take_varint(at) : found.last;
    found.invocation = found.begin_shift_ns = found.end_shift_ns = 0;
    found.value = {};
    uint64_t rare = 0;
    if (flags > has_times) {
      if ((flags & has_invocation) != 0) found.invocation = take_varint(at);
      if ((flags & has_shifts) != 0) found.begin_shift_ns = take_varint(at) - small_shift_ns;
      if ((flags & has_shifts) != 0) found.end_shift_ns = take_varint(at) - small_shift_ns;
      if ((flags & has_value) != 0) found.value.type = static_cast<value_type>(take_varint(at));
      if ((flags & has_value) != 0) found.value.bits = take_varint(at);
      if ((flags & has_kind) != 0) rare = take_varint(at);
    }
    found.rank = high_half(rare);
    found.kind = kind_of(low_half(rare));
    found.part = static_cast<saved_event::piece>(rare >> part_shift & 3U);
    found.unfinished = (rare & is_unfinished) != 0;
    found.new_page = (rare & has_new_page) != 0;
    const auto size = static_cast<size_t>(take_varint(at));
    found.arguments = {at, size};
    return at + size;
  }

 private:
  enum : uint32_t { has_times = 1, has_invocation = 2, has_shifts = 4, has_value = 8, has_kind = 16 };
  enum : uint32_t { part_shift = 4, is_unfinished = 64, has_new_page = 128 };  // Beside the kind.
  static constexpr uint64_t small_shift_ns = 64;  // Most shifts are a few ns either way, and this keeps those short.

  TICKLINE_DETAIL_INLINE static uint64_t take_varint(const char*& at) noexcept {
    uint64_t value = static_cast<uint8_t>(*at++);
    if (value < 0x80) return value;
    value -= 0x80;
    for (uint32_t shift = 7;; shift += 7) {
      const auto byte = static_cast<uint8_t>(*at++);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
  }
};

using event_queue = sorted_queue<saved_event>;

/// Places the events of a track that come in time order, properly nested, by counting a step for each begin, mark and
/// end.
class step_counter {
 public:
  struct open_span {
    saved_event event;
    std::string arguments;
    bool is_paused = false;
  };

  explicit step_counter(event_queue& target) noexcept : target_(&target) {}

  [[nodiscard]] uint64_t step() const noexcept { return step_; }
  [[nodiscard]] size_t depth() const noexcept { return depth_; }
  [[nodiscard]] open_span& at(size_t depth) noexcept { return stack_[depth]; }
  [[nodiscard]] open_span& top() noexcept { return stack_[depth_ - 1]; }

  void add_mark(saved_event mark) {
    mark.first = mark.last = ++step_;
    target_->add(mark);
  }

  /// For a span that is known to hold nothing. It changes the span's key.
  void add_leaf(saved_event& span) {
    span.first = ++step_;
    span.last = ++step_;
    target_->add(span);
  }

  void begin(const saved_event& span) {
    if (depth_++ == stack_.size()) stack_.emplace_back();
    top().event = span;
    top().event.first = ++step_;
    top().arguments.assign(view_of(span.arguments));
    top().is_paused = false;
  }

  /// Leaves out the innermost open span, but keeps what lies in it.
  void drop() noexcept {
    if (top().event.first == step_) --step_;
    --depth_;
  }

  void end() {
    open_span& ended = stack_[--depth_];
    ended.event.last = ++step_;
    ended.event.arguments = ended.arguments;
    target_->add(ended.event);
  }

 private:
  event_queue* target_;
  std::vector<open_span> stack_;
  size_t depth_ = 0;
  uint64_t step_ = 0;
};

}  // namespace tickline::command
