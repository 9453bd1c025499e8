#include <map>

#include "saved_arguments.hpp"

namespace tickline::command {
namespace {

class async_pairing {
 public:
  void take(const async_end& next) {
    if (next.is_begin && open_bytes_ < open_byte_limit) {
      open_.emplace(next.key, open_span{next, std::string(view_of(next.arguments))});
      open_bytes_ += sizeof(open_span) + next.arguments.size;
      return;
    }
    const auto begin = next.is_begin ? open_.end() : find_begin(next);
    if (begin == open_.end()) return void(++next.process->notes.unmatched_link_ends);
    open_bytes_ -= sizeof(open_span) + begin->second.arguments.size();
    add_span(begin->second, next);
    open_.erase(begin);
  }

  void finish() {
    for (const auto& [key, open] : open_) {
      async_end end = open.begin;
      end.ns = end.process->times.end_ns;
      end.unfinished = true;
      end.arguments = {};
      add_span(open, end);
    }
  }

 private:
  static constexpr size_t open_byte_limit = size_t{256} << 20U;

  struct open_span {
    async_end begin;
    std::string arguments;
  };
  using open_spans = std::multimap<uint64_t, open_span>;

  /// Of the begins with the end's key, one in its process is preferred, then one with its name, and then the latest.
  open_spans::iterator find_begin(const async_end& end) {
    constexpr int look_back_limit = 256;
    constexpr int best_score = 3;
    const std::string& name = end.process->sites[end.site_id].name;
    auto found = open_.end();
    int found_score = -1;
    auto next = open_.upper_bound(end.key);
    for (int left = look_back_limit; left != 0 && found_score != best_score; --left) {
      if (next == open_.begin() || (--next)->first != end.key) break;
      const async_end& begin = next->second.begin;
      const int score =
          (begin.process == end.process ? 2 : 0) + (begin.process->sites[begin.site_id].name == name ? 1 : 0);
      if (score <= found_score || (begin.process != end.process && !(begin.is_global && end.is_global))) continue;
      found = next;
      found_score = score;
    }
    return found;
  }

  void add_span(const open_span& open, const async_end& end) {
    const async_end& begin = open.begin;
    async_span span;
    span.first = span.end_ns = end.ns;
    span.id = begin.id;
    span.begin_ns = begin.ns;
    span.begin_track = begin.track;
    span.end_track = end.process == begin.process ? end.track : begin.track;
    span.site_id = begin.site_id;
    span.unfinished = begin.unfinished || end.unfinished;
    span.arguments = joined_.join(open.arguments, end.arguments);
    begin.process->times.include(begin.ns, end.ns);
    begin.process->async_spans.add(span);
  }

  open_spans open_;
  size_t open_bytes_ = 0;
  saved_arguments joined_;
};

void add_arrow_end(const flow_point& point, arrow_end end) {
  saved_track& track = *point.track;
  // An end that awaits a span comes before one that begins at its time.
  end.first = track.arrow_placing == placing::by_step ? point.step : point.ns - (point.awaits_span ? 1 : 0);
  end.ns = point.ns;
  end.awaits_span = point.awaits_span;
  track.arrow_ends.add(end);
  ++track.process->notes.unmatched_link_ends;  // Until a replay has found a span for both ends.
}

void add_arrow(saved_file& file, const flow_point& from, const flow_point& to, uint64_t number) {
  arrow_end end;
  end.crosses = from.track->process != to.track->process;
  end.arrow = end.crosses ? file.crossing_arrows.size() : number;
  if (end.crosses) {
    file.memory.charge(sizeof(crossing_arrow) + 2 * sizeof(size_t));
    for (const flow_point* point : {&from, &to}) point->track->process->crossing_arrows.push_back(end.arrow);
    file.crossing_arrows.push_back({{from.track, {}}, {to.track, {}}});
  }
  end.is_start = true;
  add_arrow_end(from, end);
  end.is_start = false;
  add_arrow_end(to, end);
}

}  // namespace

void pair_async_ends(saved_file& file) {
  async_pairing pairing;
  for (sorted_queue<async_end>::cursor ends(file.async_ends); ends.current() != nullptr; ends.advance())
    pairing.take(*ends.current());
  pairing.finish();
}

void pair_flow_points(saved_file& file) {
  using role = flow_point::role;
  uint64_t arrows = 0;
  std::optional<flow_point> start;
  bool is_start_used = false;
  for (sorted_queue<flow_point>::cursor points(file.flow_points); points.current() != nullptr; points.advance()) {
    const flow_point& next = *points.current();
    const bool is_paired = next.what != role::start && start && start->first == next.first;
    const std::vector<uint64_t>& waits = next.track->wait_begins_ns;
    if (!is_paired) {
      ++next.track->process->notes.unmatched_link_ends;
    } else {
      if (!std::binary_search(waits.begin(), waits.end(), next.ns)) add_arrow(file, *start, next, ++arrows);
      if (!std::exchange(is_start_used, true)) --start->track->process->notes.unmatched_link_ends;
    }
    if (next.what == role::last_end) start.reset();
    if (next.what == role::start || next.what == role::step) {
      start = next;
      is_start_used = is_paired;
    }
  }
}

}  // namespace tickline::command
