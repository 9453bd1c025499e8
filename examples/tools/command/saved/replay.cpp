// Tells a sink about a saved process what the process itself would have.
#include <algorithm>
#include <tickline/read/spacing.hpp>

#include "readers.hpp"
#include "work_pool.hpp"

namespace tickline::command {
namespace {

using piece = saved_event::piece;

/// An arrow's end that has found its span. They are sorted by arrow, with the start first.
struct bound_end : sort_key {
  link_place place{};
  bool is_start = false;
};

constexpr size_t leaf_limit = 32;
constexpr size_t leaf_argument_bytes = 16384;  // More than those of any one event.

/// What all tracks of a process share.
// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): `leaf_arguments` is written before it is read.
struct playback {
  playback(saved_file& whole, saved_process& played, event_sink* target, uint32_t gap)
      : file(whole), process(played), sink(target), gap_ns(gap), bound_ends(played.storage) {
    const timeline& start = process.facts.start;
    facts.program = process.facts.program.empty() ? text("process") : text(process.facts.program);
    facts.process_id = process.facts.process_id;
    facts.origin_ns = is_saved_time(start.origin_ns) ? start.origin_ns : 0;
    facts.boot_ahead_ns = start.boot_ahead_ns;
    facts.unmatched_link_ends = process.notes.unmatched_link_ends;
    has_loop_totals = std::any_of(process.tracks.begin(), process.tracks.end(),
                                  [](const auto& track) { return !track->loops.empty(); });
    if (gap_ns != 0) place_by_steps(process);
  }

  [[nodiscard]] uint64_t on_timeline(uint64_t saved_ns, uint64_t shift_ns = 0) const noexcept {
    const uint64_t ns = origin_ns + (is_saved_time(saved_ns + shift_ns) ? saved_ns + shift_ns : saved_ns);
    return ns - smaller(ns, saved_origin_ns);
  }

  saved_file& file;
  saved_process& process;
  event_sink* sink;  // Null in a pass that only finds the spans of crossing arrows.
  const uint64_t gap_ns;
  const uint64_t origin_ns = process.facts.start.origin_ns;
  const uint64_t saved_origin_ns = process.saved_origin_ns;
  sorted_queue<bound_end> bound_ends;
  batch_facts facts{};
  bool has_loop_totals = false;
  uint64_t too_deep = 0;
  std::array<event, leaf_limit> leaves{};
  std::array<char, leaf_argument_bytes> leaf_arguments;
};

class track_player {
 public:
  track_player(playback& shared, saved_track& track)
      : shared_(shared), sink_(shared.sink), track_(track), events_(track.events), arrow_ends_(track.arrow_ends) {
    spacing_.start(shared.facts.origin_ns - smaller(shared.facts.origin_ns, shared.gap_ns), shared.gap_ns);
    facts_.id = track.id;
    facts_.os_thread_id = track.os_thread_id;
    facts_.renames = !track.name.empty() && shared.process.is_ours();
    copy_cut(reinterpret_cast<char*>(facts_.name_slots), sizeof facts_.name_slots, track.name);
  }

  /// One batch: all that begins before `cut_ns`.
  void play(uint64_t cut_ns) {
    cut_ns_ = cut_ns;
    const bool is_last = cut_ns == UINT64_MAX;
    const bool has_facts = facts_.renames || !track_.loops.empty() || !track_.losses.empty() || !track_.gaps.empty();
    if (size_ == 0 && !has_more() && !(is_last && has_facts)) return;
    for (size_t index = 0; index < track_.loops.size() && is_last; ++index)
      tell(sink_, &event_sink::add_loops, track_.loops[index].data(), track_.loops[index].size());
    tell(sink_, &event_sink::begin_track, facts_);
    if (!std::exchange(has_begun_, true)) tell_losses();
    while (has_more()) take_next();
    tell_leaves();
    const uint64_t next_place = events_.current() != nullptr ? events_.current()->first : UINT64_MAX;
    while (size_ != 0 && top().last <= next_place && top().end_ns < cut_ns) pop();
    if (is_last) return place_arrow_ends(UINT64_MAX);
    begin_open_spans();
    while (begun_ != 0) tell(sink_, &event_sink::end_span, so_far(*stack_[--begun_]));
    facts_.observed_ns = shared_.on_timeline(cut_ns);
  }

 private:
  struct level {
    event span;
    uint64_t last;
    uint64_t begin_ns;  // These two are the file's.
    uint64_t end_ns;
    uint64_t ceiling;
    bool has_child;
    std::string arguments;
  };

  [[nodiscard]] bool has_more() const noexcept {
    return events_.current() != nullptr && events_.current()->begin_ns < cut_ns_;
  }
  level& top() noexcept { return *stack_[size_ - 1]; }

  void tell_losses() {
    for (const saved_range& gap : track_.gaps)
      tell(sink_, &event_sink::add_gap, shared_.on_timeline(gap.begin_ns), shared_.on_timeline(gap.end_ns));
    for (const saved_loss& loss : track_.losses)
      tell(sink_, &event_sink::add_loss, loss.events, shared_.on_timeline(loss.ns), true);
  }

  void take_next() {
    const saved_event& next = *events_.current();
    const uint64_t ended = next.first - (next.part == piece::page_cost ? 1 : 0);
    while (size_ != 0 && top().last <= ended) pop();
    if (next.part == piece::page_cost) {
      if (size_ != 0) top().span.new_page = true;
    } else if (size_ == depth_limit && !is_mark(next.kind)) {
      ++shared_.too_deep;
    } else {
      place_arrow_ends(track_.arrow_placing == placing::by_step ? next.first : next.begin_ns);
      begin_open_spans();
      if (size_ != 0 && next.kind < record_kind::async_begin) top().has_child = true;
      if (!is_mark(next.kind)) return take_span(next);
      tell_leaves();
      describe(next, leaves_[0]);
      tell(sink_, &event_sink::add_mark, leaves_[0]);
    }
    events_.advance();
  }

  /// Only the event after a span tells whether it is a leaf, as most are. Leaves are told several at a time.
  void take_span(const saved_event& next) {
    if (leaf_count_ == leaves_.size() || leaf_arguments_.size() - leaf_bytes_ < next.arguments.size) tell_leaves();
    event& span = leaves_[leaf_count_];
    describe(next, span);
    span.arguments.bytes.data = leaf_arguments_.data() + leaf_bytes_;
    copy_bytes(leaf_arguments_.data() + leaf_bytes_, next.arguments.data, next.arguments.size);
    const uint64_t last = next.last;
    const saved_range times{next.begin_ns, next.end_ns};
    events_.advance();
    const saved_event* const after = events_.current();
    if ((after == nullptr || (after->first >= last && after->part != piece::page_cost)) && times.end_ns < cut_ns_ &&
        arrow_ends_.current() == nullptr && awaiting_ends_.empty()) {
      spacing_.end(span.drawn_end_ns);
      leaf_bytes_ += span.arguments.bytes.size;
      ++leaf_count_;
    } else {
      push(span, last, times);
    }
  }

  void push(const event& span, uint64_t last, saved_range times) {
    if (size_ == stack_.size()) stack_.push_back(std::make_unique<level>());
    level& added = *stack_[size_++];
    added.span = span;
    added.span.arguments.bytes = added.arguments.assign(view_of(span.arguments.bytes));
    added.last = last;
    added.begin_ns = times.begin_ns;
    added.end_ns = times.end_ns;
    added.ceiling = spacing_.ceiling_inside(span.drawn_end_ns, last);
    added.has_child = false;
    tell_leaves();
    if (awaiting_ends_.empty() || is_hidden(added.span.kind)) return;
    for (const arrow_end& end : std::exchange(awaiting_ends_, {})) place_arrow_end(end);
  }

  void tell_leaves() {
    if (leaf_count_ != 0) tell(sink_, &event_sink::add_leaves, leaves_.data(), leaf_count_);
    leaf_count_ = leaf_bytes_ = 0;
  }

  void describe(const saved_event& source, event& target) {
    target.begin_ns = shared_.on_timeline(source.begin_ns, source.begin_shift_ns);
    target.end_ns = is_mark(source.kind)
                        ? target.begin_ns
                        : larger(target.begin_ns, shared_.on_timeline(source.end_ns, source.end_shift_ns));
    target.invocation = is_mark(source.kind) && size_ != 0 ? top().span.invocation : source.invocation;
    target.value = source.value;
    target.arguments.bytes = source.arguments;
    target.site_id = source.site_id;
    target.depth = low_half(size_);
    target.kind = source.kind == record_kind::pass && !shared_.has_loop_totals ? record_kind::span : source.kind;
    target.clock = shared_.process.sites[source.site_id].clock;
    target.unfinished = source.unfinished;
    target.new_page = source.new_page;

    // Times that have their gaps already stay as they are.
    const uint64_t gap_ns = shared_.gap_ns;
    const uint64_t shown_ns = shared_.on_timeline(source.begin_ns);
    // A span may have been drawn early to hold a child on another clock, which would otherwise be pushed along.
    const bool is_widened = shown_ns < target.begin_ns && target.begin_ns < shared_.on_timeline(source.end_ns);
    target.drawn_begin_ns = gap_ns != 0 || is_widened ? shown_ns : target.begin_ns;
    target.drawn_end_ns = gap_ns != 0 ? shared_.on_timeline(source.end_ns) : target.end_ns;
    spacing_.place(target.drawn_begin_ns, target.drawn_end_ns, {source.first, source.last},
                   size_ != 0 ? top().ceiling : spacing::no_ceiling);
  }

  [[nodiscard]] event so_far(const level& open) const noexcept {
    event span = open.span;
    span.end_ns = span.drawn_end_ns = larger(span.begin_ns, shared_.on_timeline(cut_ns_));
    span.unfinished = span.goes_on = true;
    span.new_page = false;
    return span;
  }

  /// A span begins only once something lies in it, so that most can be leaves.
  void begin_open_spans() {
    for (; begun_ < size_; ++begun_) {
      const level& open = *stack_[begun_];
      if (open.end_ns < cut_ns_) {
        tell(sink_, &event_sink::begin_span, open.span);
      } else {
        tell(sink_, &event_sink::begin_span, so_far(open));
      }
    }
  }

  void pop() {
    tell_leaves();
    place_arrow_ends(track_.arrow_placing == placing::by_step ? top().last : larger(top().end_ns, top().begin_ns + 1));
    const event& ended = stack_[--size_]->span;
    spacing_.end(ended.drawn_end_ns);
    begin_open_spans();
    begun_ > size_ ? tell(sink_, &event_sink::end_span, ended) : tell(sink_, &event_sink::add_leaf, ended);
    begun_ = size_;
  }

  /// Those before `limit` belong to the innermost span that is drawn.
  void place_arrow_ends(uint64_t limit) {
    for (; arrow_ends_.current() != nullptr && arrow_ends_.current()->first < limit; arrow_ends_.advance()) {
      const arrow_end& found = *arrow_ends_.current();
      found.awaits_span ? awaiting_ends_.push_back(found) : place_arrow_end(found);
    }
  }

  void place_arrow_end(const arrow_end& found) {
    size_t depth = size_;
    while (depth != 0 && is_hidden(stack_[depth - 1]->span.kind)) --depth;
    if (depth == 0) return;
    const level& host = *stack_[depth - 1];
    const uint64_t host_begin_ns = host.span.drawn_begin_ns;
    const uint64_t ns = smaller(host_begin_ns + (found.ns - smaller(found.ns, host.begin_ns)), host.span.drawn_end_ns);
    const link_place place{found.arrow, ns, host_begin_ns, 0, track_.id, host.has_child};
    if (found.crosses) {
      crossing_arrow& arrow = shared_.file.crossing_arrows[found.arrow];
      (found.is_start ? arrow.from : arrow.to).place = place;
    } else if (sink_ != nullptr) {
      shared_.bound_ends.add({{2 * found.arrow + (found.is_start ? 0 : 1)}, place, found.is_start});
    }
  }

  playback& shared_;
  event_sink* sink_;
  saved_track& track_;
  event_queue::cursor events_;
  sorted_queue<arrow_end>::cursor arrow_ends_;
  std::vector<arrow_end> awaiting_ends_;
  track_facts facts_;
  std::vector<std::unique_ptr<level>> stack_;
  std::array<event, leaf_limit>& leaves_ = shared_.leaves;
  std::array<char, leaf_argument_bytes>& leaf_arguments_ = shared_.leaf_arguments;
  size_t leaf_count_ = 0;
  size_t leaf_bytes_ = 0;
  size_t size_ = 0;
  size_t begun_ = 0;
  spacing spacing_;
  uint64_t cut_ns_ = 0;
  bool has_begun_ = false;
};

void play_arrows(playback& shared) {
  link_place from{};
  for (sorted_queue<bound_end>::cursor ends(shared.bound_ends); ends.current() != nullptr; ends.advance()) {
    const link_place& place = ends.current()->place;
    if (ends.current()->is_start) {
      from = place;
    } else if (from.id == place.id && from.host_begin_ns <= place.ns) {
      tell(shared.sink, &event_sink::add_arrow, from, place);
      shared.facts.unmatched_link_ends -= 2;
    }
  }
}

void play_crossing_arrows(playback& shared, uint32_t file_number) {
  constexpr uint32_t file_shift = 40;
  const auto on_own_clock = [&](const crossing_arrow::end& end) {
    link_place place = end.place.value_or(link_place{});
    const uint64_t shift_ns = shared.origin_ns - end.track->process->facts.start.origin_ns;
    place.id |= crossing_arrow::id_bit | uint64_t{file_number} << file_shift;
    place.ns += shift_ns;
    place.host_begin_ns += shift_ns;
    return place;
  };
  for (const size_t index : shared.process.crossing_arrows) {
    const crossing_arrow& arrow = shared.file.crossing_arrows[index];
    const link_place from = on_own_clock(arrow.from);
    const link_place to = on_own_clock(arrow.to);
    if (!arrow.from.place || !arrow.to.place || from.host_begin_ns > to.ns) continue;
    tell(shared.sink, &event_sink::add_crossing_arrow, from, to, arrow.from.track->process == &shared.process);
    --shared.facts.unmatched_link_ends;
  }
}

void play_async_spans(playback& shared) {
  for (sorted_queue<async_span>::cursor spans(shared.process.async_spans); spans.current() != nullptr;
       spans.advance()) {
    const async_span& span = *spans.current();
    const auto place = [&](uint64_t ns, const saved_track* track) {
      return link_place{span.id, shared.on_timeline(ns), 0, span.site_id, track != nullptr ? track->id : 0, false};
    };
    tell(shared.sink, &event_sink::add_async_span, place(span.begin_ns, span.begin_track),
         place(span.end_ns, span.end_track), span.unfinished, packed_arguments{span.arguments, {}});
  }
}

/// Totals keep every stretch of an invocation's work until their batch ends, so many of those need several batches.
std::vector<uint64_t> choose_cuts(std::vector<uint64_t> samples_ns) {
  constexpr size_t samples_a_batch = 250'000 / saved_process::invocation_sample_step;
  std::vector<uint64_t> cuts_ns;
  if (samples_ns.size() < 4 * samples_a_batch) return cuts_ns;
  std::sort(samples_ns.begin(), samples_ns.end());
  for (size_t index = samples_a_batch; index < samples_ns.size(); index += samples_a_batch)
    cuts_ns.push_back(samples_ns[index]);
  return cuts_ns;
}

using track_list = std::vector<saved_track*>;

/// Lists that can be played at the same time. The first has every track whose events have to do with another's. They
/// follow from the file alone, so no result depends on the number of threads.
std::vector<track_list> divide_tracks(const playback& shared) {
  constexpr uint64_t part_limit = 16;
  constexpr uint64_t least_part_events = 100'000;
  const auto stands_alone = [&](const saved_track& track) {
    return !shared.has_loop_totals && !shared.process.has_invocations() && !track.is_device() &&
           track.arrow_ends.empty() && track.losses.empty();
  };
  uint64_t free_events = 0;
  std::vector<uint64_t> events(1);
  for (const auto& track : shared.process.tracks)
    (stands_alone(*track) ? free_events : events[0]) += track->events.size();
  events.resize(std::clamp<uint64_t>(free_events / least_part_events, 1, part_limit));
  std::vector<track_list> parts(events.size());
  for (const auto& track : shared.process.tracks) {
    const auto emptiest = stands_alone(*track) ? std::min_element(events.begin(), events.end()) : events.begin();
    parts[static_cast<size_t>(emptiest - events.begin())].push_back(track.get());
    *emptiest += stands_alone(*track) ? track->events.size() : 0;
  }
  parts.erase(std::remove_if(parts.begin() + 1, parts.end(), std::mem_fn(&track_list::empty)), parts.end());
  return parts;
}

/// Leaves the last batch open.
void play_tracks(playback& shared, const track_list& tracks, std::vector<uint64_t> cuts_ns) {
  const saved_process& process = shared.process;
  batch_facts& facts = shared.facts;
  std::vector<std::unique_ptr<track_player>> players(tracks.size());
  cuts_ns.push_back(UINT64_MAX);
  for (const uint64_t cut_ns : cuts_ns) {
    facts.last = cut_ns == UINT64_MAX;
    facts.read_ns = process.times.empty() ? facts.origin_ns : shared.on_timeline(smaller(cut_ns, process.times.end_ns));
    tell(shared.sink, &event_sink::begin_batch, facts);
    for (size_t index = 0; index < players.size(); ++index) {
      if (!players[index]) players[index] = std::make_unique<track_player>(shared, *tracks[index]);
      players[index]->play(cut_ns);
      if (facts.last) players[index].reset();
    }
    if (!facts.last) tell(shared.sink, &event_sink::end_batch, facts);
  }
}

/// On several threads, if the consumer takes a process in parts. Leaves the last batch of `whole` open.
void play_all_tracks(playback& whole, trace_consumer& consumer) {
  saved_process& process = whole.process;
  const std::vector<track_list> lists = consumer.prefers_one_batch() ? std::vector<track_list>() : divide_tracks(whole);
  std::deque<playback> parts;
  if (lists.size() > 1) {
    whole.facts.last = false;  // An empty batch tells the consumer which process the parts are of.
    tell(whole.sink, &event_sink::begin_batch, whole.facts);
    tell(whole.sink, &event_sink::end_batch, whole.facts);
  }
  for (event_sink* sink = nullptr;
       parts.size() + 1 < lists.size() && (sink = consumer.open_part(*whole.sink)) != nullptr;) {
    playback& part = parts.emplace_back(whole.file, process, sink, 0);
    part.facts.sites = whole.facts.sites;
    part.facts.unmatched_link_ends = 0;
  }
  if (parts.size() + 1 != lists.size() || parts.empty()) {
    track_list all;
    for (const auto& track : process.tracks) all.push_back(track.get());
    return play_tracks(
        whole, all,
        consumer.prefers_one_batch() ? std::vector<uint64_t>() : choose_cuts(process.invocation_samples_ns));
  }
  for (const auto& track : process.tracks) track->events.seal();
  work_pool().run(lists.size(), [&](size_t index, size_t /*thread*/) {
    playback& part = index == 0 ? whole : parts[index - 1];
    play_tracks(part, lists[index], {});
    if (index != 0) tell(part.sink, &event_sink::end_batch, part.facts);
  });
  for (const playback& part : parts) whole.too_deep += part.too_deep;
}

void play_ending(playback& shared) {
  const saved_process& process = shared.process;
  for (const saved_loss& loss : process.losses)
    tell(shared.sink, &event_sink::add_loss, loss.events, shared.on_timeline(loss.ns), false);
  if (shared.too_deep != 0) tell(shared.sink, &event_sink::add_loss, shared.too_deep, shared.facts.read_ns, false);
  shared.facts.lost_events = process.lost_events() + shared.too_deep;
  shared.facts.notes = process.notes.kept.data();
  shared.facts.note_count = process.notes.kept.size();
  tell(shared.sink, &event_sink::end_batch, shared.facts);
}

/// A process is closed before the next is read, so the far ends of its arrows have to be found beforehand.
void place_crossing_arrows(saved_file& file, uint32_t gap_ns) {
  for (const auto& process : file.processes) {
    if (process->crossing_arrows.empty()) continue;
    playback silent(file, *process, nullptr, gap_ns);
    for (const auto& track : process->tracks) {
      if (!track->arrow_ends.empty()) track_player(silent, *track).play(UINT64_MAX);
    }
  }
}

site_table_copy copy_sites(const saved_sites& sites) {
  std::vector<site_facts> facts(sites.end());
  for (uint32_t id = 1; id < sites.end(); ++id) facts[id] = sites[id].facts();
  return site_table_copy(facts);
}

}  // namespace

void replay(saved_file& file, uint32_t file_number, trace_consumer& consumer) {
  bool is_first = true;
  for (const auto& process : file.processes) {
    if (process->is_empty()) continue;
    process_facts facts{file.path, process->facts.program, process->facts.process_id, process->facts.start};
    read_costs(process->notes.kept.data(), process->notes.kept.size(), facts);
    event_sink& sink = consumer.open_process(facts);
    if (std::exchange(is_first, false)) place_crossing_arrows(file, widest_gap_ns(sink));
    const site_table_copy sites = copy_sites(process->sites);
    playback shared(file, *process, &sink, widest_gap_ns(sink));
    shared.facts.sites = sites.names();
    play_all_tracks(shared, consumer);
    play_arrows(shared);
    play_crossing_arrows(shared, file_number);
    play_async_spans(shared);
    play_ending(shared);
    consumer.close_process(sink);
  }
}

}  // namespace tickline::command
