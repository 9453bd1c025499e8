#include "own_sequence.hpp"

namespace tickline::command {
namespace {

/// The uuid of a thread or a device ends in its track's id. Others are hashes, with this bit set.
constexpr uint64_t hashed_bit = uint64_t{1} << 63U;

/// Keeps the ids of one process apart from those of another.
constexpr uint64_t process_spread = 0x9E3779B97F4A7C15;

}  // namespace

bool own_sequence::starts_with(const packet& first) {
  // Other writers have the time or the defaults here too, and most keep to the order of the numbers.
  field_reader field(first.bytes);
  for (const uint32_t expected : {packet_field::sequence_id, packet_field::sequence_flags,
                                  packet_field::first_on_sequence, packet_field::clock_snapshot}) {
    if (!field.next() || field.id != expected) return false;
  }
  return !field.next();
}

own_sequence::own_sequence(saved_file& file, workspace& shared)
    : file_(file), shared_(shared), number_(file.processes.size()), process_(file.add_process(0)), texts_(file.memory) {
  process_.written_by = writer::tickline_without_details;
}

void own_sequence::read(const packet& next, const decoded_packets& block) {
  event_details_.clear();
  now_ns_ += next.timestamp;
  if (next.has_more) read_rare_fields(next.bytes);
  if (!next.has_event) return;
  if (is_saved_time(now_ns_)) read_event(next, block);
  note_corruption(texts_.take_missing() || !is_saved_time(now_ns_));
}

[[gnu::flatten]] bool own_sequence::read_leaf(const packet& begin, const packet& end, const decoded_packets& block) {
  const uint64_t begin_ns = now_ns_ + begin.timestamp;
  const uint64_t end_ns = begin_ns + end.timestamp;
  if (default_track_ == nullptr || begin.name_iid == 0 || end_ns < begin_ns || !is_saved_time(end_ns)) return false;
  const interned_texts::entry& named = texts_.name(begin.name_iid);
  if (!named.is_site_name) return false;
  saved_event span;
  span.place_by_time(begin_ns, now_ns_ = end_ns);
  span.site_id = named.site_id;
  span.kind = process_.sites[span.site_id].kind;
  if (begin.annotation_count != 0) {
    event_details_.clear();
    span.arguments = texts_.arguments_of(begin, block, shared_.arguments);
    shared_.restorer.restore(process_, span, event_details_, nullptr);
  }
  default_track_->add_leaf(span);
  return true;
}

bool own_sequence::finish() {
  for (auto& [id, open] : tracks_) open.finish(has_ending_);
  return has_ending_;
}

open_track& own_sequence::track_of(uint32_t id) {
  const auto known = tracks_.find(id);
  if (known != tracks_.end()) return known->second;
  return tracks_.try_emplace(id, process_, process_.track(id), shared_.is_corrupt).first->second;
}

/// Null for the track of a counter or an async span. Those of deep spans stand for their thread's.
open_track* own_sequence::track_with(uint64_t uuid) {
  if (uuid == default_uuid_ && default_track_ != nullptr) return default_track_;
  if ((uuid & hashed_bit) == 0) {
    open_track& found = track_of(low_half(uuid));
    if (uuid == default_uuid_) default_track_ = &found;
    return &found;
  }
  const auto deep = deep_tracks_.find(uuid);
  return deep != deep_tracks_.end() ? &track_of(deep->second) : nullptr;
}

void own_sequence::read_rare_fields(text bytes) {
  std::optional<message> descriptor;
  for (field_reader field(bytes); field.next();) {
    if (field.id == packet_field::interned_data) texts_.read(field.bytes);
    if (field.id == packet_field::detail) read_detail(field.bytes);
    if (field.id == packet_field::track_descriptor) descriptor.emplace(field.bytes);
    if (field.id != packet_field::defaults) continue;
    default_uuid_ = message(field.bytes).message_at(packet_field::track_event).number_at(event_field::track_uuid);
    default_track_ = nullptr;
  }
  if (descriptor) read_descriptor(*descriptor);  // Its details were waiting, so they are older.
}

void own_sequence::read_descriptor(const message& described) {
  const uint64_t uuid = described.number_at(track_field::uuid);
  const std::string_view name = view_of(described.text_at(track_field::name).first(2 * text_limit));
  if (described.has(track_field::process)) {
    const message process = described.message_at(track_field::process);
    process_.facts.process_id = low_half(process.number_at(track_field::pid)) & INT32_MAX;
    process_.facts.program = view_of(process.text_at(track_field::process_name).first(text_limit));
  } else if (described.has(track_field::thread)) {
    const message thread = described.message_at(track_field::thread);
    saved_track& track = track_of(low_half(uuid)).track;
    track.os_thread_id = low_half(thread.number_at(track_field::tid));
    track.name = view_of(thread.text_at(track_field::thread_name).first(text_limit));
  } else if ((uuid & hashed_bit) == 0) {
    track_of(low_half(uuid)).track.name = name;
  } else if (described.has(track_field::counter)) {
    if (counters_.emplace(uuid, name).second) file_.memory.charge(128 + name.size());
  } else if (const uint32_t parent = low_half(described.number_at(track_field::parent_uuid)); parent != 0) {
    if (deep_tracks_.emplace(uuid, parent).second) file_.memory.charge(64);
  }
}

void own_sequence::read_detail(text bytes) {
  details_.clear();
  for (field_reader field(bytes); field.next();) {
    if (field.id == detail_field::string) details_.texts.push_back(field.bytes);
    for (const char* at = field.bytes.data; field.id == detail_field::numbers && at != field.bytes.end();)
      details_.numbers.push_back(protozero::decode_varint(&at, field.bytes.end()));
  }
  const detail_tag tag = details_.tag();
  if (tag == detail_tag::event) {
    std::swap(event_details_, details_);
  } else if (tag == detail_tag::hidden) {
    const std::optional<saved_event> hidden = hidden_event(process_, details_);
    note_corruption(!hidden);
    if (hidden) track_of(details_.track_id()).add_hidden(*hidden);
  } else if (tag == detail_tag::hidden_end || tag == detail_tag::new_page) {
    track_of(details_.track_id()).take_hidden_end(tag == detail_tag::new_page, details_[end_number::goes_on] != 0);
  } else {
    note_corruption(!take_detail(process_, details_));
  }
}

void own_sequence::read_event(const packet& next, const decoded_packets& block) {
  const uint64_t uuid = next.has_track_uuid ? next.track_uuid : default_uuid_;
  if (next.event_type == event_type::counter) return read_counter(next, uuid);
  open_track* const open = track_with(uuid);
  if (open == nullptr) return read_async_end(next, block, uuid);
  if (next.event_type == event_type::end) return read_end(next, block, *open);
  if (next.event_type == event_type::none) return read_arrow_end(next, *open);
  const bool is_span = next.event_type == event_type::begin;
  if (!is_span && next.event_has_more && read_own_instant(next, block, *open)) return;
  saved_event added;
  added.place_by_time(now_ns_, now_ns_);
  const text name = find_site(next, added);
  added.kind = is_span ? process_.sites[added.site_id].kind : record_kind::instant;
  if (next.annotation_count != 0) added.arguments = texts_.arguments_of(next, block, shared_.arguments);
  restore(added, name);
  is_span ? open->begin(added) : open->add_mark(added);
}

/// Returns the name that the event is shown under.
text own_sequence::find_site(const packet& next, saved_event& target) {
  interned_texts::entry* const named = next.name_iid != 0 ? &texts_.name(next.name_iid) : nullptr;
  const text name = named != nullptr ? text(named->value) : texts_.name_of(next);
  if (!event_details_.empty()) target.site_id = process_.sites.declared_as(event_details_.site_in_file());
  if (named != nullptr && target.site_id != 0) {
    named->site_id = target.site_id;
    named->is_site_name = named->value == process_.sites[target.site_id].name;
  }
  if (named != nullptr) target.site_id = named->site_id;
  if (target.site_id == 0) target.site_id = process_.site_named({name, texts_.category_of(next, cpu_category::name)});
  return name;
}

void own_sequence::read_end(const packet& next, const decoded_packets& block, open_track& open) {
  step_counter::open_span* const span = open.find_ending();
  if (span == nullptr) return;
  span->event.end_ns = larger(span->event.begin_ns, now_ns_);
  // A span that was open at the end of a batch has had only its name.
  if (next.annotation_count != 0 || !event_details_.empty()) {
    text name = process_.sites[span->event.site_id].name;
    find_own_name({span->arguments, {}}, name);
    span->event.arguments = texts_.arguments_of(next, block, shared_.arguments);
    restore(span->event, name);
    span->arguments = view_of(span->event.arguments);
  }
  open.end();
}

void own_sequence::read_counter(const packet& next, uint64_t uuid) {
  const auto name = counters_.find(uuid);
  open_track* const open = track_with(default_uuid_);
  if (name == counters_.end() || open == nullptr) return note_corruption(true);
  saved_event mark;
  mark.place_by_time(now_ns_, now_ns_);
  mark.kind = record_kind::counter;
  mark.value = {value_type::double_precision, message(next.event).number_at(event_field::double_counter_value)};
  mark.site_id = process_.sites.declared_as(event_details_.site_in_file());
  if (mark.site_id == 0) mark.site_id = process_.site_named({name->second, cpu_category::name});
  restore(mark, name->second);
  open->add_mark(mark);
}

void own_sequence::read_arrow_end(const packet& next, open_track& open) {
  const message legacy = message(next.event).message_at(event_field::legacy);
  const auto what = legacy.number_at(legacy_field::phase) == 's' ? flow_point::role::start : flow_point::role::end;
  const uint64_t ns = now_ns_ + (legacy.number_at(legacy_field::bind_to_enclosing) != 0 ? 0 : 1);
  const uint64_t id = legacy.number_at(legacy_field::unscoped_id);
  file_.add_flow_point(id + ((id & crossing_arrow::id_bit) != 0 ? 0 : number_ * process_spread),
                       {what, open.track, ns});
}

void own_sequence::read_async_end(const packet& next, const decoded_packets& block, uint64_t uuid) {
  async_end end;
  end.process = &process_;
  end.key = uuid + number_ * process_spread;
  end.ns = now_ns_;
  end.is_begin = next.event_type == event_type::begin;
  if (end.is_begin)
    end.site_id = process_.site_named({texts_.name_of(next), texts_.category_of(next, cpu_category::name)});
  end.arguments = texts_.arguments_of(next, block, shared_.arguments);
  shared_.restorer.restore(end);
  file_.add_async_end(end);
}

bool own_sequence::read_own_instant(const packet& next, const decoded_packets& block, open_track& open) {
  const message fields(next.event);
  if (fields.text_at(event_field::category) != "tickline") return false;
  const bool is_loss = fields.text_at(event_field::name) == "tickline: events lost";
  if (!is_loss && fields.text_at(event_field::name) != "tickline: notes") return false;
  has_ending_ = has_ending_ || !is_loss;
  // One at a time, since all notes together are more than an event's arguments may be.
  packet one = next;
  one.annotation_count = 1;
  for (; one.first_annotation != next.first_annotation + next.annotation_count; ++one.first_annotation) {
    argument note;
    argument_reader({texts_.arguments_of(one, block, shared_.arguments), {}}).next(note);
    const std::string digits = std::to_string(note.bits);
    if (is_loss) process_.add_loss(!next.has_track_uuid ? &open.track : nullptr, note.bits, now_ns_);
    if (!is_loss)
      process_.notes.set(note.key, note.type == value_type::string ? note.string : text(digits), file_.memory);
  }
  return true;
}

void own_sequence::restore(saved_event& target, text name) {
  const bool has_own_name = view_of(name) != process_.sites[target.site_id].name;
  note_corruption(!shared_.restorer.restore(process_, target, event_details_, has_own_name ? &name : nullptr));
}

}  // namespace tickline::command
