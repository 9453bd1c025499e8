#include "placement.hpp"

#include <algorithm>
#include <charconv>

namespace tickline::command {
namespace {

constexpr text boot_key = "boot_id";
constexpr text calendar_key = "calendar_offset_ns";
/// The note `clock` of a trace that was made only of captures and other tools' traces.
constexpr text foreign_clock = "foreign";

constexpr int64_t time_limit_ns = int64_t{1} << 62U;

timeline earliest_of(const std::vector<timeline>& starts) {
  timeline earliest;
  for (const timeline& each : starts) {
    // 0 is not known.
    if (each.boot_ahead_ns - 1 < earliest.boot_ahead_ns - 1) earliest.boot_ahead_ns = each.boot_ahead_ns;
  }
  auto origin_ns = starts.empty() ? 0 : INT64_MAX;
  for (const timeline& each : starts) origin_ns = smaller(origin_ns, static_cast<int64_t>(each.origin_for(earliest)));
  earliest.origin_ns = static_cast<uint64_t>(larger(origin_ns, int64_t{0}));
  return earliest;
}

/// Damaged files can give any times, and signed numbers must not overflow.
int64_t sum(int64_t left, int64_t right) noexcept {
  return static_cast<int64_t>(static_cast<uint64_t>(left) + static_cast<uint64_t>(right));
}
int64_t difference(int64_t left, int64_t right) noexcept {
  return static_cast<int64_t>(static_cast<uint64_t>(left) - static_cast<uint64_t>(right));
}

class placer {
 public:
  placer(const std::vector<input_clock>& clocks, placement& result) : clocks_(clocks), result_(result) {
    result.inputs.resize(clocks.size());
    for (const input_clock& clock : clocks) {
      shared_ = std::max(shared_, clock.kind);
      if (boot_id_.empty()) boot_id_ = clock.boot_id;
    }
    shared_ == epoch::machine ? place_on_machine() : place_on_foreign_clock();
  }

  void align(const std::vector<alignment>& alignments, const placement::span_finder& find_span) {
    std::vector<size_t> loose = inputs_where([&](size_t index) { return place(index).is_apart; });
    if (loose.empty() && !alignments.empty()) {
      loose = inputs_where([](size_t /*index*/) { return true; });
      if (loose.size() < 2) throw std::runtime_error("--align needs two inputs that have events");
      loose.erase(loose.begin());
      for (const size_t index : loose) place(index).is_apart = true;
    }
    if (alignments.size() > 1 && alignments.size() != loose.size()) {
      throw std::runtime_error("--align is given " + std::to_string(alignments.size()) + " times for " +
                               std::to_string(loose.size()) + " inputs to align; give it once, or once for each");
    }
    const std::vector<size_t> tied = inputs_where([&](size_t index) { return !place(index).is_apart; });
    const int64_t first_ns = first_event_of(tied);
    for (size_t turn = 0; turn < loose.size(); ++turn) {
      const size_t index = loose[turn];
      const alignment given = alignments.empty() ? alignment() : alignments[turn % alignments.size()];
      const int64_t origin_ns = given.own_span.empty()
                                    ? sum(difference(first_ns, clocks_[index].lead_ns), given.offset_ns)
                                    : origin_by_spans(index, tied, given, find_span);
      place(index) = {origin_ns, true, alignments.empty()};
    }
  }

  /// No event may lie before the origin, so if one would, the origin moves.
  void finish() {
    const int64_t first_ns = first_event_of(inputs_where([](size_t /*index*/) { return true; }));
    constexpr int64_t margin_ns = 1000;  // A machine's origin may be 0, and JSON draws nothing exactly there.
    const int64_t lead_ns = shared_ == epoch::machine ? margin_ns : 0;
    const int64_t delay_ns = first_ns < 0 || shared_ != epoch::machine ? difference(lead_ns, first_ns) : 0;
    result_.first_ns = sum(first_ns, delay_ns);
    for (input_place& each : result_.inputs) {
      each.origin_ns = sum(each.origin_ns, delay_ns);
      each.is_moved = each.is_moved || delay_ns != 0;
    }
    if (origin_ns_) origin_ns_ = difference(*origin_ns_, delay_ns);
    if (shared_ != epoch::machine) {
      result_.start.origin_ns =
          static_cast<uint64_t>(std::clamp<int64_t>(origin_ns_.value_or(0), 1, time_limit_ns / 2));
      return result_.clock_notes.push_back(make_note("clock", foreign_clock));
    }
    // After a delay the times are no longer those of that boot.
    const std::string boot_id = delay_ns != 0 ? boot_id_ + "+" + std::to_string(delay_ns) : boot_id_;
    if (!boot_id.empty()) result_.clock_notes.push_back(make_note(boot_key, boot_id));
    if (!origin_ns_) return;
    const int64_t offset_ns = difference(*origin_ns_, static_cast<int64_t>(result_.start.origin_ns));
    result_.clock_notes.push_back(make_note(calendar_key, std::to_string(offset_ns)));
  }

 private:
  input_place& place(size_t index) noexcept { return result_.inputs[index]; }

  /// Of those that have events.
  template <class Condition>
  std::vector<size_t> inputs_where(Condition holds) const {
    std::vector<size_t> found;
    for (size_t index = 0; index < clocks_.size(); ++index) {
      if (clocks_[index].kind != epoch::nothing && holds(index)) found.push_back(index);
    }
    return found;
  }

  int64_t first_event_of(const std::vector<size_t>& inputs) {
    int64_t first_ns = inputs.empty() ? 0 : INT64_MAX;
    for (const size_t index : inputs) first_ns = smaller(first_ns, sum(place(index).origin_ns, clocks_[index].lead_ns));
    return first_ns;
  }

  /// A trace of an earlier release names no boot, and is taken to be of this one.
  [[nodiscard]] bool is_of_this_boot(size_t index) const noexcept {
    const input_clock& clock = clocks_[index];
    return clock.kind == epoch::machine && (clock.boot_id.empty() ? !clock.origin_ns : clock.boot_id == boot_id_);
  }

  void place_on_machine() {
    std::vector<size_t> natives = inputs_where([&](size_t index) { return is_of_this_boot(index); });
    // Where the system gives no id, only the calendar ties one trace to another.
    if (boot_id_.empty()) {
      const auto dated =
          inputs_where([&](size_t index) { return clocks_[index].kind == epoch::machine && clocks_[index].origin_ns; });
      if (!dated.empty()) natives.push_back(dated[0]);
    }
    std::vector<timeline> starts;
    starts.reserve(natives.size());
    for (const size_t index : natives) starts.push_back(clocks_[index].start);
    result_.start = earliest_of(starts);
    for (input_place& each : result_.inputs) each.is_moved = true;
    for (const size_t index : natives) {
      const input_clock& clock = clocks_[index];
      place(index) = {static_cast<int64_t>(clock.start.origin_ns - result_.start.origin_for(clock.start))};
      if (clock.origin_ns && !origin_ns_) origin_ns_ = difference(*clock.origin_ns, place(index).origin_ns);
    }
    for (const size_t index : inputs_where([&](size_t each) { return place(each).is_moved; }))
      place_by_origin(index, clocks_[index].kind >= epoch::calendar);
  }

  void place_on_foreign_clock() {
    for (size_t index = 0; index < clocks_.size(); ++index) {
      if (!origin_ns_ && clocks_[index].kind == shared_) origin_ns_ = clocks_[index].origin_ns;
      place(index).is_moved = true;
    }
    for (const size_t index : inputs_where([](size_t /*index*/) { return true; }))
      place_by_origin(index, clocks_[index].kind == shared_);
  }

  void place_by_origin(size_t index, bool has_same_clock) {
    const std::optional<int64_t>& own_ns = clocks_[index].origin_ns;
    place(index).is_apart = !has_same_clock || !own_ns || !origin_ns_;
    if (has_same_clock && own_ns && origin_ns_) place(index).origin_ns = difference(*own_ns, *origin_ns_);
  }

  /// The two names may come in either order.
  int64_t origin_by_spans(size_t index, const std::vector<size_t>& tied, alignment given,
                          const placement::span_finder& find_span) {
    for (int attempt = 0; attempt < 2; ++attempt, std::swap(given.own_span, given.their_span)) {
      const std::optional<int64_t> own_ns = find_span(index, given.own_span);
      if (!own_ns) continue;
      int64_t their_ns = INT64_MAX;
      for (const size_t other : tied) {
        if (const std::optional<int64_t> found_ns = find_span(other, given.their_span))
          their_ns = smaller(their_ns, sum(place(other).origin_ns, *found_ns));
      }
      if (their_ns != INT64_MAX) return difference(their_ns, *own_ns);
    }
    throw std::runtime_error("--align needs a span " + given.own_span + " in the input that it moves, and a span " +
                             given.their_span + " in the others");
  }

  const std::vector<input_clock>& clocks_;
  placement& result_;
  epoch shared_ = epoch::nothing;
  std::string boot_id_;
  std::optional<int64_t> origin_ns_;  // The timeline's, as in input_clock.
};

}  // namespace

input_clock::input_clock(const std::vector<process_clock>& processes) {
  std::vector<timeline> starts;
  starts.reserve(processes.size());
  for (const process_clock& process : processes) starts.push_back(process.start);
  start = earliest_of(starts);
  kind = processes.empty() ? epoch::nothing : epoch::machine;
  lead_ns = INT64_MAX;
  bool is_foreign = false;
  for (const process_clock& process : processes) {
    const auto note = [&](text key) {
      return find_note(process.notes->data(), process.notes->size(), key).value_or(text());
    };
    const uint64_t own_origin_ns = start.origin_for(process.start);
    if (process.first_ns != UINT64_MAX)
      lead_ns = smaller(lead_ns, static_cast<int64_t>(process.first_ns - own_origin_ns));
    is_foreign = is_foreign || note("clock") == foreign_clock;
    if (boot_id.empty()) boot_id = view_of(note(boot_key));
    int64_t offset_ns = 0;
    const text digits = note(calendar_key);
    if (!origin_ns && std::from_chars(digits.begin(), digits.end(), offset_ns).ec == std::errc())
      origin_ns = sum(static_cast<int64_t>(own_origin_ns), offset_ns);
  }
  lead_ns = lead_ns != INT64_MAX ? larger(lead_ns, int64_t{0}) : 0;
  if (is_foreign) set_foreign(static_cast<int64_t>(start.origin_ns));
}

void input_clock::set_foreign(int64_t given_origin_ns) noexcept {
  constexpr int64_t year_1988_ns = int64_t{1} << 59U;
  kind = sum(given_origin_ns, lead_ns) > year_1988_ns ? epoch::calendar : epoch::unknown;
  origin_ns = given_origin_ns;
  boot_id.clear();
}

placement::placement(const std::vector<input_clock>& clocks, const std::vector<alignment>& alignments,
                     const span_finder& find_span) {
  placer places(clocks, *this);
  places.align(alignments, find_span);
  places.finish();
}

bool is_clock_note(const trace_note& note) noexcept {
  const text key = text_in(note.key);
  return key == boot_key || key == calendar_key || (key == "clock" && text_in(note.value) == foreign_clock);
}

}  // namespace tickline::command
