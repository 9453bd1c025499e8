#include "saved_process.hpp"

#include <algorithm>
#include <charconv>
#include <tickline/core/loop_table.hpp>

namespace tickline::command {
namespace {

constexpr size_t table_byte_limit = size_t{1} << 30U;
constexpr size_t site_byte_limit = size_t{32} << 20U;

std::string cut_to(size_t limit, text whole) {
  std::string kept(smaller(limit, whole.size), '\0');
  kept.resize(copy_cut(kept.data(), limit, whole));
  return kept;
}

/// 1.0 wrote no details, and these kinds have a category of their own.
record_kind kind_in_category(text category) noexcept {
  if (category == "invocation") return record_kind::invocation;
  return category == "wait" ? record_kind::wait : record_kind::span;
}

uint64_t to_count(text digits) noexcept {
  uint64_t count = 0;
  std::from_chars(digits.begin(), digits.end(), count);
  return count;
}

}  // namespace

void saved_store::charge(size_t bytes) {
  table_bytes += bytes;
  if (table_bytes > table_byte_limit)
    throw past_limit("its processes, tracks and names take more than the limit of 1 GiB");
}

saved_process::saved_process(saved_store& shared, uint32_t id)
    : store(shared), async_ends(shared.events), flow_points_(shared.events) {
  store.charge(sizeof *this);
  facts.process_id = id;
}

saved_track& saved_process::track(uint32_t id) {
  const auto known = tracks_by_id_.find(id);
  if (known != tracks_by_id_.end()) return *known->second;
  if (id == 0 || id > INT32_MAX) {
    saved_track& added = add_track();
    return *(tracks_by_id_[id] = &added);
  }
  store.charge(2 * sizeof(saved_track));
  tracks.push_back(std::make_unique<saved_track>(store.events, id));
  return *(tracks_by_id_[id] = tracks.back().get());
}

saved_track& saved_process::add_track() {
  while (tracks_by_id_.count(next_spare_track_) != 0) ++next_spare_track_;
  return track(next_spare_track_);
}

uint32_t saved_process::site_named(text name, text category) {
  const uint64_t hash = hash_of_pair(name, category);
  const auto known = sites_by_name_.find(hash);
  if (known != sites_by_name_.end()) return known->second;
  // The rest of the room is for categories.
  if (name.size != 0 && (sites.size() > site_limit - 1024 || site_bytes_ > site_byte_limit))
    return site_named({}, category);
  saved_site added{cut_to(text_limit, name), cut_to(key_limit, category), {}, {}};
  added.clock = has_details ? costless_clock : 0;
  if (is_ours && !has_details) added.kind = kind_in_category(category);
  return sites_by_name_[hash] = add_site(std::move(added));
}

uint32_t saved_process::add_site(saved_site added) {
  if (sites.size() == site_limit) throw past_limit("a process has more than the limit of 131,071 sites and categories");
  const size_t bytes = added.name.size() + added.category.size() + added.source.size() + added.function.size();
  store.charge(sizeof added + bytes);
  site_bytes_ += bytes;
  sites.push_back(std::move(added));
  return low_half(sites.size() - 1);
}

uint32_t saved_process::declared_site(uint64_t id) const {
  const auto known = declared_sites_.find(id);
  return known != declared_sites_.end() ? known->second : 0;
}

bool saved_process::take_detail(const saved_detail& found) {
  if (found.tag() == detail_tag::process) {
    if (!is_origin(found[0]) || !is_saved_time(found[0] + found[1])) return false;
    is_ours = has_details = true;
    facts.start = {found[0], found[1]};
  } else if (found.tag() == detail_tag::site) {
    uint32_t id = declared_site(found[0]);
    if (id == 0) {
      id = add_site({cut_to(text_limit, found.text_at(0)), cut_to(key_limit, found.text_at(1)),
                     cut_to(text_limit, found.text_at(2)), cut_to(text_limit, found.text_at(3)),
                     static_cast<uint8_t>(found[1]), found[3] != 0});
      declared_sites_[found[0]] = id;
    }
    if (found[2] != 0) sites_by_name_[hash_of_pair(found.text_at(0), found.text_at(1))] = id;
  } else if (found.tag() == detail_tag::track) {
    saved_track& declared = track(low_half(found[0]));
    declared.os_thread_id = low_half(found[1]);
    declared.name = cut_to(text_limit, found.text_at(0));
    if (!loops_.empty()) declared.loops.push_back(std::exchange(loops_, {}));
  }
  return found.tag() != detail_tag::loop || take_loop(found);
}

bool saved_process::take_loop(const saved_detail& found) {
  const uint32_t site_id = declared_site(found[1]);
  if (site_id == 0 || found[0] >= loop_total::first_parent + loops_.size() || loops_.size() == loop_node_limit ||
      found[2] > static_cast<uint32_t>(record_kind::call))
    return false;
  store.charge(sizeof(loop_total));
  loops_.push_back({low_half(found[0]), site_id, static_cast<record_kind>(found[2]), sites[site_id].clock,
                    found[3] != 0, found[4], found[5], found[6], found[7], found[8], found[9]});
  return true;
}

std::optional<saved_event> saved_process::hidden_event(const saved_detail& found) const {
  saved_event hidden;
  hidden.site_id = declared_site(found[1]);
  hidden.kind = kind_of(low_half(found[2]));
  hidden.unfinished = (found[2] & detail_flag::unfinished) != 0;
  hidden.new_page = (found[2] & detail_flag::new_page) != 0;
  const bool is_link = hidden.kind >= record_kind::async_begin && hidden.kind <= record_kind::flow_in;
  hidden.place_by_time(saved_zero_ns + found[3], saved_zero_ns + found[3] + (is_link ? 0 : found[4]));
  hidden.invocation = found[5];
  hidden.begin_shift_ns = found[6];
  hidden.end_shift_ns = found[7];
  if (hidden.site_id == 0 || !(is_link || is_hidden(hidden.kind)) || hidden.end_ns < hidden.begin_ns ||
      !is_saved_time(hidden.end_ns))
    return {};
  return hidden;
}

void saved_process::set_note(text key, text value) {
  if (key == "lost_events") {
    stated_lost_events = to_count(value);
  } else if (key == "unmatched_link_ends") {
    unmatched_link_ends += to_count(value);
  } else if (key == "clock" && value == foreign_clock) {
    has_foreign_clock = true;
  } else if (key != "origin_ns" && key != "sources" && key != "tickline" && notes.size() < size_t{2} * note_limit) {
    store.charge(sizeof(trace_note));
    add_note(key, value);
  }
}

void saved_process::add_note(text key, text value) {
  trace_note added{};
  set_text(added.key, key);
  set_text(added.value, value);
  const auto has_key = [&](const trace_note& earlier) { return text_in(earlier.key) == text_in(added.key); };
  if (std::none_of(notes.begin(), notes.end(), has_key)) notes.push_back(added);
}

void saved_process::add_loss(saved_track* on_track, uint64_t events, uint64_t ns) {
  store.charge(2 * sizeof(saved_loss));
  (on_track != nullptr ? on_track->losses : losses).push_back({events, ns});
  marked_lost_events += events;
  note_time(ns);
}

void saved_process::add_flow_point(uint64_t key, const flow_point& point) {
  saved_event queued;
  queued.first = key;
  // The greater comes first. In a trace of ours each arrow has a key of its own, and its ends may have been moved.
  queued.last = has_details ? 0 : ~point.ns;
  queued.rank = static_cast<uint32_t>(point.what);
  queued.begin_ns = queued.end_ns = point.ns;
  queued.site_id = point.track;
  queued.invocation = point.count;
  queued.unfinished = point.awaits_span;
  flow_points_.add(queued);
}

void saved_process::pair_flow_points() {
  uint64_t arrows = 0;
  const auto place = [&](saved_event point, record_kind kind) {
    saved_track& host = track(point.site_id);
    point.first = point.last = host.counts_arrow_ends ? point.invocation : point.begin_ns - (point.unfinished ? 1 : 0);
    point.kind = kind;
    point.value = number_of(arrows);
    host.arrow_ends.add(point);
    ++unmatched_link_ends;
  };
  std::optional<saved_event> start;
  bool is_start_used = false;
  for (event_cursor cursor(flow_points_); const saved_event* const next = cursor.current(); cursor.advance()) {
    const auto what = static_cast<flow_point::role>(next->rank);
    const bool is_paired = what != flow_point::role::start && start && start->first == next->first;
    if (is_paired) {
      ++arrows;
      place(*start, record_kind::flow_out);
      place(*next, record_kind::flow_in);
      unmatched_link_ends -= std::exchange(is_start_used, true) ? 0 : 1;
    } else {
      ++unmatched_link_ends;
    }
    if (what == flow_point::role::end) continue;
    start = *next;
    is_start_used = is_paired;
  }
}

void saved_process::add_async_end(uint64_t key, bool is_start, const link_place& end, bool unfinished) {
  saved_event mark;
  mark.place_by_time(end.ns, end.ns);
  mark.kind = is_start ? record_kind::async_begin : record_kind::async_end;
  mark.site_id = end.site_id;
  mark.value = number_of(end.id);
  mark.invocation = key;
  mark.begin_shift_ns = end.track;
  mark.unfinished = unfinished;
  async_ends.add(mark);
  note_time(end.ns);
}

void saved_process::note_times(const saved_event& added) {
  note_time(added.begin_ns);
  note_time(added.end_ns);
  if (added.invocation != 0 && ++invocation_spans_ % invocation_sample_step == 0)
    invocation_samples_ns.push_back(added.begin_ns);
}

}  // namespace tickline::command
