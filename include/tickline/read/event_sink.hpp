// What an output is told about a trace. It never learns where an event came from, or whether its process is alive.
#pragma once

#include <tickline/image/trace_image.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

struct track_identity {
  uint32_t id = 0;
  uint32_t os_thread_id = 0;  // 0 for a track that is no thread.
  slot name_slots[track_name_slots] = {};

  [[nodiscard]] text name() const noexcept {
    const text padded(reinterpret_cast<const char*>(name_slots), sizeof name_slots);
    return padded.first(padded.find('\0'));
  }
};

struct track_facts : track_identity {
  uint64_t observed_ns = 0;  // How far earlier batches have reached on it.
  bool renames = false;      // They have shown it, and its name is final now.
};

/// A span, or a mark, whose end is its begin. Times are on the timeline's clock.
struct event {
  uint64_t begin_ns;
  uint64_t end_ns;
  uint64_t drawn_begin_ns;  // These two are moved as far as it takes to nest, and to keep event_sink::gap_ns().
  uint64_t drawn_end_ns;
  uint64_t invocation;  // That it works for, or 0.
  uint64_t cycles;      // On a DSP.
  number value;         // A mark's.
  packed_arguments arguments;
  uint32_t site_id;
  uint32_t depth;
  record_kind kind;
  uint8_t clock;
  bool unfinished;
  bool goes_on;   // It is unfinished, and the next batch will have it again.
  bool new_page;  // Recording it cost its parent a page fault.
};

/// Whether the arguments, if there are any, are all plain numbers whose keys stand in the site's signature.
TICKLINE_DETAIL_INLINE bool has_only_numbers(const packed_arguments& arguments) noexcept {
  size_t size = 0;
  for (size_t at = 0; at + 1 < arguments.signature.size; size += sizeof(uint64_t)) {
    if (static_cast<value_type>(arguments.signature.data[at]) > value_type::double_precision) return false;
    at += size_t{2} + static_cast<uint8_t>(arguments.signature.data[at + 1]);
  }
  return arguments.bytes.size == size ||
         (arguments.bytes.size == size + sizeof(uint64_t) && arguments.bytes.data[size] == 0);
}

struct time_range {
  uint64_t begin_ns;
  uint64_t end_ns;
};

/// One end of an arrow or of an async span.
struct link_place {
  uint64_t id;
  uint64_t ns;
  uint64_t host_begin_ns;  // Of the span around an arrow's end.
  uint32_t site_id;        // 0 for an arrow.
  uint32_t track;
  bool follows_child;  // Something else in that span came first.
};

/// A loop's passes under one chain of spans, or a span of such a chain. A parent comes before its children.
struct loop_total {
  static constexpr uint32_t first_parent = loop_node::repeated + 1;

  uint32_t parent;  // One of loop_node's constants, or first_parent plus an index.
  uint32_t site_id;
  record_kind kind;
  uint8_t clock;
  bool imported;       // A device has counted it.
  uint64_t name_hash;  // Of a span's run-time name; 0 if it has none.
  uint64_t count;
  uint64_t total_ns;
  uint64_t least_ns;
  uint64_t most_ns;
  uint64_t cycles;
  uint32_t group = 0;  // Of its rows, in a report that is split.
};

/// The trace's note that names the causes of its losses.
constexpr const char* loss_note_key = "loss";

/// A trace is one batch, or many if it is streamed.
struct batch_facts {
  site_names sites;
  text program;
  uint32_t process_id = 0;
  uint64_t origin_ns = 0;
  uint64_t boot_ahead_ns = 0;  // From the timeline to the time since the machine started.
  uint64_t read_ns = 0;        // The batch holds all that happened before this.
  uint64_t cleared_ns = 0;     // When the program last cleared its trace; 0 if it never has.
  bool last = true;

  // These are known at its end, and cover all batches so far.
  uint64_t lost_events = 0;
  uint64_t lost_before_clear = 0;  // Of those.
  uint64_t unmatched_link_ends = 0;
  const trace_note* notes = nullptr;
  size_t note_count = 0;

  /// Empty if there is none.
  [[nodiscard]] text note(text key) const noexcept {
    for (size_t index = 0; index < note_count; ++index) {
      if (text_in(notes[index].key) == key) return text_in(notes[index].value);
    }
    return {};
  }
};

/// In a batch, tracks come one after another, and then the arrows and async spans. On a track, calls are in time order.
class event_sink : immovable {
 public:
  /// How far apart any two drawn times on a track must be.
  [[nodiscard]] virtual uint32_t gap_ns() const noexcept { return 0; }
  /// A sink that only adds up gets no arrows, and gets a large batch as many small ones.
  [[nodiscard]] virtual bool only_adds_up() const noexcept { return false; }
  virtual void begin_batch(const batch_facts& /*batch*/) noexcept {}
  virtual void begin_track(const track_facts& /*track*/) noexcept {}
  virtual void begin_span(const event& /*span*/) noexcept {}
  virtual void end_span(const event& /*span*/) noexcept {}
  /// A span with nothing inside it.
  virtual void add_leaf(const event& span) noexcept {
    begin_span(span);
    end_span(span);
  }
  /// Such spans, one after another inside the same parent.
  virtual void add_leaves(const event* spans, size_t count) noexcept {
    for (const event* span = spans; span != spans + count; ++span) add_leaf(*span);
  }
  virtual void add_mark(const event& /*mark*/) noexcept {}
  /// On the track that has begun, or with `on_track` false for the whole process.
  virtual void add_loss(uint64_t /*events*/, uint64_t /*ns*/, bool /*on_track*/) noexcept {}
  /// Spans of the track that has begun are missing in this time. It comes before any event that ends later.
  virtual void add_gap(uint64_t /*begin_ns*/, uint64_t /*end_ns*/) noexcept {}
  /// A lane's, with the last batch.
  virtual void add_loops(const loop_total* /*totals*/, size_t /*count*/) noexcept {}
  virtual void add_arrow(const link_place& /*from*/, const link_place& /*to*/) noexcept {}
  /// An arrow between two processes of one file, in which `from.id` is unique. Each of them is told.
  virtual void add_crossing_arrow(const link_place& /*from*/, const link_place& /*to*/, bool /*owns_start*/) noexcept {}
  virtual void add_async_span(const link_place& /*begin*/, const link_place& /*end*/, bool /*unfinished*/,
                              const packed_arguments& /*arguments*/) noexcept {}
  virtual void end_batch(const batch_facts& /*batch*/) noexcept {}

  event_sink* next_sink = nullptr;  // It gets the same calls.

 protected:
  event_sink() = default;
  ~event_sink() = default;
};

template <class... Parameters, class... Values>
TICKLINE_DETAIL_INLINE void tell(event_sink* first, void (event_sink::*call)(Parameters...) noexcept,
                                 const Values&... values) noexcept {
  for (event_sink* sink = first; sink != nullptr; sink = sink->next_sink) (sink->*call)(values...);
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
