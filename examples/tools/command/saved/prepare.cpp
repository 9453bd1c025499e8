// Makes what a reader has found fit to be replayed: spans that are whole and nest, and links that have both ends.
#include <map>
#include <set>

#include "producers.hpp"
#include "readers.hpp"
#include "saved_arguments.hpp"

namespace tickline::command {
namespace {

using piece = saved_event::piece;

/// Makes spans of the begins and ends that stand apart.
class half_pairing {
 public:
  explicit half_pairing(saved_track& track) noexcept
      : process_(*track.process), track_(track), whole_(process_.storage) {}

  /// Returns how many ends had no begin.
  uint64_t pair() {
    uint64_t strays = 0;
    for (event_queue::cursor events(track_.events); events.current() != nullptr; events.advance()) {
      const saved_event& next = *events.current();
      if (next.part == piece::begin_only) {
        begin(next);
      } else if (next.part != piece::end_only) {
        whole_.add(next);
      } else if (open_.empty()) {
        ++strays;
      } else {
        end(find_begin(next), next.begin_ns, next.arguments);
      }
    }
    while (!open_.empty()) end_unfinished();
    track_.events.swap(whole_);
    return strays;
  }

 private:
  void begin(saved_event span) {
    if (open_.size() == size_t{16} * depth_limit) end_unfinished();
    span.part = piece::whole;
    span.rank = low_half(open_.size());
    open_.push_back({span, std::string(view_of(span.arguments))});
    if (span.unfinished) end_unfinished();
  }

  /// The latest that has the end's name, or else the latest.
  [[nodiscard]] size_t find_begin(const saved_event& end) const {
    constexpr size_t look_back_limit = 256;
    const std::string& name = process_.sites[end.site_id].name;
    const size_t first = name.empty() ? open_.size() : open_.size() - smaller(open_.size(), look_back_limit);
    for (size_t index = open_.size(); index-- != first;) {
      if (process_.sites[open_[index].event.site_id].name == name) return index;
    }
    return open_.size() - 1;
  }

  void end(size_t index, uint64_t ns, text more_arguments) {
    saved_event& span = open_[index].event;
    span.arguments = joined_.join(open_[index].arguments, more_arguments);
    span.last = span.end_ns = ns;
    whole_.add(span);
    open_.erase(open_.begin() + static_cast<std::ptrdiff_t>(index));
  }

  void end_unfinished() {
    open_.back().event.unfinished = true;
    end(open_.size() - 1, process_.times.end_ns, {});
  }

  saved_process& process_;
  saved_track& track_;
  event_queue whole_;
  std::vector<step_counter::open_span> open_;
  saved_arguments joined_;
};

/// The further tracks that a track's spans go to when it has no place for them.
class overflow_tracks {
 public:
  explicit overflow_tracks(const saved_track& first) noexcept : first_(first) {}

  void add(saved_event span) {
    if (!by_end_.empty() && (by_end_.begin()->first <= span.begin_ns || by_end_.size() == track_limit)) {
      auto free = by_end_.extract(by_end_.begin());
      free.key() = span.end_ns;
      by_end_.insert(std::move(free))->second.add_leaf(span);
      return;
    }
    saved_track& added = first_.process->add_track();
    added.name = first_.name + " (overlapping)";
    added.os_thread_id = first_.is_device() ? 0 : added.id;
    added.event_placing = placing::by_step;
    by_end_.emplace(span.end_ns, step_counter(added.events))->second.add_leaf(span);
  }

 private:
  static constexpr size_t track_limit = 1000;  // Beyond it spans are drawn late, and still count as they were measured.

  const saved_track& first_;
  std::multimap<uint64_t, step_counter> by_end_;
};

/// The roles of a process's sites, each found at its first span.
class site_roles {
 public:
  explicit site_roles(const saved_process& process) : process_(process), roles_(process.sites.end()) {}

  span_role of(const saved_event& span) {
    std::optional<span_role>& role = roles_[span.site_id];
    if (!role) role = process_.is_ours() ? span_role::work : role_of(process_.sites[span.site_id], span.arguments);
    return *role;
  }

 private:
  const saved_process& process_;
  std::vector<std::optional<span_role>> roles_;
};

/// Works out how the spans of a track nest, from their times.
class track_nesting {
 public:
  track_nesting(saved_track& track, site_roles& roles, uint64_t& async_ids) noexcept
      : track_(track), roles_(roles), async_ids_(async_ids), nested_(track.process->storage), overflow_(track) {}

  /// Returns how many spans overlapped others on a thread.
  uint64_t nest() {
    const bool has_only_summaries = !track_.process->is_ours() && is_summary_track(track_);
    for (event_queue::cursor events(track_.events); events.current() != nullptr; events.advance()) {
      const saved_event& next = *events.current();
      const uint64_t ended_ns = next.begin_ns - (next.part == piece::page_cost ? 1 : 0);
      while (steps_.depth() != 0 && top().end_ns <= ended_ns) steps_.end();
      if (next.part == piece::page_cost) {
        if (steps_.depth() != 0) top().new_page = true;
      } else if (is_mark(next.kind)) {
        steps_.add_mark(next);
      } else {
        add_span(next, has_only_summaries ? span_role::summary : roles_.of(next));
      }
    }
    while (steps_.depth() != 0) steps_.end();
    track_.events.swap(nested_);
    track_.event_placing = placing::by_step;
    return overlapping_;
  }

 private:
  /// Many tools round a span's begin and its duration to microseconds, each for itself.
  static constexpr uint64_t rounding_ns = 1000;

  saved_event& top() noexcept { return steps_.top().event; }

  void add_span(saved_event span, span_role role) {
    std::vector<uint64_t>& waits = track_.wait_begins_ns;
    if (role == span_role::device_wait && span.begin_ns != last_begin_ns_) {
      track_.process->memory.charge(2 * sizeof span.begin_ns);
      waits.push_back(span.begin_ns);
    }
    if (role == span_role::summary || role == span_role::device_wait) return make_async(span, span.arguments);
    if (role == span_role::device_work) track_.os_thread_id = 0;
    last_begin_ns_ = span.begin_ns;
    while (!waits.empty() && waits.back() == span.begin_ns) waits.pop_back();
    if (!make_room(span)) return;
    steps_.depth() < depth_limit ? steps_.begin(span) : overflow_.add(span);
  }

  /// Settles each open span that ends inside this one. Returns false if this one has had to give way.
  ///
  /// A device can do two things at once, so its span goes to a further track. A thread can't, and the time would count
  /// twice. There the shorter of the two becomes an async span, which keeps its duration but has no self time.
  bool make_room(saved_event& span) {
    while (steps_.depth() != 0 && span.end_ns > top().end_ns) {
      const uint64_t shared_ns = top().end_ns - span.begin_ns;
      if (span.end_ns - top().end_ns <= smaller(rounding_ns, shared_ns)) {
        span.end_ns = top().end_ns;
      } else if (track_.is_device() || track_.process->is_ours()) {
        overflow_.add(span);
        return false;
      } else if (shared_ns <= rounding_ns) {
        top().end_ns = span.begin_ns;
        steps_.end();
      } else if (++overlapping_; span.duration_ns() <= top().duration_ns()) {
        make_async(span, span.arguments);
        return false;
      } else {
        make_async(top(), steps_.top().arguments);
        steps_.drop();
      }
    }
    return true;
  }

  void make_async(const saved_event& span, text arguments) {
    async_span added;
    added.first = added.end_ns = span.end_ns;
    added.id = ++async_ids_;
    added.begin_ns = span.begin_ns;
    added.begin_track = added.end_track = &track_;
    added.site_id = span.site_id;
    added.unfinished = span.unfinished;
    added.arguments = arguments;
    track_.process->async_spans.add(added);
  }

  saved_track& track_;
  site_roles& roles_;
  uint64_t& async_ids_;
  event_queue nested_;
  step_counter steps_{nested_};
  overflow_tracks overflow_;
  uint64_t last_begin_ns_ = 0;
  uint64_t overlapping_ = 0;
};

/// Gives the host all that the guest has, so that its arrows lie within one process.
void absorb(saved_process& host, saved_process& guest) {
  std::vector<uint32_t> host_sites(guest.sites.end());
  for (uint32_t id = 1; id < guest.sites.end(); ++id)
    host_sites[id] = host.site_named({guest.sites[id].name, guest.sites[id].category});
  saved_arguments named;
  const auto copy_all = [&](auto& source, auto& target) {
    for (typename std::decay_t<decltype(source)>::cursor each(source); each.current() != nullptr; each.advance()) {
      auto copy = *each.current();
      const std::string& name = guest.sites[copy.site_id].name;
      copy.site_id = host_sites[copy.site_id];
      if (host.sites[copy.site_id].name.size() != name.size()) {  // The host has run out of sites.
        named.clear();
        named.add({value_type::name, {}, name, 0});
        named.add_all({copy.arguments, {}});
        copy.arguments = named.bytes();
      }
      target.add(copy);
    }
  };
  copy_all(guest.async_spans, host.async_spans);
  for (std::unique_ptr<saved_track>& track : std::exchange(guest.tracks, {})) {
    event_queue translated(host.storage);
    copy_all(track->events, translated);
    track->events.swap(translated);
    host.adopt_track(std::move(track));
  }
  host.notes.unmatched_link_ends += guest.notes.unmatched_link_ends;
  const saved_range times = std::exchange(guest.times, {});
  host.times.include(times.begin_ns, times.end_ns);
}

bool has_role(const saved_process& process, span_role wanted) noexcept {
  for (uint32_t id = 1; id < process.sites.end(); ++id) {
    if (role_of(process.sites[id].category) == wanted) return true;
  }
  return false;
}

/// Where the process is a device, its label goes on its tracks, which is where a report shows it.
void apply_label(saved_process& process, bool is_device) {
  for (const auto& track : process.tracks) {
    track->name.erase(track->name.find_last_not_of(' ') + 1);
    if (is_device && !process.label.empty()) track->name = process.label + ": " + track->name;
  }
  if (is_device || process.label.empty() || process.label == "CPU") return;
  std::string& program = process.facts.program;
  program = program.empty() ? process.label : program + " (" + process.label + ")";
}

class preparation {
 public:
  explicit preparation(saved_file& file) noexcept : file_(file) {}

  void run() {
    std::set<saved_process*> hosts;
    for (const auto& process : file_.processes) {
      if (!process->is_ours() &&
          (has_role(*process, span_role::operator_call) || has_role(*process, span_role::launch_call)) &&
          !is_device_process(*process, !process->label.empty()))
        hosts.insert(process.get());
    }
    std::vector<saved_process*> guests;
    for (const auto& process : file_.processes) {
      const bool is_host = hosts.count(process.get()) != 0;
      const bool is_device = prepare_tracks(*process, !is_host && is_device_process(*process, !hosts.empty()));
      if (!process->is_ours() && !is_host && (is_device || is_profiler_process(*process)))
        guests.push_back(process.get());
    }
    pair_async_ends(file_);
    // With several hosts in a file, nothing says whose a device is.
    for (saved_process* guest : hosts.size() == 1 ? guests : std::vector<saved_process*>())
      absorb(**hosts.begin(), *guest);
    pair_flow_points(file_);
    state_findings();
  }

 private:
  /// Returns whether the process has only a device's tracks.
  bool prepare_tracks(saved_process& process, bool is_device) {
    site_roles roles(process);
    bool has_thread = false;
    bool has_device = false;
    for (size_t index = 0, count = process.tracks.size(); index < count; ++index) {
      saved_track& track = *process.tracks[index];
      if (track.has_halves) stray_ends_ += half_pairing(track).pair();
      if (process.is_ours()) continue;
      if (is_device) track.os_thread_id = 0;
      overlapping_ += track_nesting(track, roles, async_ids_).nest();
      if (!track.events.empty()) (track.is_device() ? has_device : has_thread) = true;
    }
    is_device = is_device || (has_device && !has_thread);
    if (!process.is_ours()) apply_label(process, is_device);
    return is_device;
  }

  void state_findings() {
    if (stray_ends_ != 0)
      file_.notices.push_back(std::to_string(stray_ends_) + " ends of spans have no begin, and are left out");
    if (overlapping_ != 0) {
      file_.notices.push_back(std::to_string(overlapping_) +
                              " spans overlap longer ones without nesting, so they count as async spans, which have "
                              "no self time");
    }
  }

  saved_file& file_;
  uint64_t async_ids_ = uint64_t{1} << 40U;  // Above those that tools count out.
  uint64_t stray_ends_ = 0;
  uint64_t overlapping_ = 0;
};

}  // namespace

void prepare(saved_file& file) { preparation(file).run(); }

void place_by_steps(saved_process& process) {
  site_roles roles(process);
  uint64_t async_ids = 0;
  // NOLINTNEXTLINE(modernize-loop-convert): nesting may add tracks.
  for (size_t index = 0, count = process.tracks.size(); index < count; ++index) {
    saved_track& track = *process.tracks[index];
    if (track.event_placing == placing::by_time) track_nesting(track, roles, async_ids).nest();
  }
}

}  // namespace tickline::command
