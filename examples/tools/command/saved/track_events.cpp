#include "track_events.hpp"

namespace tickline::command {
namespace {

using piece = saved_event::piece;

// The fields that only other tools write, from Perfetto's protos/perfetto/trace/.
struct other_track_field {
  enum : uint32_t { static_name = 10, atrace_name = 13, command_line = 2, reference_us = 6, labels = 8 };
};
struct counter_field {
  enum : uint32_t { unit_multiplier = 4, is_incremental = 5 };
};
struct other_event_field {
  enum : uint32_t {
    delta_us = 1,
    absolute_us = 16,
    counter_value = 30,
    old_flow = 36,
    old_last_flow = 42,
    flow = 47,
    last_flow = 48
  };
};
struct other_legacy_field {
  enum : uint32_t { name_iid = 1, duration_us = 3, bind_id = 8, local_id = 10, global_id = 11, flow_direction = 13 };
};
struct clock_id {
  enum : uint32_t { calendar = 1, boot = 6, first_own = 64, end_of_own = 128 };
};
constexpr uint32_t clock_unit_field = 4;

/// What a packet's field holds, where that is data and not bookkeeping.
constexpr std::pair<uint32_t, std::string_view> other_data[] = {
    {1, "kernel events (ftrace)"}, {5, "Chrome's legacy events"}, {7, "system counters"}, {9, "process counters"},
    {37, "heap profiles"},         {38, "power counters"},        {39, "Android's log"},  {40, "power counters"},
    {52, "GPU counters"},          {53, "GPU render stages"},     {54, "stack samples"},  {56, "heap graphs"},
    {57, "frame events"},          {65, "Vulkan calls"},          {66, "stack samples"},  {73, "memory dumps"},
    {76, "frame events"},          {95, "kernel events (ETW)"},   {117, "thread states"}, {135, "stack samples"}};

uint32_t small_id(uint64_t id) noexcept { return low_half(id) & INT32_MAX; }

}  // namespace

void track_events::read(const packet& next, const decoded_packets& block) {
  const auto [known, is_new] = sequences_.try_emplace(next.sequence, file_.memory);
  if (is_new) file_.memory.charge(2 * sizeof(sequence));
  sequence& own = known->second;
  if (next.has_more) read_rare_fields(next, own);
  const std::optional<uint64_t> ns = time_of(next, own);
  if (!next.has_event) return;
  if (!ns || !is_saved_time(saved_zero_ns + *ns)) return void(++left_out_["events that have no time"]);
  read_event(next, block, own, saved_zero_ns + *ns);
}

void track_events::finish() {
  if (const auto calendar = clocks_.find(clock_id::calendar); calendar != clocks_.end())
    file_.calendar_zero_ns = static_cast<int64_t>(0 - calendar->second.to_boot_ns);
  for (const auto& [ids, name] : thread_names_) {
    if (processes_.count(ids.first) != 0) processes_[ids.first]->track(ids.second).name = name;
  }
  std::string list;
  for (const auto& [what, count] : left_out_)
    list.append(list.empty() ? "" : ", ").append(std::to_string(count)).append(" of ").append(what);
  if (!list.empty()) file_.notices.push_back("these packets are left out: " + list);
}

void track_events::read_rare_fields(const packet& next, sequence& own) {
  const message fields(next.bytes);
  if (fields.number_at(packet_field::sequence_flags) % 2 != 0 ||
      fields.number_at(other_packet_field::state_cleared) != 0) {
    own.texts.clear();
    own.default_clock = own.default_uuid = 0;
  }
  for (field_reader field(next.bytes); field.next();) {
    const message inner(field.bytes);
    if (field.id == packet_field::interned_data) {
      own.texts.read(field.bytes);
    } else if (field.id == packet_field::defaults) {
      own.default_clock = inner.number_at(packet_field::timestamp_clock_id);
      own.default_uuid = inner.message_at(packet_field::track_event).number_at(event_field::track_uuid);
    } else if (field.id == packet_field::clock_snapshot) {
      read_snapshot(inner, own);
    } else if (field.id == packet_field::track_descriptor) {
      read_descriptor(inner);
    } else if (field.id == other_packet_field::process_descriptor) {
      described_track unused;
      describe_process(inner, unused);
    } else if (field.id == other_packet_field::thread_descriptor) {
      describe_thread(inner, own.thread = {});
      own.thread_ns = 1000 * inner.number_at(other_track_field::reference_us);
    }
    for (const auto& [id, what] : other_data) {
      if (id == field.id) ++left_out_[what];
    }
  }
}

/// A snapshot ties its clocks to the boot clock, or else to one of them that is tied already.
void track_events::read_snapshot(const message& snapshot, sequence& own) {
  const auto is_own = [](uint64_t id) { return id >= clock_id::first_own && id < clock_id::end_of_own; };
  std::map<uint64_t, clock> read;
  snapshot.each(clock_field::clock, [&](const field_reader& field) {
    const message fields(field.bytes);
    const uint64_t unit_ns = larger<uint64_t>(fields.number_at(clock_unit_field), 1);
    if (read.size() < clock_id::end_of_own)
      read[fields.number_at(clock_field::id)] = {0, unit_ns, fields.number_at(clock_field::timestamp) * unit_ns,
                                                 fields.number_at(clock_field::is_incremental) != 0};
  });
  if (read.empty()) return;
  auto anchor = read.find(clock_id::boot);
  if (anchor == read.end())
    anchor = std::find_if(read.begin(), read.end(), [&](const auto& each) { return clocks_.count(each.first) != 0; });
  if (anchor == read.end()) anchor = read.begin();
  const auto tied = clocks_.find(anchor->first);
  const uint64_t boot_ns = anchor->second.latest_ns + (tied != clocks_.end() ? tied->second.to_boot_ns : 0);
  for (auto [id, each] : read) {
    each.to_boot_ns = boot_ns - each.latest_ns;
    if ((is_own(id) ? own.own_clocks : clocks_).insert_or_assign(id, each).second) file_.memory.charge(128);
  }
}

void track_events::read_descriptor(const message& fields) {
  described_track& track = track_with(fields.number_at(track_field::uuid));
  if (fields.has(track_field::parent_uuid)) track.parent_uuid = fields.number_at(track_field::parent_uuid);
  for (const uint32_t id : {uint32_t{track_field::name}, uint32_t{other_track_field::static_name},
                            uint32_t{other_track_field::atrace_name}}) {
    if (!fields.has(id)) continue;
    if (track.name.empty()) file_.memory.charge(fields.text_at(id).first(text_limit).size);
    track.name = cut_to(text_limit, fields.text_at(id));
  }
  if (fields.has(track_field::process)) describe_process(fields.message_at(track_field::process), track);
  if (fields.has(track_field::thread)) describe_thread(fields.message_at(track_field::thread), track);
  if (fields.has(track_field::counter)) {
    const message counter = fields.message_at(track_field::counter);
    const auto unit = static_cast<int64_t>(counter.number_at(counter_field::unit_multiplier));
    track.is_counter = true;
    track.counter_unit = unit != 0 ? static_cast<double>(unit) : 1;
    track.is_incremental = counter.number_at(counter_field::is_incremental) != 0;
  }
  if (track.saved != nullptr && !track.name.empty() && !track.is_counter) track.saved->name = track.name;
}

void track_events::describe_process(const message& fields, described_track& target) {
  target.process_id = small_id(fields.number_at(track_field::pid));
  saved_process& process = process_with(*target.process_id);
  const text name = fields.text_at(track_field::process_name);
  const text shown = name.size != 0 ? name : fields.text_at(other_track_field::command_line);
  if (shown.size != 0) process.facts.program = cut_to(text_limit, shown);
  if (fields.has(other_track_field::labels))
    process.label = cut_to(key_limit, fields.text_at(other_track_field::labels));
}

void track_events::describe_thread(const message& fields, described_track& target) {
  target.process_id = small_id(fields.number_at(track_field::pid));
  target.thread_id = small_id(fields.number_at(track_field::tid));
  const text name = fields.text_at(track_field::thread_name);
  if (name.size != 0 &&
      thread_names_.insert_or_assign({*target.process_id, *target.thread_id}, cut_to(key_limit, name)).second)
    file_.memory.charge(256);
}

/// Any packet with a time moves an incremental clock on.
std::optional<uint64_t> track_events::time_of(const packet& next, sequence& own) {
  if (!next.has_timestamp) {
    const message event(next.event);
    if (event.has(other_event_field::absolute_us)) return 1000 * event.number_at(other_event_field::absolute_us);
    if (!event.has(other_event_field::delta_us)) return {};
    return own.thread_ns += 1000 * event.number_at(other_event_field::delta_us);
  }
  uint64_t id = next.has_more ? message(next.bytes).number_at(packet_field::timestamp_clock_id) : 0;
  id = id != 0 ? id : own.default_clock;
  std::map<uint64_t, clock>& clocks = own.own_clocks.count(id) != 0 ? own.own_clocks : clocks_;
  const auto known = clocks.find(id);
  if (known == clocks.end()) {
    // A sequence's own clock means nothing without its snapshot, which a ring buffer may have overwritten.
    if (id >= clock_id::first_own && id < clock_id::end_of_own) return {};
    return next.timestamp;
  }
  clock& used = known->second;
  const uint64_t ns = next.timestamp * used.unit_ns;
  return used.to_boot_ns + (used.is_incremental ? used.latest_ns += ns : ns);
}

saved_process& track_events::process_with(uint32_t id) {
  saved_process*& process = processes_[id];
  if (process == nullptr) process = &file_.add_process(id != 0 ? id : first_spare_process_id);
  return *process;
}

track_events::described_track& track_events::track_with(uint64_t uuid) {
  const auto [track, is_new] = tracks_.try_emplace(uuid);
  if (is_new) file_.memory.charge(2 * sizeof(described_track));
  return track->second;
}

/// 0 for a track that belongs to no process.
uint32_t track_events::process_id_of(const described_track& track) const {
  constexpr int ancestor_limit = 100;
  const described_track* next = &track;
  for (int left = ancestor_limit; left != 0 && !next->process_id && next->parent_uuid != 0; --left) {
    const auto parent = tracks_.find(next->parent_uuid);
    if (parent == tracks_.end()) break;
    next = &parent->second;
  }
  return next->process_id.value_or(0);
}

saved_track& track_events::saved_track_of(described_track& track) {
  if (track.saved != nullptr) return *track.saved;
  saved_process& process = process_with(process_id_of(track));
  // All counters of a process share the track with the id 0, since a viewer gives each its own anyway.
  track.saved =
      track.thread_id || track.is_counter ? &process.track(track.thread_id.value_or(0)) : &process.add_track();
  track.saved->os_thread_id = track.saved->id;
  if (track.is_counter || !track.name.empty()) track.saved->name = track.is_counter ? "counters" : track.name;
  if (track.saved->name.empty())
    track.saved->name = track.thread_id ? "thread " + std::to_string(*track.thread_id) : "track";
  return *track.saved;
}

void track_events::read_event(const packet& next, const decoded_packets& block, sequence& own, uint64_t ns) {
  const uint64_t uuid = next.has_track_uuid ? next.track_uuid : own.default_uuid;
  described_track& track = uuid == 0 && own.thread.thread_id ? own.thread : track_with(uuid);
  full_event event{next,
                   saved_track_of(track),
                   own.texts.name_of(next),
                   own.texts.category_of(next, {}),
                   own.texts.arguments_of(next, block, arguments_),
                   ns};
  if (next.event_type == event_type::counter) return read_counter(event, track);
  if (next.event_type == event_type::begin) {
    add_half(event, piece::begin_only);
  } else if (next.event_type == event_type::end) {
    event.name = {};  // An end closes the innermost span, whatever it is called.
    add_half(event, piece::end_only);
    --event.ns;  // Its arrows belong to the span that it ends.
  } else if (next.event_type == event_type::instant) {
    add(event, saved_event::at(ns, record_kind::instant));
  } else {
    const message legacy = message(next.event).message_at(event_field::legacy);
    if (legacy.has(other_legacy_field::name_iid))
      event.name = own.texts.name(legacy.number_at(other_legacy_field::name_iid)).value;
    read_legacy_event(event, legacy);
  }
  if (next.event_has_more) read_flows(event);
}

void track_events::read_counter(const full_event& event, described_track& track) {
  const message fields(event.fields.event);
  const number given = fields.has(event_field::double_counter_value)
                           ? number{value_type::double_precision, fields.number_at(event_field::double_counter_value)}
                           : number{value_type::signed_integer, fields.number_at(other_event_field::counter_value)};
  track.counter_sum = (track.is_incremental ? track.counter_sum : 0) + to_double(given) * track.counter_unit;
  saved_event mark = saved_event::at(event.ns, record_kind::counter);
  mark.value = number_of(track.counter_sum);
  add({event.fields,
       event.track,
       track.name.empty() ? text("counter") : text(track.name),
       event.category,
       {},
       event.ns},
      mark);
}

/// Chrome's older macros give the phase that its JSON has.
void track_events::read_legacy_event(const full_event& event, const message& legacy) {
  const auto phase = static_cast<char>(legacy.number_at(legacy_field::phase));
  const auto is_one_of = [&](std::string_view phases) { return phases.find(phase) != std::string_view::npos; };
  const bool is_local = legacy.has(other_legacy_field::local_id);
  const uint64_t id = legacy.number_at(legacy_field::unscoped_id) | legacy.number_at(other_legacy_field::local_id) |
                      legacy.number_at(other_legacy_field::global_id);
  saved_process& process = *event.track.process;
  const uint64_t scoped_id = id + (is_local ? join_halves(process.facts.process_id, 0) : 0);
  const uint64_t end_ns = event.ns + 1000 * legacy.number_at(other_legacy_field::duration_us);
  if (phase == 'X' && end_ns >= event.ns && is_saved_time(end_ns)) {
    saved_event span;
    span.place_by_time(event.ns, end_ns);
    add(event, span);
  } else if (is_one_of("BE")) {
    add_half(event, phase == 'B' ? piece::begin_only : piece::end_only);
  } else if (is_one_of("iIRn")) {
    add(event, saved_event::at(event.ns, record_kind::instant));
  } else if (is_one_of("beSF")) {
    file_.add_async_end({{},
                         &process,
                         &event.track,
                         hash_of(event.category) + scoped_id,
                         id,
                         event.ns,
                         process.site_named({event.name, event.category}),
                         is_one_of("bS"),
                         !is_local,
                         false,
                         event.arguments});
  } else if (is_one_of("stf")) {
    flow_point point(flow_point::role_of(phase != 's', phase != 'f'), event.track, event.ns);
    point.awaits_span = phase == 'f' && legacy.number_at(legacy_field::bind_to_enclosing) == 0;
    file_.add_flow_point(hash_of_pair(event.name, event.category) + scoped_id, point);
  } else {
    ++left_out_["events of other kinds"];
  }
}

void track_events::read_flows(const full_event& event) {
  for (field_reader field(event.fields.event); field.next();) {
    if (field.id == other_event_field::flow || field.id == other_event_field::old_flow) {
      file_.add_flow_point(field.value, {flow_point::role::step, event.track, event.ns});
    } else if (field.id == other_event_field::last_flow || field.id == other_event_field::old_last_flow) {
      file_.add_flow_point(field.value, {flow_point::role::last_end, event.track, event.ns});
    } else if (field.id == event_field::legacy) {
      const message legacy(field.bytes);
      const uint64_t direction = legacy.number_at(other_legacy_field::flow_direction);  // 1 is in, 2 out and 3 both.
      if (direction != 0)
        file_.add_flow_point(legacy.number_at(other_legacy_field::bind_id),
                             {flow_point::role_of(direction != 2, direction != 1), event.track, event.ns});
    }
  }
}

void track_events::add(const full_event& event, saved_event added) {
  saved_process& process = *event.track.process;
  added.site_id = process.site_named({event.name, event.category});
  added.arguments = event.arguments;
  const bool has_own_name = event.name.size != process.sites[added.site_id].name.size();
  restorer_.restore(process, added, {}, has_own_name ? &event.name : nullptr);
  process.note_times(added);
  event.track.events.add(added);
}

void track_events::add_half(const full_event& event, piece part) {
  saved_event half = saved_event::at(event.ns, record_kind::span);
  half.part = part;
  event.track.has_halves = true;
  add(event, half);
}

}  // namespace tickline::command
