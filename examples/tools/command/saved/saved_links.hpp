// The arrows and async spans of a saved trace, before and after their ends have been paired.
#pragma once

#include <optional>

#include "saved_event.hpp"

namespace tickline::command {

struct saved_track;

/// Where a flow touches a track. They are sorted by flow, and then by time.
struct flow_point : sort_key {
  enum class role : uint32_t {
    start,
    step,
    end,      // A start may have several.
    last_end  // After it the flow's id may be used for another.
  };

  static role role_of(bool comes_in, bool goes_out) noexcept {
    if (!comes_in) return role::start;
    return goes_out ? role::step : role::end;
  }

  flow_point() = default;
  flow_point(role given_role, saved_track& on_track, uint64_t at_ns) : what(given_role), track(&on_track), ns(at_ns) {}

  role what = role::start;
  saved_track* track = nullptr;
  uint64_t ns = 0;
  uint64_t step = 0;         // If the track places its arrows by step.
  bool awaits_span = false;  // It belongs to the next span that begins, not to the one around it.
};

/// One end of an arrow on its track, where it is sorted by its place.
struct arrow_end : sort_key {
  uint64_t arrow = 0;  // Its number in the file, or if it `crosses`, its index among the crossing arrows.
  uint64_t ns = 0;
  bool is_start = false;
  bool awaits_span = false;
  bool crosses = false;
};

/// An arrow between two processes of a file.
struct crossing_arrow {
  /// Set in the id that it is written with, and in that of no other arrow.
  static constexpr uint64_t id_bit = uint64_t{1} << 63U;

  struct end {
    const saved_track* track;
    std::optional<link_place> place;  // Empty unless a span lies around it.
  };

  end from;
  end to;
};

/// An async span of a process. They are sorted by their ends, as a process would have given them.
struct async_span : sort_key {
  uint64_t id = 0;
  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;
  const saved_track* begin_track = nullptr;  // Null if the file doesn't say.
  const saved_track* end_track = nullptr;
  uint32_t site_id = 0;
  bool unfinished = false;
  text arguments;
};

class saved_process;

/// The begin or the end of an async span. They are sorted by time.
struct async_end : sort_key {
  saved_process* process = nullptr;
  const saved_track* track = nullptr;
  uint64_t key = 0;  // What pairs the two.
  uint64_t id = 0;   // What is shown.
  uint64_t ns = 0;
  uint32_t site_id = 0;
  bool is_begin = false;
  bool is_global = false;  // Its partner may be in another process.
  bool unfinished = false;
  text arguments;
};

/// A plain copy, followed by the bytes of its `arguments`.
template <class Record>
struct packing_with_arguments {
  static size_t size_limit(const Record& packed) noexcept { return sizeof packed + packed.arguments.size; }
  static char* pack(char* target, const Record& packed, delta_base& /*base*/) noexcept {
    copy_bytes(target, &packed, sizeof packed);
    return std::copy(packed.arguments.begin(), packed.arguments.end(), target + sizeof packed);
  }
  static const char* unpack(const char* at, Record& found, delta_base& /*base*/) noexcept {
    copy_bytes(&found, at, sizeof found);
    found.arguments.data = at + sizeof found;
    return found.arguments.end();
  }
};

template <>
struct packing<async_span> : packing_with_arguments<async_span> {};
template <>
struct packing<async_end> : packing_with_arguments<async_end> {};

struct saved_file;

/// Gives each process its async spans. One that has no end lasts until its process's last event.
void pair_async_ends(saved_file& file);
/// Makes an arrow to each point from the latest start or step of its flow, and gives the tracks the arrows' ends.
void pair_flow_points(saved_file& file);

}  // namespace tickline::command
