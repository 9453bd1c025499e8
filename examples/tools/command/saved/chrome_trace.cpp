#include "chrome_trace.hpp"

#include "producers.hpp"

namespace tickline::command {
namespace {

using kind = json_value::kind;
using piece = saved_event::piece;

constexpr const char* corrupt_details = "an event's \"tickline\" is corrupt";

size_t text_count_of(detail_tag tag) noexcept {
  return tag == detail_tag::site ? 4 : (tag == detail_tag::track ? 1 : 0);
}

/// Of a flow, an async span or a counter.
struct event_id {
  explicit event_id(const json_value& event) noexcept {
    const json_value& scoped = event["id2"];
    spelled = scoped.extent > 1 ? (*scoped.begin()).spelled : event["id"].spelled;
    is_local = scoped.extent > 1 && (*scoped.begin()).key == "local";
  }

  text spelled;
  bool is_local;  // To its process.
};

}  // namespace

void chrome_trace::add(const chrome_events& events) {
  for (const chrome_event& next : events.all()) add_event({next, events.json_of(next), events.arguments_of(next), 0});
}

bool chrome_trace::wants_member(text key) noexcept { return key == "otherData" || may_hold_calendar_zero(key); }

void chrome_trace::add_member(text key, const json_value& value) {
  const auto take_calendar_zero = [&](int64_t unit_ns, const json_value& units) {
    if (unit_ns != 0 && whole_number(units) < saved_time_limit_ns / static_cast<uint64_t>(unit_ns))
      file_.calendar_zero_ns = static_cast<int64_t>(whole_number(units)) * unit_ns;
  };
  take_calendar_zero(calendar_zero_unit_ns({}, key), value);
  for (const json_value& member : value) take_calendar_zero(calendar_zero_unit_ns(key, member.key), member);
  if (key == "otherData") other_data_.assign(value);
}

void chrome_trace::finish() {
  if (left_out_ != 0) {
    file_.notices.push_back(std::to_string(left_out_) +
                            " events are left out: samples, objects, counters with no number and the like");
  }
  if (is_reordered_)
    file_.notices.emplace_back("a tool has reordered its keys, so its metrics and invocations may be wrong");
  if (file_.processes.empty()) return;
  const json_value& data = other_data_.value();
  process_ = file_.processes[0].get();
  if (file_.processes.size() == 1) read_process_data(data);

  // All of a file's times count from one moment, which one of our processes may know better than otherData.
  const json_value& origin = data["origin_ns"];
  std::optional<timeline> start;
  if (origin.type != kind::null && is_origin(whole_number(origin))) start = timeline{whole_number(origin), 0};
  for (const auto& process : file_.processes) {
    if (!start && process->is_ours()) start = process->facts.start;
  }
  uint64_t unclaimed_losses = whole_number(data["lost_events"]);
  for (const auto& process : file_.processes) {
    unclaimed_losses -= smaller(unclaimed_losses, process->lost_events());
    if (process->is_ours() || !start) continue;
    process->facts.start = *start;
    if (origin.type != kind::null) process->written_by = writer::tickline_without_details;
  }
  if (unclaimed_losses != 0) process_->notes.lost_events = process_->lost_events() + unclaimed_losses;
}

void chrome_trace::add_event(full_event event) {
  const chrome_event& fields = event.fields;
  if (fields.phase == 0) {
    if (event.json.type != kind::object || event.json.extent != 1) file_.outcome.note("an event has no \"ph\"");
    return;
  }
  if (fields.phase == 'M' && fields.site.name == "other_data" && small_id_in(fields.process) == 0)
    return other_data_.assign(event.json["args"]);
  find_process(fields.process);
  event_details_.clear();
  if (&event.json != &absent) read_details(event.json["tickline"], fields.site.name);
  if (fields.phase == 'M') return read_metadata(event);
  if (fields.phase != 'X' && std::string_view("BEiIRnCbeSFstf").find(fields.phase) == std::string_view::npos)
    return void(++left_out_);
  event.ns = saved_zero_ns + static_cast<uint64_t>(fields.time_ns);
  if (!is_saved_time(event.ns)) return file_.outcome.note("an event's \"ts\" is missing or out of range");
  find_track(fields.thread);
  read_timed(event);
  if (&event.json != &absent) read_binding(event);
}

void chrome_trace::find_process(text spelled) {
  if (process_ != nullptr && spelled == process_spelled_) return;
  process_spelled_ = view_of(spelled.first(text_limit));
  track_ = nullptr;
  const auto known = processes_.find(process_spelled_);
  if (known != processes_.end()) {
    process_ = known->second;
    return;
  }
  const uint32_t id = small_id_in(spelled);
  process_ = &file_.add_process(id != 0 ? id : first_spare_process_id + low_half(processes_.size()));
  processes_[process_spelled_] = process_;
  if (id == 0) process_->facts.program = process_spelled_;
}

void chrome_trace::find_track(text spelled) {
  if (track_ != nullptr && spelled == track_spelled_) return;
  track_spelled_ = view_of(spelled.first(text_limit));
  const size_t known_count = process_->tracks.size();
  if (const uint32_t id = small_id_in(spelled); id != 0) {
    track_ = &process_->track(id);
  } else {
    saved_track*& named = named_tracks_[{process_, track_spelled_}];
    track_ = named = named != nullptr ? named : &process_->add_track();
  }
  if (process_->tracks.size() == known_count || process_->is_ours()) return;
  file_.memory.charge(2 * track_spelled_.size());
  track_->os_thread_id = track_->id;
  track_->name = parse_number(spelled).type != value_type::padding ? "thread " + track_spelled_ : track_spelled_;
}

void chrome_trace::read_details(const json_value& versions, text event_name) {
  for (const json_value& listed : versions["v1"]) {
    details_.clear();
    size_t texts_left = 0;
    for (const json_value& part : listed) {
      if (texts_left != 0) {
        --texts_left;
        details_.texts.push_back(part.type == kind::number ? event_name : part.spelled);
        continue;
      }
      details_.numbers.push_back(whole_number(part));
      if (details_.numbers.size() == 1) texts_left = text_count_of(details_.tag());
    }
    if (!take_one_detail()) file_.outcome.note(corrupt_details);
  }
}

bool chrome_trace::take_one_detail() {
  std::optional<saved_event> added;
  if (details_.tag() == detail_tag::event) {
    std::swap(event_details_, details_);
    return true;
  }
  if (details_.tag() == detail_tag::hidden) {
    added = hidden_event(*process_, details_);
    if (added) process_->note_times(*added);
  } else if (details_.tag() == detail_tag::new_page) {
    added = saved_event::at(saved_zero_ns + details_[end_number::ns], record_kind::span);
    added->part = piece::page_cost;
  } else {
    return take_detail(*process_, details_);
  }
  if (added) process_->track(details_.track_id()).events.add(*added);
  return added.has_value();
}

void chrome_trace::read_metadata(const full_event& event) {
  const text topic = event.fields.site.name;
  const json_value& arguments = event.json["args"];
  const std::string_view name = view_of(arguments["name"].spelled.first(text_limit));
  if (topic == "process_name") {
    process_->facts.program = name;
    const json_value& origin = arguments["origin_ns"];
    if (origin.type == kind::null || !is_origin(whole_number(origin))) return;
    if (!process_->is_ours()) process_->written_by = writer::tickline_without_details;
    process_->facts.start.origin_ns = whole_number(origin);
  } else if (topic == "process_labels") {
    process_->label = cut_to(key_limit, arguments["labels"].spelled);
  } else if (topic == "thread_name") {
    find_track(event.fields.thread);
    track_->name = name;
    const uint32_t os_thread_id = small_id_in(arguments["os_thread_id"].spelled);
    if (process_->is_ours() || os_thread_id != 0) track_->os_thread_id = os_thread_id;
  } else if (topic == "other_data") {
    read_process_data(arguments);
  }
}

void chrome_trace::read_process_data(const json_value& data) {
  read_details(data["tickline"], {});
  for (const json_value& member : data) {
    if (!member.is_container()) process_->notes.set(member.key, member.spelled, file_.memory);
  }
  if (process_->written_by == writer::tickline || data["sources"].extent == 1) return;
  std::unordered_map<std::string, saved_site*> sites;
  for (uint32_t id = 1; id < process_->sites.end(); ++id)
    sites[process_->sites[id].category + ": " + process_->sites[id].name] = &process_->sites[id];
  for (const json_value& source : data["sources"]) {
    const auto site = sites.find(std::string(view_of(source["shown_as"].spelled)));
    if (site == sites.end() || !site->second->source.empty()) continue;
    site->second->source = view_of(source["source"].spelled.first(text_limit));
    site->second->function = view_of(source["function"].spelled.first(text_limit));
    file_.memory.charge(site->second->source.size() + site->second->function.size());
  }
}

void chrome_trace::read_timed(const full_event& event) {
  switch (event.fields.phase) {
    case 'X':
      return read_span(event);
    case 'B':
    case 'E':
      return read_half(event);
    case 'C':
      return read_counter(event);
    case 's':
    case 't':
    case 'f':
      return read_flow_point(event);
    case 'b':
    case 'e':
    case 'S':
    case 'F':
      return read_async_end(event);
    default:
      return read_instant(event);
  }
}

void chrome_trace::read_span(const full_event& event) {
  const int64_t duration_ns = event.fields.duration_ns;
  if (duration_ns < 0) return read_half(event);  // That is how some tools leave a span that never ended.
  saved_event span;
  span.place_by_time(event.ns, event.ns + static_cast<uint64_t>(duration_ns));
  if (!is_saved_time(span.end_ns)) return file_.outcome.note("an event's \"dur\" is no number, or out of range");
  describe(span, event, event.fields.site);
  add_to_track(span);
}

void chrome_trace::read_half(const full_event& event) {
  saved_event half = saved_event::at(event.ns, record_kind::span);
  describe(half, event, event.fields.site);
  half.part = event.fields.phase != 'E' ? piece::begin_only : piece::end_only;
  half.unfinished = half.unfinished || event.fields.phase == 'X';
  track_->has_halves = true;
  add_to_track(half);
}

void chrome_trace::read_instant(const full_event& event) {
  const site_name& site = event.fields.site;
  if (site.category == "tickline" && site.name == "tickline: events lost")
    return process_->add_loss(event.json["s"].spelled == "t" ? track_ : nullptr,
                              whole_number(event.json["args"]["lost_events"]), event.ns);
  saved_event mark = saved_event::at(event.ns, record_kind::instant);
  describe(mark, event, site);
  add_to_track(mark);
}

void chrome_trace::read_counter(const full_event& event) {
  saved_event mark = saved_event::at(event.ns, record_kind::counter);
  const json_value& series = event.json["args"];
  const json_value& first = series.extent > 1 ? *series.begin() : absent;
  const text id = event_id(event.json).spelled;
  if (first.key == "value" && id.size == 0 && parse_number(first.spelled).type != value_type::padding) {
    describe(mark, event, event.fields.site);
    return add_to_track(mark);
  }
  std::string name(view_of(event.fields.site.name.first(text_limit)));
  if (id.size != 0) name.append("[").append(view_of(id.first(key_limit))).append("]");
  for (const json_value& each : series) {
    mark.value = each.type == kind::boolean ? number_of(each.spelled == "true") : parse_number(each.spelled);
    if (mark.value.type == value_type::padding) {
      ++left_out_;
      continue;
    }
    const std::string series_name = each.key == "value" ? name : name + " " + std::string(view_of(each.key));
    describe(mark, {event.fields, event.json, {}, event.ns}, {series_name, event.fields.site.category});
    add_to_track(mark);
  }
}

void chrome_trace::read_flow_point(const full_event& event) {
  const event_id id(event.json);
  const char phase = event.fields.phase;
  flow_point point(flow_point::role_of(phase != 's', phase != 'f'), *track_, event.ns);
  point.awaits_span = phase == 'f' && event.json["bp"].spelled != "e";
  // Ids mostly count up, and keys that do so need no sorting.
  const uint64_t family = event.fields.site.hash + (id.is_local ? hash_of(event.fields.process) : 0);
  file_.add_flow_point(family + id_in(id.spelled), point);
}

/// Chrome's newer arrows are members of their spans.
void chrome_trace::read_binding(const full_event& event) {
  const text id = event.json["bind_id"].spelled;
  if (id.size == 0) return;
  const bool comes_in = event.json["flow_in"].spelled == "true";
  const bool goes_out = event.json["flow_out"].spelled == "true";
  if (comes_in || goes_out)
    file_.add_flow_point(id_in(id), {flow_point::role_of(comes_in, goes_out), *track_, event.ns});
}

void chrome_trace::read_async_end(const full_event& event) {
  const event_id id(event.json);
  async_end end;
  end.process = process_;
  end.track = track_;
  end.is_global = !id.is_local;
  end.key = hash_of_pair(event.fields.site.category, id.spelled) + (id.is_local ? hash_of(event.fields.process) : 0);
  end.id = id_in(id.spelled);
  end.ns = event.ns;
  end.site_id = process_->site_named(event.fields.site);
  end.is_begin = event.fields.phase == 'b' || event.fields.phase == 'S';
  end.arguments = event.arguments;
  restorer_.restore(end);
  file_.add_async_end(end);
}

void chrome_trace::describe(saved_event& target, const full_event& event, const site_name& site) {
  target.site_id = event.fields.site_in_file != 0 ? process_->sites.declared_as(event.fields.site_in_file) : 0;
  const bool is_declared = target.site_id != 0;
  if (!is_declared) target.site_id = process_->site_named(site);
  const saved_site& found = process_->sites[target.site_id];
  // A site that was found by the name has it, unless it had to be cut or left out.
  const bool has_own_name = site.name.size != found.name.size() || (is_declared && site.name != found.name);
  if (!is_mark(target.kind)) target.kind = found.kind;
  target.arguments = event.arguments;
  if (!restorer_.restore(*process_, target, event_details_, has_own_name ? &site.name : nullptr))
    file_.outcome.note(corrupt_details);
  // Details know an argument by its position.
  if (!event_details_.empty() && event.arguments.size != 0 && (*event.json.begin()).key != "ph") is_reordered_ = true;
}

void chrome_trace::add_to_track(const saved_event& added) {
  process_->note_times(added);
  track_->events.add(added);
}

}  // namespace tickline::command
