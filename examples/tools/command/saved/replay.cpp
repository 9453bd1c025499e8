// Tells a sink about a saved process what the process itself would have.
#include <algorithm>
#include <tickline/output/json_text.hpp>

#include "nesting.hpp"
#include "readers.hpp"

namespace tickline::command {
namespace {

/// What all tracks of a process share.
struct playback {
  [[nodiscard]] uint64_t on_timeline(uint64_t saved_ns, uint64_t shift_ns = 0) const noexcept {
    const uint64_t ns = zero_ns + (is_saved_time(saved_ns + shift_ns) ? saved_ns + shift_ns : saved_ns);
    return ns - smaller(ns, saved_zero_ns);
  }

  saved_process& process;
  event_sink& sink;
  uint64_t zero_ns;
  uint64_t gap_ns;
  event_queue arrow_ends;  // In the order of their arrows.
  batch_facts facts{};
  bool has_loop_totals = false;
  uint64_t too_deep = 0;
};

class track_player {
 public:
  track_player(playback& shared, saved_track& track)
      : shared_(shared),
        sink_(shared.sink),
        track_(track),
        events_(track.events),
        arrow_ends_(track.arrow_ends),
        last_ns_(shared.facts.origin_ns - smaller(shared.facts.origin_ns, shared.gap_ns)) {
    facts_.id = track.id;
    facts_.os_thread_id = track.os_thread_id;
    facts_.renames = !track.name.empty() && shared.process.is_ours;
    copy_cut(reinterpret_cast<char*>(facts_.name_slots), sizeof facts_.name_slots, track.name);
  }

  /// One batch: all that begins before `cut_ns`.
  void play(uint64_t cut_ns) {
    cut_ns_ = cut_ns;
    const bool is_last = cut_ns == UINT64_MAX;
    const bool has_facts = facts_.renames || !track_.loops.empty() || !track_.losses.empty();
    if (size_ == 0 && !has_more() && !(is_last && has_facts)) return;
    for (size_t index = 0; index < track_.loops.size() && is_last; ++index)
      tell(&sink_, &event_sink::add_loops, track_.loops[index].data(), track_.loops[index].size());
    tell(&sink_, &event_sink::begin_track, facts_);
    for (const saved_loss& loss : std::exchange(track_.losses, {}))
      tell(&sink_, &event_sink::add_loss, loss.events, shared_.on_timeline(loss.ns), true);
    for (; has_more(); events_.advance()) take(*events_.current());
    const uint64_t next_place = events_.current() != nullptr ? events_.current()->first : UINT64_MAX;
    while (size_ != 0 && top().last <= next_place && top().end_ns < cut_ns) pop();
    if (is_last) return place_arrow_ends(UINT64_MAX);
    begin_open_spans();
    while (begun_ != 0) tell(&sink_, &event_sink::end_span, so_far(*stack_[--begun_]));
    facts_.observed_ns = shared_.on_timeline(cut_ns);
  }

 private:
  struct level {
    event span;
    uint64_t last;
    uint64_t begin_ns;  // These two are the file's.
    uint64_t end_ns;
    uint64_t ceiling;  // An event inside it may end at this, plus a gap for each count.
    bool has_child;
    std::string arguments;
  };

  [[nodiscard]] bool has_more() const noexcept {
    return events_.current() != nullptr && events_.current()->begin_ns < cut_ns_;
  }
  level& top() noexcept { return *stack_[size_ - 1]; }

  void take(const saved_event& next) {
    const uint64_t ended = next.first - (next.kind == page_cost ? 1 : 0);
    while (size_ != 0 && top().last <= ended) pop();
    if (next.kind == page_cost) {
      if (size_ != 0) top().span.new_page = true;
      return;
    }
    if (size_ == depth_limit && !is_mark(next.kind)) {
      ++shared_.too_deep;
      return;
    }
    place_arrow_ends(track_.counts_arrow_ends ? next.first : next.begin_ns);
    begin_open_spans();
    if (size_ == stack_.size()) stack_.push_back(std::make_unique<level>());
    level& added = *stack_[size_];
    describe(next, added.span);
    if (size_ != 0 && next.kind < record_kind::async_begin) top().has_child = true;
    if (is_mark(next.kind)) return tell(&sink_, &event_sink::add_mark, added.span);
    added.last = next.last;
    added.begin_ns = next.begin_ns;
    added.end_ns = next.end_ns;
    added.ceiling = added.span.drawn_end_ns - shared_.gap_ns * next.last;
    added.has_child = false;
    if (next.arguments.size != 0) added.span.arguments.bytes = added.arguments.assign(view_of(next.arguments));
    ++size_;
    if (awaiting_ends_.empty() || is_hidden(next.kind)) return;
    for (const saved_event& end : std::exchange(awaiting_ends_, {})) place_arrow_end(end);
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

    // As `spacing` does. Times that have their gaps already stay as they are.
    const uint64_t gap_ns = shared_.gap_ns;
    const uint64_t shown_ns = shared_.on_timeline(source.begin_ns);
    // A span may have been drawn early to hold a child on another clock, which would otherwise be pushed along.
    const bool is_widened = shown_ns < target.begin_ns && target.begin_ns < shared_.on_timeline(source.end_ns);
    const uint64_t begin_ns = gap_ns != 0 || is_widened ? shown_ns : target.begin_ns;
    const uint64_t end_ns = gap_ns != 0 ? shared_.on_timeline(source.end_ns) : target.end_ns;
    const uint64_t latest_ns = size_ != 0 ? top().ceiling + gap_ns * source.last : UINT64_MAX;
    const uint64_t least_ns = gap_ns * (source.last - source.first);
    target.drawn_begin_ns = last_ns_ = larger(smaller(begin_ns, latest_ns - least_ns), last_ns_ + gap_ns);
    target.drawn_end_ns = larger(smaller(end_ns, latest_ns), target.drawn_begin_ns + least_ns);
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
        tell(&sink_, &event_sink::begin_span, open.span);
      } else {
        tell(&sink_, &event_sink::begin_span, so_far(open));
      }
    }
  }

  void pop() {
    place_arrow_ends(track_.counts_arrow_ends ? top().last : larger(top().end_ns, top().begin_ns + 1));
    const event& ended = stack_[--size_]->span;
    last_ns_ = ended.drawn_end_ns;
    begin_open_spans();
    begun_ > size_ ? tell(&sink_, &event_sink::end_span, ended) : tell(&sink_, &event_sink::add_leaf, ended);
    begun_ = size_;
  }

  /// Those before `limit` belong to the innermost span that is drawn.
  void place_arrow_ends(uint64_t limit) {
    for (; arrow_ends_.current() != nullptr && arrow_ends_.current()->first < limit; arrow_ends_.advance()) {
      const saved_event& found = *arrow_ends_.current();
      found.unfinished ? awaiting_ends_.push_back(found) : place_arrow_end(found);
    }
  }

  void place_arrow_end(const saved_event& found) {
    size_t depth = size_;
    while (depth != 0 && is_hidden(stack_[depth - 1]->span.kind)) --depth;
    if (depth == 0) return;
    const level& host = *stack_[depth - 1];
    saved_event end;
    end.first = end.last = 2 * found.value.bits + (found.kind == record_kind::flow_in ? 1 : 0);
    end.begin_ns = host.span.drawn_begin_ns;
    end.end_ns =
        smaller(end.begin_ns + (found.begin_ns - smaller(found.begin_ns, host.begin_ns)), host.span.drawn_end_ns);
    end.site_id = track_.id;
    end.unfinished = host.has_child;
    shared_.arrow_ends.add(end);
  }

  playback& shared_;
  event_sink& sink_;
  saved_track& track_;
  event_cursor events_;
  event_cursor arrow_ends_;
  std::vector<saved_event> awaiting_ends_;
  track_facts facts_;
  std::vector<std::unique_ptr<level>> stack_;
  size_t size_ = 0;
  size_t begun_ = 0;
  uint64_t last_ns_;
  uint64_t cut_ns_ = 0;
};

void play_arrows(playback& shared) {
  link_place from{};
  for (event_cursor cursor(shared.arrow_ends); const saved_event* const next = cursor.current(); cursor.advance()) {
    const link_place place{next->first / 2, next->end_ns, next->begin_ns, 0, next->site_id, next->unfinished};
    if (next->first % 2 == 0) {
      from = place;
    } else if (from.id == place.id && from.host_begin_ns <= place.ns) {
      tell(&shared.sink, &event_sink::add_arrow, from, place);
      shared.process.unmatched_link_ends -= 2;
    }
  }
}

using open_async_spans = std::multimap<uint64_t, std::pair<link_place, bool>>;

/// Of those with the end's key, the latest that has its name, or else the latest.
open_async_spans::iterator find_begin(open_async_spans& open, const saved_event& end) {
  constexpr int look_back_limit = 256;
  auto found = open.end();
  auto next = open.upper_bound(end.invocation);
  for (int left = look_back_limit; left != 0 && next != open.begin() && (--next)->first == end.invocation; --left) {
    if (next->second.first.site_id == end.site_id) return next;
    if (found == open.end()) found = next;
  }
  return found;
}

void play_async_spans(playback& shared) {
  constexpr size_t open_limit = size_t{1} << 20U;
  open_async_spans open;
  for (event_cursor cursor(shared.process.async_ends); const saved_event* const next = cursor.current();
       cursor.advance()) {
    const link_place place{next->value.bits, shared.on_timeline(next->first), 0,
                           next->site_id,    low_half(next->begin_shift_ns),  false};
    const auto begin = next->kind == record_kind::async_end ? find_begin(open, *next) : open.end();
    if (next->kind == record_kind::async_begin && open.size() < open_limit) {
      open.emplace(next->invocation, std::pair(place, next->unfinished));
    } else if (begin != open.end()) {
      const auto [start, unfinished] = begin->second;
      tell(&shared.sink, &event_sink::add_async_span, start,
           link_place{start.id, place.ns, 0, start.site_id, place.track, false}, unfinished || next->unfinished,
           packed_arguments{});
      open.erase(begin);
    } else {
      ++shared.process.unmatched_link_ends;
    }
  }
  for (const auto& [key, begin] : open) {
    link_place end = begin.first;
    end.ns = shared.facts.read_ns;
    tell(&shared.sink, &event_sink::add_async_span, begin.first, end, true, packed_arguments{});
  }
}

/// The bytes of a site_table.
std::vector<uint64_t> make_site_table(const saved_process& process) {
  const auto texts_of = [](const saved_site& site) {
    return site_texts{site.name, site.category, {}, site.source, site.function};
  };
  uint32_t text_bytes = 0;
  for (const saved_site& site : process.sites) text_bytes += texts_of(site).stored_size();
  const uint32_t count = low_half(process.sites.size());
  std::vector<uint64_t> memory(site_table_bytes(count, text_bytes) / sizeof(uint64_t) + 1);
  auto& table = *new (memory.data()) site_table{};
  start_site_table(table, count, text_bytes);
  for (uint32_t id = 1; id < count; ++id)
    add_site(table, texts_of(process.sites[id]), process.sites[id].clock, process.sites[id].named_by_function);
  return memory;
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

void play_batches(playback& shared, std::vector<uint64_t> cuts_ns) {
  saved_process& process = shared.process;
  batch_facts& facts = shared.facts;
  std::vector<std::unique_ptr<track_player>> players(process.tracks.size());
  cuts_ns.push_back(UINT64_MAX);
  for (const uint64_t cut_ns : cuts_ns) {
    facts.last = cut_ns == UINT64_MAX;
    facts.read_ns = shared.on_timeline(smaller(cut_ns, process.latest_ns));
    tell(&shared.sink, &event_sink::begin_batch, facts);
    for (size_t index = 0; index < players.size(); ++index) {
      if (!players[index]) players[index] = std::make_unique<track_player>(shared, *process.tracks[index]);
      players[index]->play(cut_ns);
      if (facts.last) players[index].reset();
    }
    if (!facts.last) tell(&shared.sink, &event_sink::end_batch, facts);
  }
  play_arrows(shared);
  play_async_spans(shared);
  if (shared.too_deep != 0) process.add_loss(nullptr, shared.too_deep, process.latest_ns);
  for (const saved_loss& loss : process.losses)
    tell(&shared.sink, &event_sink::add_loss, loss.events, shared.on_timeline(loss.ns), false);
  facts.lost_events = larger(process.stated_lost_events, process.marked_lost_events);
  facts.unmatched_link_ends = process.unmatched_link_ends;
  facts.notes = process.notes.data();
  facts.note_count = process.notes.size();
  tell(&shared.sink, &event_sink::end_batch, facts);
}

}  // namespace

uint64_t replay(saved_process& process, uint64_t zero_ns, trace_consumer& consumer) {
  read_costs(process.notes.data(), process.notes.size(), process.facts);
  event_sink& sink = consumer.open_process(process.facts);
  uint32_t gap_ns = 0;
  for (const event_sink* each = &sink; each != nullptr; each = each->next_sink) gap_ns |= each->gap_ns();
  playback shared{process, sink, zero_ns, gap_ns, event_queue(process.store.events)};
  process.pair_flow_points();
  uint64_t strays = 0;
  for (size_t index = 0, count = process.tracks.size(); index < count; ++index) {
    saved_track& track = *process.tracks[index];
    shared.has_loop_totals = shared.has_loop_totals || !track.loops.empty();
    if (track.has_halves) strays += pair_halves(track, process.latest_ns);
    if (!track.is_counted && (shared.gap_ns != 0 || !process.is_ours)) count_events(process, track);
  }
  const std::vector<uint64_t> sites = make_site_table(process);
  shared.facts.sites = site_names({reinterpret_cast<const char*>(sites.data()), sites.size() * sizeof sites[0]});
  shared.facts.program = process.facts.program;
  shared.facts.process_id = process.facts.process_id;
  shared.facts.origin_ns = is_saved_time(process.facts.start.origin_ns) ? process.facts.start.origin_ns : 0;
  shared.facts.boot_ahead_ns = process.facts.start.boot_ahead_ns;
  play_batches(shared,
               consumer.prefers_one_batch() ? std::vector<uint64_t>() : choose_cuts(process.invocation_samples_ns));
  consumer.close_process(sink);
  return strays;
}

}  // namespace tickline::command
