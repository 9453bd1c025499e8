#include "step_finder.hpp"

#include <algorithm>
#include <stdexcept>

#include <tickline/host/words.hpp>

#include "report/words.hpp"

namespace tickline::command {
namespace {

constexpr size_t name_limit = 65536;

uint64_t key_of(text name, bool on_thread) { return hash_of(name) - (on_thread ? 1 : 0); }

bool is_named_like_barrier(const std::string& name) {
  return ends_with(name, "barrier") && !ends_with(text(name).first(5), "vkcmd");
}

}  // namespace

bool is_named_like_wait(const std::string& name, text category) {
  return category == "wait" || name == "vkGetFenceStatus" || ends_with(name, "synchronize") ||
         is_named_like_barrier(name);
}

uint32_t step_finder::id_of(text name, text category, const event& span, bool on_thread) {
  const uint64_t key = key_of(name, on_thread);
  if (const auto known = ids_.find(key); known != ids_.end()) return known->second;
  if (names_.size() > name_limit && !is_asked(view_of(name))) return none;
  span_name& added = names_.emplace_back();
  added.name = view_of(name);
  added.on_thread = on_thread;
  added.is_barrier = on_thread && is_named_like_barrier(added.name);
  added.is_wait = on_thread && (span.kind == record_kind::wait || is_named_like_wait(added.name, category));
  added.is_layer_step = !on_thread && name == "step" && category == "vulkan";
  added.is_pass = is_pass(span.kind) || category == "loop";
  return ids_[key] = low_half(names_.size() - 1);
}

std::vector<bool> step_finder::barriers() const {
  std::vector<bool> found;
  found.reserve(names_.size());
  for (const span_name& own : names_) found.push_back(own.is_barrier);
  return found;
}

void step_finder::end_track(size_t track, bool comes_again) {
  for (const uint32_t id : counted_) {
    span_name& own = names_[id];
    own.count += own.track_count;
    track_sums sums{std::exchange(own.track_count, 0), std::exchange(own.track_ns, 0)};
    const uint64_t key = join_halves(low_half(track), id);
    if (const auto known = earlier_.find(key); known != earlier_.end())
      sums = {sums.count + known->second.count, sums.ns + known->second.ns};
    if (comes_again) earlier_[key] = sums;
    own.most_track_count = larger(own.most_track_count, sums.count);
    own.most_track_ns = larger(own.most_track_ns, sums.ns);
  }
  counted_.clear();
}

std::vector<uint32_t> step_finder::add(const step_finder& part) {
  std::vector<uint32_t> own_ids(part.names_.size(), none);
  for (uint32_t id = 1; id < own_ids.size(); ++id) {
    const span_name& given = part.names_[id];
    const uint64_t key = key_of(given.name, given.on_thread);
    const auto known = ids_.find(key);
    if (known == ids_.end()) {
      if (names_.size() > name_limit && !is_asked(given.name)) continue;
      own_ids[id] = ids_[key] = low_half(names_.size());
      names_.push_back(given);
      continue;
    }
    span_name& own = names_[own_ids[id] = known->second];
    own.has_inner = own.has_inner || given.has_inner;
    own.recurs = own.recurs || given.recurs;
    own.count += given.count;
    own.most_track_count = larger(own.most_track_count, given.most_track_count);
    own.most_track_ns = larger(own.most_track_ns, given.most_track_ns);
  }
  return own_ids;
}

void step_finder::note_partial_loops(const std::map<std::string, uint64_t>& counts) {
  for (span_name& own : names_) {
    if (const auto found = counts.find(own.name); own.is_pass && found != counts.end()) own.pass_count = found->second;
  }
}

std::vector<uint32_t> step_finder::candidates(uint64_t least_count) const {
  std::vector<uint32_t> ids;
  uint64_t most_ns = 0;
  for (uint32_t id = 1; id < names_.size(); ++id) {
    // Of a loop with nothing inside it, only the first passes are on the timeline.
    const bool is_partial = names_[id].is_pass && (!names_[id].has_inner || names_[id].pass_count != 0);
    if (names_[id].count < least_count || names_[id].is_wait || is_partial) continue;
    ids.push_back(id);
    most_ns = larger(most_ns, names_[id].most_track_ns);
  }
  // A span that each worker runs once is no step. Loading may take longer than all the steps, but what it repeats has
  // seldom any spans inside.
  const auto rank = [&](uint32_t id) {
    const span_name& own = names_[id];
    return std::tuple(own.is_invocation, own.is_layer_step, own.most_track_count >= least_count,
                      own.has_inner && own.most_track_ns >= most_ns / 20, own.most_track_ns, std::string_view(own.name),
                      own.on_thread);
  };
  std::sort(ids.begin(), ids.end(), [&](uint32_t left, uint32_t right) { return rank(left) > rank(right); });
  if (!ids.empty() && names_[ids[0]].most_track_count >= least_count) {
    const auto is_spread = [&](uint32_t id) { return names_[id].most_track_count < least_count; };
    ids.erase(std::remove_if(ids.begin(), ids.end(), is_spread), ids.end());
  }
  return ids;
}

/// In a row of bare operators, the longest may run many times a step.
bool step_finder::holds_others(const std::vector<uint32_t>& ranked) const {
  const span_name& best = names_[ranked[0]];
  return best.is_invocation || best.is_layer_step || best.has_inner ||
         std::none_of(ranked.begin(), ranked.end(), [&](uint32_t id) { return names_[id].count < best.count; });
}

uint32_t step_finder::find() const {
  constexpr uint64_t least_count = 3;
  const std::vector<uint32_t> ranked = candidates(least_count);
  if (ranked.empty()) return none;
  const span_name& best = names_[ranked[0]];
  if (best.is_invocation || best.is_layer_step) return ranked[0];
  uint64_t all_ns = 0;
  for (const uint32_t id : ranked) all_ns += names_[id].most_track_ns;
  const bool is_most_of_the_work = best.most_track_ns >= all_ns - all_ns / 10;
  const bool is_clear =
      best.has_inner || is_most_of_the_work || (holds_others(ranked) && best.most_track_ns >= all_ns / 5);
  return is_clear && !best.recurs && best.most_track_count > 1 ? ranked[0] : none;
}

uint32_t step_finder::find_named(const std::string& name) const {
  uint32_t found = none;
  for (uint32_t id = 1; id < names_.size(); ++id) {
    if (names_[id].name == name && names_[id].count != 0 && (found == none || names_[id].on_thread)) found = id;
  }
  return found;
}

std::string step_finder::cause_of_absence(const std::string& name) const {
  if (async_names_.count(name) != 0)
    return name + " is an async span, and a step must be a span of one thread or device";
  return "no whole span is named " + name;
}

uint32_t step_finder::find_for_warm_up(uint64_t skipped) const {
  constexpr size_t named_limit = 5;
  const uint32_t step = find();
  if (step != none && names_[step].count > skipped && names_[step].has_inner) return step;
  const std::vector<uint32_t> ranked = candidates(larger(skipped, skipped + 1));
  if (ranked.empty())
    throw std::runtime_error("--warmup leaves nothing: no span ran more than " + counted(skipped, "time"));
  if (holds_others(ranked)) return ranked[0];
  std::vector<std::pair<uint64_t, std::string>> repeated;
  for (const uint32_t id : ranked) repeated.emplace_back(names_[id].count, names_[id].name);
  std::sort(repeated.begin(), repeated.end());
  repeated.resize(smaller(repeated.size(), named_limit));
  std::vector<std::string> rarest;
  for (const auto& [count, name] : repeated) rarest.push_back(name + " (" + counted(count, "time") + ')');
  throw std::runtime_error(
      "no span holds a whole step, so give --warmup SPAN:N, to start after N of that span; the rarest are " +
      joined(rarest));
}

}  // namespace tickline::command
