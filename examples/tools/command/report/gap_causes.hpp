// Says why a queue stood idle. The longest gaps are known only after all tracks, so this takes a second reading.
#pragma once

#include <algorithm>
#include <map>

#include "findings.hpp"
#include "words.hpp"

namespace tickline::command {

/// It takes one process at a time.
class gap_causes final : public trace_consumer, event_sink {
 public:
  explicit gap_causes(std::vector<found_queue>& queues) {
    for (found_queue& queue : queues) queues_.emplace(queue.process, &queue);
  }

  event_sink& open_process(const process_facts& /*process*/) override {
    for (auto [place, end] = queues_.equal_range(process_count_++); place != end; ++place) {
      found_queue& queue = *place->second;
      for (idle_gap& gap : queue.gaps) watched_.emplace_back(queue, gap, queue.start_ns + gap.begin_ns);
    }
    std::sort(watched_.begin(), watched_.end(), [](auto& left, auto& right) { return left.begin_ns < right.begin_ns; });
    uint64_t reached_ns = 0;
    for (watched_gap& each : watched_) {
      each.reached_ns = reached_ns = larger(reached_ns, each.end_ns);
      for (const uint32_t track : each.queue->tracks) by_track_[track].push_back(&each);
    }
    return *this;
  }

  void close_process(event_sink& /*sink*/) override {
    for (watched_gap& each : watched_) each.gap->cause = cause_of(each);
    watched_.clear();
    by_track_.clear();
  }

 private:
  struct watched_gap {
    watched_gap(const found_queue& idle, idle_gap& found, uint64_t from_ns)
        : queue(&idle), gap(&found), begin_ns(from_ns), end_ns(from_ns + found.duration_ns) {}

    const found_queue* queue;
    idle_gap* gap;
    uint64_t begin_ns;
    uint64_t end_ns;
    uint64_t reached_ns = 0;  // The latest end of this and all earlier gaps.
    bool is_tracers = false;
    uint64_t next_end_ns = 0;  // Of the work that ended it.
    std::string waited_for;
    std::optional<link_place> submit;
    uint64_t arrival_ns = UINT64_MAX;
    std::map<uint32_t, std::map<std::string, int64_t>> self_ns;  // By thread and name.
  };

  void begin_batch(const batch_facts& batch) noexcept override { sites_ = batch.sites; }

  void begin_track(const track_facts& track) noexcept override {
    track_ = track.id;
    own_gaps_ = &by_track_[track.id];
    on_thread_ = track.os_thread_id != 0;
    const std::string name = string_of(track.name());
    track_names_[track.id] =
        name.empty() ? "the submitting thread" : (name.rfind("thread", 0) == 0 ? "" : "thread ") + name;
  }

  void begin_span(const event& span) noexcept override {
    if (is_hidden(span.kind)) return;
    around_.push_back(name_of(span, sites_));
    for (watched_gap* each : *own_gaps_) {
      if (span.begin_ns == each->end_ns) add_next_work(*each, span);
    }
    if (!on_thread_ || span.goes_on) return;
    const auto is_over = [&](const watched_gap& each) { return each.reached_ns <= span.begin_ns; };
    auto place = std::partition_point(watched_.begin(), watched_.end(), is_over);
    for (; place != watched_.end() && place->begin_ns < span.end_ns; ++place) {
      watched_gap& each = *place;
      if (span.begin_ns >= each.end_ns) continue;
      const auto ns = static_cast<int64_t>(smaller(span.end_ns, each.end_ns) - larger(span.begin_ns, each.begin_ns));
      each.self_ns[track_][string_of(around_.back())] += ns;
      each.self_ns[track_][around_.size() > 1 ? string_of(around_[around_.size() - 2]) : ""] -= ns;
    }
  }

  void end_span(const event& span) noexcept override {
    if (!is_hidden(span.kind)) around_.pop_back();
  }

  void add_arrow(const link_place& from, const link_place& to) noexcept override {
    for (watched_gap* each : by_track_[to.track]) {
      if (to.ns < each->end_ns || to.ns >= each->arrival_ns) continue;
      each->arrival_ns = to.ns;
      each->submit = from;
    }
  }

  static void add_next_work(watched_gap& watched, const event& span) {
    watched.next_end_ns = larger(watched.next_end_ns, span.end_ns);
    argument_reader reader(span.arguments);
    for (argument next; reader.next(next);) {
      if (next.key == "waited_for" && watched.waited_for.empty()) append_value(watched.waited_for, next);
      watched.is_tracers = watched.is_tracers || (next.key == "idle_cause" && next.string == "tracer");
    }
  }

  /// The host is blamed if it submitted in the gap's second half.
  std::string cause_of(watched_gap& watched) {
    if (watched.is_tracers) return "the tracer: its work on the host, or its own command buffers around the batches";
    const bool has_arrow = watched.submit && watched.arrival_ns <= watched.next_end_ns;
    const link_place submit = watched.submit.value_or(link_place{});
    const uint64_t ns = watched.gap->duration_ns;
    if (!has_arrow || submit.ns < watched.begin_ns + ns / 2) {
      if (!watched.waited_for.empty()) return "the work waited for " + watched.waited_for;
      if (!has_arrow) return "unknown: no arrow leads to the work";
      return "the driver or the device: the work was submitted " + rounded(watched.end_ns - submit.ns) + " before";
    }
    std::map<std::string, int64_t>& by_name = watched.self_ns[submit.track];
    by_name[""] += static_cast<int64_t>(ns);
    const auto [name, most_ns] = longest_in(by_name);
    std::map<std::string, int64_t> elsewhere;
    for (const auto& [track, spans] : watched.self_ns) {
      for (const auto& [other, other_ns] : spans)
        elsewhere[other] += track != submit.track && !other.empty() ? other_ns : 0;
    }
    const auto [other, other_ns] = longest_in(elsewhere);
    const std::string share = " for " + percent_of(most_ns, ns) + " of it";
    if (!name.empty()) return track_names_[submit.track] + " was in " + name + share;
    return (other_ns >= ns / 2 ? "other threads were in " + other + ", and " : "") + track_names_[submit.track] +
           " was outside every span" + share;
  }

  static std::pair<std::string, uint64_t> longest_in(const std::map<std::string, int64_t>& by_name) {
    const auto most = std::max_element(by_name.begin(), by_name.end(),
                                       [](const auto& left, const auto& right) { return left.second < right.second; });
    return {most->first, static_cast<uint64_t>(most->second)};
  }

  std::multimap<size_t, found_queue*> queues_;  // By process.
  size_t process_count_ = 0;
  std::vector<watched_gap> watched_;
  std::map<uint32_t, std::vector<watched_gap*>> by_track_;
  const std::vector<watched_gap*>* own_gaps_ = nullptr;
  site_names sites_;
  uint32_t track_ = 0;
  bool on_thread_ = false;
  std::map<uint32_t, std::string> track_names_;
  std::vector<text> around_;
};

}  // namespace tickline::command
