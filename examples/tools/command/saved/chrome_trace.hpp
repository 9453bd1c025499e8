// What the events of a Chrome trace mean, whether Tickline or another tool wrote them.
#pragma once

#include <map>

#include "chrome_event.hpp"
#include "own_details.hpp"

namespace tickline::command {

class chrome_trace : immovable {
 public:
  explicit chrome_trace(saved_file& file) noexcept : file_(file) {}

  /// In the file's order.
  void add(const chrome_events& events);
  /// Whether add_member() has a use for this member of the outermost object.
  static bool wants_member(text key) noexcept;
  void add_member(text key, const json_value& value);
  void finish();

 private:
  /// An event, with what its block holds for it.
  struct full_event {
    const chrome_event& fields;
    const json_value& json;
    text arguments;
    uint64_t ns;
  };

  void add_event(full_event event);
  void find_process(text spelled);
  void find_track(text spelled);
  void read_details(const json_value& versions, text event_name);
  bool take_one_detail();
  void read_metadata(const full_event& event);
  void read_process_data(const json_value& data);
  void read_timed(const full_event& event);
  void read_span(const full_event& event);
  void read_half(const full_event& event);
  void read_instant(const full_event& event);
  void read_counter(const full_event& event);
  void read_flow_point(const full_event& event);
  void read_binding(const full_event& event);
  void read_async_end(const full_event& event);
  /// Gives `target` its site, its details and its arguments.
  void describe(saved_event& target, const full_event& event, const site_name& site);
  void add_to_track(const saved_event& added);

  saved_file& file_;
  std::unordered_map<std::string, saved_process*> processes_;
  std::map<std::pair<const saved_process*, std::string>, saved_track*> named_tracks_;
  saved_process* process_ = nullptr;
  saved_track* track_ = nullptr;
  std::string process_spelled_;
  std::string track_spelled_;
  kept_json other_data_;  // The file's own, which is about all its processes. It may come before them.
  uint64_t left_out_ = 0;
  bool is_reordered_ = false;
  saved_detail details_;
  saved_detail event_details_;
  event_restorer restorer_;
};

}  // namespace tickline::command
