#pragma once

#include <support/json.hpp>

namespace tickline::test {

struct span {
  std::string name;
  std::string category;
  std::int64_t pid = 0;
  std::int64_t tid = 0;
  std::int64_t begin_ns = 0;
  std::int64_t end_ns = 0;
  json args;
  const span* parent = nullptr;

  std::int64_t duration_ns() const { return end_ns - begin_ns; }
  bool unfinished() const { return args.contains("unfinished") && args["unfinished"].boolean(); }
  // The names from the outermost span down to this one: "frame/decode/read".
  std::string path() const;
};

struct arrow {
  const span* from;
  const span* to;
};

// A trace that keeps the trace contract. It can be moved but not copied, because its spans point at each other.
struct trace {
  std::vector<span> spans;    // by track, then by time
  std::vector<arrow> arrows;  // in the order of their heads in the file
  std::vector<json> events;   // all that are not spans, in file order
  json other_data;            // null for a bare array

  trace() = default;
  trace(trace&&) = default;
  trace& operator=(trace&&) = default;

  std::vector<const span*> named(std::string_view name) const;
  std::vector<const span*> in_category(std::string_view category) const;
  std::vector<const span*> children(const span& parent) const;
  // Throws unless exactly one span has the name.
  const span& only(std::string_view name) const;
  // Events of a phase ("i", "C", "b", "e", "M"), and of a name if one is given.
  std::vector<const json*> with_phase(std::string_view phase, std::string_view name = {}) const;
  // The last name that the span's track was given, or "".
  std::string track_name(const span& on_track) const;
  std::int64_t lost_events() const { return other_data["lost_events"].integer(); }
};

// `cut_short` accepts a streamed array that stops after a whole event.
enum class ending { whole, cut_short };

// Both throw `breach` unless the text is strict JSON that keeps the whole trace contract.
trace parse_trace(std::string text, ending end = ending::whole);
trace load_trace(const std::string& path, ending end = ending::whole);

// An event's "ts" or "dur" in nanoseconds, exactly.
std::int64_t to_ns(const json& microseconds);

}  // namespace tickline::test
