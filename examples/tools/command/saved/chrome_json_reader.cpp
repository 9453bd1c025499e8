// Reads Chrome trace JSON: Tickline's, and that of other tools.
#include "chrome_event.hpp"
#include "json_arguments.hpp"
#include "readers.hpp"

namespace tickline::command {
namespace {

using kind = json_value::kind;

class event_reader {
 public:
  explicit event_reader(saved_file& file) noexcept : file_(file) {}

  void read_event(const json_value& whole) {
    const event_fields fields(whole);
    if (fields.phase == 0) {
      if (whole.type != kind::object || whole.extent != 1) file_.outcome.note("an event has no \"ph\"");
      return;
    }
    if (fields.phase == 'M' && fields.name == "other_data" && small_id_in(fields.process) == 0)
      return read_other_data(*fields.arguments);
    find_process(fields.process);
    read_details(*fields.details, fields.name);
    if (fields.phase == 'M') return read_metadata(fields);
    if (fields.phase != 'X' && std::string_view("BEiIRnCbeSFstf").find(fields.phase) == std::string_view::npos)
      return void(++left_out_);
    const std::optional<int64_t> since_zero_ns = to_ns(fields.time);
    const uint64_t ns = saved_zero_ns + static_cast<uint64_t>(since_zero_ns.value_or(0));
    if (!since_zero_ns || !is_saved_time(ns)) return file_.outcome.note("an event's \"ts\" is missing or out of range");
    find_track(fields.thread);
    read_timed(fields, ns);
    if (fields.binding.size != 0) read_binding(fields, ns);
  }

  /// The file's own, which is about all its processes if it has several. It may come before them.
  void read_other_data(const json_value& data) { other_data_.assign(data); }

  void set_base(uint64_t ns) noexcept { base_ns_ = is_saved_time(ns) ? ns : 0; }

  void finish() {
    if (left_out_ != 0) {
      file_.notices.push_back(std::to_string(left_out_) +
                              " events are left out: samples, objects, counters with no number and the like");
    }
    if (is_reordered_)
      file_.notices.emplace_back("a tool has reordered its keys, so its metrics and invocations may be wrong");
    const json_value& data = other_data_.value();
    const json_value& origin = data["origin_ns"];
    uint64_t lost_events = whole_number(data["lost_events"]);
    process_ = file_.processes.size() == 1 ? file_.processes[0].get() : nullptr;
    if (process_ != nullptr) read_process_data(data);
    for (const auto& process : file_.processes) {
      lost_events -= smaller(lost_events, larger(process->stated_lost_events, process->marked_lost_events));
      if (process->is_ours) continue;
      process->is_ours = origin.type != kind::null && is_origin(whole_number(origin));
      process->facts.start.origin_ns = process->is_ours ? whole_number(origin) : base_ns_;
    }
    if (lost_events == 0 || file_.processes.empty()) return;
    saved_process& first = *file_.processes[0];
    first.stated_lost_events = larger(first.stated_lost_events, first.marked_lost_events) + lost_events;
  }

 private:
  void find_process(text spelled) {
    if (process_ != nullptr && view_of(spelled) == process_spelled_) return;
    process_spelled_ = view_of(spelled.first(text_limit));
    track_ = nullptr;
    const auto known = processes_.find(process_spelled_);
    if (known != processes_.end()) {
      process_ = known->second;
      return;
    }
    const uint32_t id = small_id_in(spelled);
    constexpr uint32_t first_spare_id = 1U << 23U;
    file_.processes.push_back(
        std::make_unique<saved_process>(file_.store, id != 0 ? id : first_spare_id + low_half(processes_.size())));
    process_ = processes_[process_spelled_] = file_.processes.back().get();
    if (id == 0) process_->facts.program = process_spelled_;
  }

  void find_track(text spelled) {
    if (track_ != nullptr && view_of(spelled) == track_spelled_) return;
    track_spelled_ = view_of(spelled.first(text_limit));
    const size_t known_count = process_->tracks.size();
    if (const uint32_t id = small_id_in(spelled); id != 0) {
      track_ = &process_->track(id);
    } else {
      saved_track*& named = named_tracks_[{process_, track_spelled_}];
      track_ = named = named != nullptr ? named : &process_->add_track();
    }
    if (process_->tracks.size() == known_count || process_->is_ours) return;
    file_.store.charge(2 * track_spelled_.size());
    track_->os_thread_id = track_->id;
    track_->name = parse_number(spelled).type != value_type::padding ? "thread " + track_spelled_ : track_spelled_;
  }

  void read_details(const json_value& versions, text event_name = {}) {
    own_details_.clear();
    for (const json_value& listed : versions.extent > 1 ? versions["v1"] : absent) {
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
      if (!take_detail()) file_.outcome.note("an event's \"tickline\" is corrupt");
    }
  }

  static size_t text_count_of(detail_tag tag) noexcept {
    return tag == detail_tag::site ? 4 : (tag == detail_tag::track ? 1 : 0);
  }

  bool take_detail() {
    std::optional<saved_event> added;
    if (details_.tag() == detail_tag::event) {
      std::swap(own_details_, details_);
      return true;
    }
    if (details_.tag() == detail_tag::hidden) {
      added = process_->hidden_event(details_);
      if (added) process_->note_times(*added);
    } else if (details_.tag() == detail_tag::new_page) {
      added.emplace().place_by_time(saved_zero_ns + details_[1], saved_zero_ns + details_[1]);
      added->kind = page_cost;
    } else {
      return process_->take_detail(details_);
    }
    if (added) process_->track(low_half(details_[0])).events.add(*added);
    return added.has_value();
  }

  void read_metadata(const event_fields& fields) {
    const json_value& arguments = *fields.arguments;
    const std::string_view name = view_of(arguments["name"].spelled.first(text_limit));
    if (fields.name == "process_name") {
      process_->facts.program = name;
      const json_value& origin = arguments["origin_ns"];
      if (origin.type == kind::null || !is_origin(whole_number(origin))) return;
      process_->is_ours = true;
      process_->facts.start.origin_ns = whole_number(origin);
    } else if (fields.name == "thread_name") {
      find_track(fields.thread);
      track_->name = name;
      const uint32_t os_thread_id = small_id_in(arguments["os_thread_id"].spelled);
      if (process_->is_ours || os_thread_id != 0) track_->os_thread_id = os_thread_id;
    } else if (fields.name == "other_data") {
      read_process_data(arguments);
    }
  }

  void read_process_data(const json_value& data) {
    read_details(data["tickline"]);
    for (const json_value& member : data) {
      if (!member.is_container()) process_->set_note(member.key, member.spelled);
    }
    if (process_->has_details || data["sources"].extent == 1) return;
    std::unordered_map<std::string, saved_site*> sites;
    for (saved_site& site : process_->sites) sites[site.category + ": " + site.name] = &site;
    for (const json_value& source : data["sources"]) {
      const auto site = sites.find(std::string(view_of(source["shown_as"].spelled)));
      if (site == sites.end() || !site->second->source.empty()) continue;
      site->second->source = view_of(source["source"].spelled.first(text_limit));
      site->second->function = view_of(source["function"].spelled.first(text_limit));
      file_.store.charge(site->second->source.size() + site->second->function.size());
    }
  }

  void read_timed(const event_fields& fields, uint64_t ns) {
    switch (fields.phase) {
      case 'X':
        return read_span(fields, ns);
      case 'B':
      case 'E':
        return read_half(fields, ns);
      case 'C':
        return read_counter(fields, ns);
      case 's':
      case 't':
      case 'f':
        return read_arrow_end(fields, ns);
      case 'b':
      case 'e':
      case 'S':
      case 'F':
        return read_async_end(fields, ns);
      default:
        return read_instant(fields, ns);
    }
  }

  void read_span(const event_fields& fields, uint64_t ns) {
    const std::optional<int64_t> duration_ns = fields.duration.size != 0 ? to_ns(fields.duration) : -1;
    if (!duration_ns) return file_.outcome.note("an event's \"dur\" is no number, or out of range");
    if (*duration_ns < 0) return read_half(fields, ns);  // That is how some tools leave a span that never ended.
    saved_event span;
    span.place_by_time(ns, ns + static_cast<uint64_t>(*duration_ns));
    if (!is_saved_time(span.end_ns)) return file_.outcome.note("an event's \"dur\" is no number, or out of range");
    // PyTorch's mark of when it was profiling is no thread's time, and would halve every share.
    if (!process_->is_ours && fields.category == "Trace" && fields.process == "Spans")
      return add_as_async(span, fields);
    // PyTorch's work on a GPU.
    if (!process_->is_ours && (fields.category == "kernel" || fields.category.first(4) == "gpu_"))
      track_->os_thread_id = 0;
    fill(span, fields, fields.name);
    add(span);
  }

  void add_as_async(const saved_event& span, const event_fields& fields) {
    link_place end{span.begin_ns, span.begin_ns, 0, process_->site_named(fields.name, fields.category),
                   track_->id,    false};
    process_->add_async_end(end.id, true, end, false);
    end.ns = span.end_ns;
    process_->add_async_end(end.id, false, end, false);
  }

  void read_half(const event_fields& fields, uint64_t ns) {
    saved_event half;
    half.place_by_time(ns, ns);
    fill(half, fields, fields.phase != 'E' ? fields.name : text());
    half.kind = fields.phase != 'E' ? begin_only : end_only;
    half.unfinished = half.unfinished || fields.phase == 'X';
    track_->has_halves = true;
    add(half);
  }

  void read_instant(const event_fields& fields, uint64_t ns) {
    const json_value& arguments = *fields.arguments;
    if (fields.category == "tickline" && fields.name == "tickline: events lost")
      return process_->add_loss(fields.all["s"].spelled == "t" ? track_ : nullptr,
                                whole_number(arguments["lost_events"]), ns);
    saved_event mark;
    mark.place_by_time(ns, ns);
    mark.kind = record_kind::instant;
    fill(mark, fields, fields.name);
    add(mark);
  }

  void read_counter(const event_fields& fields, uint64_t ns) {
    saved_event mark;
    mark.place_by_time(ns, ns);
    mark.kind = record_kind::counter;
    const json_value& series = *fields.arguments;
    const json_value& first = series.extent > 1 ? *series.begin() : absent;
    const text id = fields.id();
    if (first.key == "value" && id.size == 0 && parse_number(first.spelled).type != value_type::padding) {
      fill(mark, fields, fields.name);
      return add(mark);
    }
    std::string name(view_of(fields.name.first(text_limit)));
    if (id.size != 0) name.append("[").append(view_of(id.first(key_limit))).append("]");
    event_fields alone = fields;
    alone.arguments = &absent;
    for (const json_value& each : series) {
      mark.value = each.type == kind::boolean ? number_of(each.spelled == "true") : parse_number(each.spelled);
      if (mark.value.type == value_type::padding) {
        ++left_out_;
        continue;
      }
      fill(mark, alone, each.key == "value" ? name : name + " " + std::string(view_of(each.key)));
      add(mark);
    }
  }

  void read_arrow_end(const event_fields& fields, uint64_t ns) {
    // Ids mostly count up, and keys that do so need no sorting.
    const uint64_t key = hash_of_pair(fields.category, fields.name) + id_in(fields.id());
    const bool awaits_span = fields.phase == 'f' && fields.all["bp"].spelled != "e";
    process_->add_flow_point(key, {role_of(fields.phase != 's', fields.phase != 'f'), track_->id, ns, 0, awaits_span});
  }

  /// Chrome's newer arrows are members of their spans.
  void read_binding(const event_fields& fields, uint64_t ns) {
    const bool comes_in = fields.all["flow_in"].spelled == "true";
    const bool goes_out = fields.all["flow_out"].spelled == "true";
    if (comes_in || goes_out)
      process_->add_flow_point(id_in(fields.binding), {role_of(comes_in, goes_out), track_->id, ns});
  }

  static flow_point::role role_of(bool comes_in, bool goes_out) noexcept {
    if (!comes_in) return flow_point::role::start;
    return goes_out ? flow_point::role::step : flow_point::role::end;
  }

  void read_async_end(const event_fields& fields, uint64_t ns) {
    const json_value& arguments = *fields.arguments;
    const bool has_other_id = process_->is_ours && arguments["id"].type == kind::string;
    const uint64_t id = id_in(has_other_id ? arguments["id"].spelled : fields.id());
    const link_place end{id, ns, 0, process_->site_named(fields.name, fields.category), track_->id, false};
    process_->add_async_end(hash_of_pair(fields.category, fields.id()), fields.phase == 'b' || fields.phase == 'S', end,
                            arguments["unfinished"].spelled == "true");
  }

  /// Its site, its details and its arguments.
  void fill(saved_event& target, const event_fields& fields, text name) {
    target.site_id = fields.site != &absent ? process_->declared_site(whole_number(*fields.site)) : 0;
    if (target.site_id == 0) target.site_id = process_->site_named(name, fields.category);
    if (!is_mark(target.kind)) target.kind = process_->sites[target.site_id].kind;
    if (!packer_.start(*process_, target, own_details_, name)) file_.outcome.note("an event's \"tickline\" is corrupt");
    // Details know an argument by its position.
    if (!own_details_.numbers.empty() && fields.arguments != &absent && (*fields.all.begin()).key != "ph")
      is_reordered_ = true;
    arguments_.add_all(*fields.arguments, process_->is_ours);
    packer_.finish();
  }

  void add(const saved_event& added) {
    process_->note_times(added);
    track_->events.add(added);
  }

  saved_file& file_;
  std::map<std::string, saved_process*> processes_;
  std::map<std::pair<const saved_process*, std::string>, saved_track*> named_tracks_;
  saved_process* process_ = nullptr;
  saved_track* track_ = nullptr;
  std::string process_spelled_;
  std::string track_spelled_;
  kept_json other_data_;
  uint64_t base_ns_ = 0;
  uint64_t left_out_ = 0;
  bool is_reordered_ = false;
  saved_detail details_;
  saved_detail own_details_;
  argument_packer packer_;
  json_arguments arguments_{packer_};
};

class file_reader {
 public:
  file_reader(byte_source& source, event_reader& events, read_outcome& outcome)
      : json_(source), events_(events), outcome_(outcome) {}

  void read() {
    if (!(json_.peek() == '[' ? read_events() : read_object())) return note_mistake();
    if (!has_events_) outcome_.note("it is JSON, but no trace: it has no \"traceEvents\"");
    json_.peek();
    if (!json_.is_at_end()) outcome_.note("something follows the end of its JSON");
  }

 private:
  void note_mistake() {
    if (json_.is_at_end()) {
      outcome_.cut_short = true;
    } else {
      outcome_.note(json_.describe_mistake());
    }
  }

  /// Commas are not insisted on, so that a line that has been taken out costs no other.
  bool read_events() {
    has_events_ = true;
    if (!json_.take('[')) return false;
    for (; !json_.take(']'); json_.take(',')) {
      const json_value* next = json_.read_value();
      if (next == nullptr) {
        if (json_.is_at_end()) return false;
        note_mistake();
        next = find_event();
      }
      if (next != nullptr) events_.read_event(*next);
    }
    return true;
  }

  /// After a mistake, however the file is indented. Null at the end of the events or of the file.
  const json_value* find_event() {
    while (json_.skip_to_object()) {
      const json_value* const next = json_.read_value();
      if (next != nullptr && (*next)["ph"].type == kind::string) return next;
    }
    return nullptr;
  }

  bool read_object() {
    if (!json_.take('{')) return false;
    for (; !json_.take('}'); json_.take(',')) {
      const json_value* value = json_.peek() == '"' ? json_.read_value() : nullptr;
      if (value == nullptr) return false;
      const std::string key(view_of(value->spelled));
      if (!json_.take(':')) return false;
      if (key == "traceEvents") {
        if (!read_events()) return false;
        continue;
      }
      value = json_.read_value();
      if (value == nullptr) return false;
      if (key == "otherData") events_.read_other_data(*value);
      if (key == "beginningOfTime") events_.set_base(whole_number(*value) * 1000);  // Clang's.
      if (key == "baseTimeNanoseconds") events_.set_base(whole_number(*value));     // PyTorch's.
    }
    return true;
  }

  json_reader json_;
  event_reader& events_;
  read_outcome& outcome_;
  bool has_events_ = false;
};

}  // namespace

void read_chrome_json(byte_source& source, saved_file& file) {
  event_reader events(file);
  try {
    file_reader(source, events, file.outcome).read();
  } catch (const past_limit& limit) {
    source.fail(limit.what());
  }
  events.finish();
}

}  // namespace tickline::command
