#include "event_log.hpp"

#include <utility>

#include "stored_process.hpp"

namespace tickline::command {
namespace {

// A block begins with its context: the batch, the track and the spans that are open. A reader needs that only after a
// block that is damaged.
constexpr auto context_tag = static_cast<entry_tag>(16);
constexpr auto batch_tag = static_cast<entry_tag>(17);
constexpr auto batch_end_tag = static_cast<entry_tag>(18);
constexpr auto track_tag = static_cast<entry_tag>(19);
constexpr auto begin_tag = static_cast<entry_tag>(20);
constexpr auto end_tag = static_cast<entry_tag>(21);
constexpr auto leaf_tag = static_cast<entry_tag>(22);
constexpr auto mark_tag = static_cast<entry_tag>(23);
constexpr auto loss_tag = static_cast<entry_tag>(24);
constexpr auto total_tag = static_cast<entry_tag>(25);
constexpr auto arrow_tag = static_cast<entry_tag>(26);
constexpr auto async_tag = static_cast<entry_tag>(27);
constexpr auto crossing_tag = static_cast<entry_tag>(28);
constexpr auto gap_tag = static_cast<entry_tag>(29);

enum event_flag : uint64_t { unfinished_flag = 1U << 12U, goes_on_flag = 1U << 13U, new_page_flag = 1U << 14U };

constexpr size_t block_bytes = size_t{256} * 1024;
constexpr size_t argument_byte_limit = 6144;  // The writers of other formats have room for so many, escaped.

}  // namespace

event_log::event_log(const process_facts& process, uint64_t key, block_packer& packer, block_sink sink)
    : program_(process.program),
      process_id_(process.process_id),
      start_(process.start),
      key_(key),
      packer_(packer),
      sink_(std::move(sink)) {
  entries_.clear();
  entries_.add(context_tag, {0});
}

void event_log::begin_batch(const batch_facts& batch) noexcept {
  batch_ = batch;
  has_track_ = false;
  entries_.add(batch_tag, {batch.read_ns, batch.last, batch.cleared_ns});
}

void event_log::begin_track(const track_facts& track) noexcept {
  track_ = track;
  has_track_ = true;
  entries_.add(track_tag, {track.id, track.os_thread_id, track.observed_ns, track.renames}, track.name());
  flush_if_full();
}

void event_log::add_event(entry_tag tag, const event& added, size_t depth) {
  const uint64_t flags = static_cast<uint64_t>(added.kind) | uint64_t{added.clock} << 4U |
                         (added.unfinished ? uint64_t{unfinished_flag} : 0) |
                         (added.goes_on ? uint64_t{goes_on_flag} : 0) | (added.new_page ? uint64_t{new_page_flag} : 0);
  const number value = is_mark(added.kind) ? added.value : number{};
  entries_.add(
      tag,
      {added.site_id, flags, zigzag(added.begin_ns - last_ns_), added.end_ns - added.begin_ns,
       zigzag(added.drawn_begin_ns - added.begin_ns), zigzag(added.drawn_end_ns - added.end_ns), added.invocation,
       static_cast<uint64_t>(value.type), value.bits, added.cycles, zigzag(uint64_t{added.depth} - depth)},
      added.arguments.bytes, added.arguments.empty() ? text() : added.arguments.signature);
  last_ns_ = tag == begin_tag ? added.begin_ns : added.end_ns;
  first_ns_ = smaller(first_ns_, added.begin_ns);
  has_content_ = true;
}

void event_log::begin_span(const event& span) noexcept {
  add_event(begin_tag, span, depth_);
  if (depth_ == stack_.size()) stack_.emplace_back();
  open_span& open = stack_[depth_++];
  open.span = span;
  open.bytes = view_of(span.arguments.bytes);
  open.signature = view_of(span.arguments.signature);
  flush_if_full();
}

void event_log::end_span(const event& span) noexcept {
  --depth_;
  event_count_ += span.goes_on || is_hidden(span.kind) ? 0 : 1;
  entries_.add(end_tag, {span.new_page});
}

void event_log::add_leaf(const event& span) noexcept {
  add_event(leaf_tag, span, depth_);
  event_count_ += span.goes_on || is_hidden(span.kind) ? 0 : 1;
  flush_if_full();
}

void event_log::add_mark(const event& mark) noexcept {
  add_event(mark_tag, mark, depth_);
  event_count_ += mark.kind < record_kind::async_begin ? 1 : 0;
  flush_if_full();
}

void event_log::add_loss(uint64_t events, uint64_t ns, bool on_track) noexcept {
  entries_.add(loss_tag, {events, ns, on_track});
  has_content_ = true;
}

void event_log::add_loops(const loop_total* totals, size_t count) noexcept {
  for (const loop_total* loop = totals; loop != totals + count; ++loop) {
    entries_.add(total_tag, {loop + 1 == totals + count, loop->parent, loop->site_id, static_cast<uint64_t>(loop->kind),
                             loop->clock, loop->imported, loop->name_hash, loop->count, loop->total_ns, loop->least_ns,
                             loop->most_ns, loop->cycles});
  }
  has_content_ = true;
}

void event_log::add_link(entry_tag tag, const link_place& first, const link_place& second, bool flag,
                         const packed_arguments& arguments) {
  has_track_ = false;
  entries_.add(tag,
               {flag, first.id, first.ns, first.host_begin_ns, first.site_id, first.track, first.follows_child,
                second.id, second.ns, second.host_begin_ns, second.site_id, second.track, second.follows_child},
               arguments.bytes, arguments.signature);
  if (tag != crossing_tag) first_ns_ = smaller(first_ns_, first.ns);
  has_content_ = true;
  event_count_ += 2;
  flush_if_full();
}

void event_log::add_arrow(const link_place& from, const link_place& to) noexcept {
  add_link(arrow_tag, from, to, false, {});
}

void event_log::add_crossing_arrow(const link_place& from, const link_place& to, bool owns_start) noexcept {
  add_link(crossing_tag, from, to, owns_start, {});
}

void event_log::add_gap(uint64_t begin_ns, uint64_t end_ns) noexcept { entries_.add(gap_tag, {begin_ns, end_ns}); }

void event_log::add_async_span(const link_place& begin, const link_place& end, bool unfinished,
                               const packed_arguments& arguments) noexcept {
  add_link(async_tag, begin, end, unfinished, arguments);
}

void event_log::end_batch(const batch_facts& batch) noexcept {
  batch_ = batch;
  entries_.add(batch_end_tag, {batch.lost_events, batch.unmatched_link_ends, batch.lost_before_clear});
}

void event_log::flush_if_full() {
  if (entries_.bytes.size() < block_bytes + 2 * context_bytes_) return;
  flush();
  add_context();
}

void event_log::add_context() {
  entries_.clear();
  last_ns_ = 0;
  entries_.add(context_tag, {event_count_, 1 + (has_track_ ? 1 + depth_ : 0)});
  entries_.add(batch_tag, {batch_.read_ns, batch_.last, batch_.cleared_ns});
  if (has_track_)
    entries_.add(track_tag, {track_.id, track_.os_thread_id, track_.observed_ns, track_.renames}, track_.name());
  for (size_t depth = 0; depth < depth_ && has_track_; ++depth) {
    open_span& open = stack_[depth];
    open.span.arguments = {open.bytes, open.signature};
    add_event(begin_tag, open.span, depth);
  }
  context_bytes_ = entries_.bytes.size();
}

void event_log::flush() {
  if (batch_.sites.end() != site_end_ || block_count_ == 0) write_state(false);
  is_complete_ = is_complete_ && entries_.complete;
  if (!is_complete_) return;
  block_header& block = entries_.block(block_kind::events, 0, key_);
  block.lane = block_count_++;
  sink_(packer_.pack(block));
}

void event_log::write_state(bool closes) {
  state_.clear();
  state_.add(entry_tag::process, {process_id_, start_.origin_ns, start_.boot_ahead_ns, 0, 0, 0, first_ns_}, program_);
  site_end_ = state_.add_sites(batch_.sites, closes ? 1 : larger(site_end_, 1U));
  for (size_t index = 0; index < batch_.note_count && closes; ++index)
    state_.add(entry_tag::note, {0}, text_in(batch_.notes[index].key), text_in(batch_.notes[index].value));
  is_complete_ = is_complete_ && state_.complete;
  if (is_complete_) sink_(packer_.pack(state_.block(block_kind::state, closes ? block_header::closes : 0, key_)));
}

void event_log::finish() {
  flush();
  write_state(true);
  if (!is_complete_) throw std::bad_alloc();
}

namespace {

/// Whatever the blocks hold, the sink gets its calls in an order that it can rely on.
class event_player : immovable {
 public:
  event_player(const process_outline& outline, block_loader& loader, event_sink& sink)
      : outline_(outline), loader_(loader), sink_(&sink) {
    facts_.sites = outline.image().sites;
    facts_.program = outline.facts.program;
    facts_.process_id = outline.facts.process_id;
    const timeline& start = outline.facts.start;
    facts_.origin_ns = static_cast<int64_t>(start.origin_ns) >= 0 ? start.origin_ns : 0;
    facts_.boot_ahead_ns = start.boot_ahead_ns;
    stack_.resize(depth_limit);
  }

  void take(const block_header& header, std::string_view body) {
    entry_reader entry(body);
    if (!loader_.note(entry.next() && entry.tag == context_tag)) return;
    const bool follows = header.lane == next_block_;
    next_block_ = header.lane + 1;
    last_ns_ = 0;
    uint64_t known_entries = follows ? entry[1] : 0;
    if (!follows) skip_to(entry[0]);
    bool is_sound = true;
    while (entry.next()) {
      if (known_entries == 0) {
        is_sound = take(entry) && is_sound;
        continue;
      }
      --known_entries;
      if (entry.tag == begin_tag) last_ns_ += unzigzag(entry[2]);
    }
    give_leaves();
    loader_.note(is_sound && entry.is_sound());
  }

  void finish() {
    if (has_ended_) return;
    if (in_batch_ && !facts_.last) end_batch();
    if (!in_batch_) begin_batch(facts_.read_ns, true);
    end_batch();
  }

 private:
  struct open_span {
    event span;
    std::string bytes;
    std::string signature;
  };

  void skip_to(uint64_t event_count) {
    end_track();
    loops_.clear();
    unreported_ += event_count - smaller(event_count, event_count_);
    event_count_ = event_count;
  }

  /// A sink takes many leaves faster than one at a time.
  void give_leaves() {
    if (!leaves_.empty()) tell(sink_, &event_sink::add_leaves, leaves_.data(), leaves_.size());
    leaves_.clear();
  }

  bool take(const entry_reader& entry) {
    if (entry.tag != leaf_tag || leaves_.size() == 64) give_leaves();
    if (entry.tag == batch_tag && !has_ended_) {
      // After damage it may be the same batch, whose tracks so far must not begin again.
      if (in_batch_ && entry[0] != facts_.read_ns && !facts_.last) end_batch();
      if (!in_batch_) facts_.cleared_ns = entry[2];
      if (!in_batch_) begin_batch(entry[0], entry[1] != 0);
      return true;
    }
    if (!in_batch_) return false;
    if (entry.tag == leaf_tag || entry.tag == begin_tag || entry.tag == mark_tag) return take_event(entry);
    if (entry.tag == end_tag && depth_ != 0) {
      stack_[depth_ - 1].span.new_page = entry[0] != 0;
      pop();
    } else if (entry.tag == track_tag) {
      begin_track(entry);
    } else if (entry.tag == loss_tag) {
      tell(sink_, &event_sink::add_loss, entry[0], entry[1], entry[2] != 0 && in_track_);
    } else if (entry.tag == gap_tag && in_track_) {
      tell(sink_, &event_sink::add_gap, entry[0], entry[1]);
    } else if (entry.tag == total_tag) {
      return take_total(entry);
    } else if (entry.tag == arrow_tag || entry.tag == crossing_tag || entry.tag == async_tag) {
      return take_link(entry);
    } else if (entry.tag == batch_end_tag) {
      stated_lost_ = entry[0];
      facts_.unmatched_link_ends = entry[1];
      facts_.lost_before_clear = entry[2];
      end_batch();
    }
    return true;
  }

  void begin_batch(uint64_t read_ns, bool last) {
    facts_.read_ns = read_ns;
    facts_.last = last;
    in_batch_ = true;
    tell(sink_, &event_sink::begin_batch, facts_);
  }

  void end_batch() {
    end_track();
    if (unreported_ != 0) tell(sink_, &event_sink::add_loss, unreported_, facts_.read_ns, false);
    own_lost_ += std::exchange(unreported_, 0);
    facts_.lost_events = stated_lost_ + own_lost_;
    facts_.notes = outline_.notes.data();
    facts_.note_count = facts_.last ? outline_.notes.size() : 0;
    tell(sink_, &event_sink::end_batch, facts_);
    in_batch_ = false;
    has_ended_ = facts_.last;
  }

  void begin_track(const entry_reader& entry) {
    end_track();
    track_ = {{low_half(entry[0]), low_half(entry[1]), {}}, entry[2], entry[3] != 0};
    entry.text_at(0).copy(at_offset<char>(track_.name_slots, 0), sizeof track_.name_slots);
    in_track_ = true;
    tell(sink_, &event_sink::begin_track, track_);
  }

  void end_track() {
    while (depth_ != 0) pop();
    in_track_ = false;
  }

  void pop() {
    const event& span = stack_[--depth_].span;
    event_count_ += span.goes_on || is_hidden(span.kind) ? 0 : 1;
    tell(sink_, &event_sink::end_span, span);
  }

  bool take_event(const entry_reader& entry) {
    event found{};
    found.site_id = low_half(entry[0]);
    found.kind = kind_of(low_half(entry[1]));
    found.clock = static_cast<uint8_t>(entry[1] >> 4U);
    found.unfinished = (entry[1] & unfinished_flag) != 0;
    found.goes_on = (entry[1] & goes_on_flag) != 0;
    found.new_page = (entry[1] & new_page_flag) != 0;
    found.begin_ns = last_ns_ + unzigzag(entry[2]);
    found.end_ns = found.begin_ns + entry[3];
    found.drawn_begin_ns = found.begin_ns + unzigzag(entry[4]);
    found.drawn_end_ns = found.end_ns + unzigzag(entry[5]);
    found.invocation = entry[6];
    found.value = {static_cast<value_type>(entry[7]), entry[8]};
    found.cycles = entry[9];
    found.depth = low_half(smaller<uint64_t>(depth_ + unzigzag(entry[10]), depth_limit - 1));
    found.arguments = {entry.text_at(0), entry.text_at(1)};
    last_ns_ = entry.tag == begin_tag ? found.begin_ns : found.end_ns;
    if (!in_track_ || entry[0] >= site_limit || is_mark(found.kind) != (entry.tag == mark_tag) ||
        (depth_ == depth_limit && entry.tag != mark_tag) ||
        found.arguments.bytes.size + found.arguments.signature.size > argument_byte_limit) {
      return false;
    }
    if (entry.tag != begin_tag) {
      event_count_ += found.goes_on || is_hidden(found.kind) || found.kind >= record_kind::async_begin ? 0 : 1;
      entry.tag == leaf_tag ? leaves_.push_back(found) : tell(sink_, &event_sink::add_mark, found);
      return true;
    }
    open_span& open = stack_[depth_++];
    open.span = found;
    open.span.arguments = {open.bytes.assign(entry.text_at(0)), open.signature.assign(entry.text_at(1))};
    tell(sink_, &event_sink::begin_span, open.span);
    return true;
  }

  bool take_total(const entry_reader& entry) {
    const record_kind kind = kind_of(low_half(entry[3]));
    if (entry[1] >= loop_total::first_parent + loops_.size() || entry[2] >= site_limit || is_mark(kind)) return false;
    loops_.push_back({low_half(entry[1]), low_half(entry[2]), kind, static_cast<uint8_t>(entry[4]), entry[5] != 0,
                      entry[6], entry[7], entry[8], entry[9], entry[10], entry[11]});
    if (entry[0] == 0) return true;
    end_track();
    tell(sink_, &event_sink::add_loops, loops_.data(), loops_.size());
    loops_.clear();
    return true;
  }

  bool take_link(const entry_reader& entry) {
    const auto place_at = [&entry](size_t first) {
      return link_place{entry[first],
                        entry[first + 1],
                        entry[first + 2],
                        low_half(entry[first + 3]) % site_limit,
                        low_half(entry[first + 4]),
                        entry[first + 5] != 0};
    };
    const packed_arguments arguments{entry.text_at(0), entry.text_at(1)};
    if (arguments.bytes.size + arguments.signature.size > argument_byte_limit) return false;
    end_track();
    event_count_ += 2;
    if (entry.tag == arrow_tag) tell(sink_, &event_sink::add_arrow, place_at(1), place_at(7));
    if (entry.tag == async_tag)
      tell(sink_, &event_sink::add_async_span, place_at(1), place_at(7), entry[0] != 0, arguments);
    if (entry.tag == crossing_tag)
      tell(sink_, &event_sink::add_crossing_arrow, place_at(1), place_at(7), entry[0] != 0);
    return true;
  }

  const process_outline& outline_;
  block_loader& loader_;
  event_sink* sink_;
  batch_facts facts_;
  track_facts track_;
  std::vector<open_span> stack_;
  size_t depth_ = 0;
  std::vector<event> leaves_;
  std::vector<loop_total> loops_;
  uint64_t last_ns_ = 0;
  uint64_t next_block_ = 0;
  uint64_t event_count_ = 0;
  uint64_t stated_lost_ = 0;
  uint64_t own_lost_ = 0;
  uint64_t unreported_ = 0;
  bool in_batch_ = false;
  bool in_track_ = false;
  bool has_ended_ = false;
};

}  // namespace

void play_events(const stored_process& process, const process_outline& outline, block_loader& loader,
                 trace_consumer& consumer, event_sink& sink) {
  event_player player(outline, loader, sink);
  std::string body;
  for (const block_place& place : process.blocks) {
    const block_header header = place.source->header_at(place.offset);
    if (header.kind == block_kind::events && loader.load(place, header, body)) player.take(header, body);
  }
  player.finish();
  consumer.close_process(sink);
}

}  // namespace tickline::command
