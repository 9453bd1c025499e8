#include "saved_process.hpp"

#include <charconv>

namespace tickline::command {
namespace {

uint64_t to_count(text digits) noexcept {
  uint64_t count = 0;
  std::from_chars(digits.begin(), digits.end(), count);
  return count;
}

}  // namespace

void saved_notes::set(text key, text value, memory_allowance& memory) {
  if (key == "lost_events") {
    lost_events = to_count(value);
  } else if (key == "unmatched_link_ends") {
    unmatched_link_ends += to_count(value);
  } else if (key != "origin_ns" && key != "sources" && key != "tickline" && kept.size() < size_t{2} * note_limit) {
    const trace_note added = make_note(key, value);
    if (find_note(kept.data(), kept.size(), text_in(added.key))) return;
    memory.charge(sizeof added);
    kept.push_back(added);
  }
}

saved_process::saved_process(spool& shared, memory_allowance& allowance, uint32_t id)
    : storage(shared), memory(allowance), sites(allowance), async_spans(shared) {
  memory.charge(sizeof *this);
  facts.process_id = id;
}

saved_track& saved_process::track(uint32_t id) {
  const auto known = tracks_by_id_.find(id);
  if (known != tracks_by_id_.end()) return *known->second;
  if (id == 0 || id > INT32_MAX) {
    saved_track& added = add_track();
    return *(tracks_by_id_[id] = &added);
  }
  memory.charge(2 * sizeof(saved_track));
  tracks.push_back(std::make_unique<saved_track>(*this, storage, id));
  return *(tracks_by_id_[id] = tracks.back().get());
}

saved_track& saved_process::add_track() { return track(spare_track_id()); }

void saved_process::adopt_track(std::unique_ptr<saved_track> adopted) {
  adopted->process = this;
  if (tracks_by_id_.count(adopted->id) != 0) adopted->id = spare_track_id();
  tracks_by_id_[adopted->id] = adopted.get();
  tracks.push_back(std::move(adopted));
}

uint32_t saved_process::spare_track_id() {
  while (tracks_by_id_.count(next_spare_track_) != 0) ++next_spare_track_;
  return next_spare_track_;
}

void saved_process::add_loss(saved_track* on_track, uint64_t events, uint64_t ns) {
  memory.charge(2 * sizeof(saved_loss));
  (on_track != nullptr ? on_track->losses : losses).push_back({events, ns});
  marked_lost_events_ += events;
  times.include(ns, ns);
}

void saved_file::add_flow_point(uint64_t key, flow_point point) {
  point.first = key;
  // The greater comes first. In a trace of ours each arrow has a key of its own, and its ends may have been moved.
  point.last = point.track->process->written_by == writer::tickline ? 0 : ~point.ns;
  point.rank = static_cast<uint32_t>(point.what);
  flow_points.add(point);
}

void saved_file::add_async_end(async_end end) {
  end.first = end.ns;
  end.process->times.include(end.ns, end.ns);
  async_ends.add(end);
}

}  // namespace tickline::command
