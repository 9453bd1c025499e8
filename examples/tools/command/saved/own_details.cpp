#include "own_details.hpp"

#include <tickline/core/loop_table.hpp>

namespace tickline::command {
namespace {

// The positions of each detail's numbers.
struct process_number {
  enum : size_t { origin_ns, boot_ahead_ns };
};
struct site_number {
  enum : size_t { id, clock, owns_name, named_by_function };
};
struct track_number {
  enum : size_t { id, os_thread_id };
};
struct gap_number {
  enum : size_t { track, begin_ns, duration_ns };
};
struct loop_number {
  enum : size_t { parent, site, kind, imported, name_hash, count, total_ns, least_ns, most_ns, cycles };
};
struct hidden_number {
  enum : size_t { track, site, flags, begin_ns, duration_ns, invocation, begin_shift_ns, end_shift_ns };
};
struct event_number {
  enum : size_t { site, flags, begin_shift_ns, end_shift_ns, first_argument };
};
struct argument_number {
  enum : size_t { position, type, value, count };
};

bool take_process(saved_process& process, const saved_detail& found) {
  const timeline start{found[process_number::origin_ns], found[process_number::boot_ahead_ns]};
  if (!is_origin(start.origin_ns) || !is_saved_time(start.origin_ns + start.boot_ahead_ns)) return false;
  process.written_by = writer::tickline;
  process.facts.start = start;
  return true;
}

void take_site(saved_process& process, const saved_detail& found) {
  const site_facts site{{found.text_at(0), found.text_at(1), {}, found.text_at(2), found.text_at(3)},
                        low_half(found[site_number::clock]),
                        0,
                        true,
                        found[site_number::named_by_function] != 0};
  process.sites.declare(found[site_number::id], site, found[site_number::owns_name] != 0);
}

void take_track(saved_process& process, const saved_detail& found) {
  saved_track& track = process.track(low_half(found[track_number::id]));
  track.os_thread_id = low_half(found[track_number::os_thread_id]);
  track.name = cut_to(text_limit, found.text_at(0));
  if (!process.loops_without_track.empty()) track.loops.push_back(std::exchange(process.loops_without_track, {}));
}

bool take_gap(saved_process& process, const saved_detail& found) {
  const uint64_t begin_ns = saved_zero_ns + found[gap_number::begin_ns];
  const saved_range gap{begin_ns, begin_ns + found[gap_number::duration_ns]};
  if (gap.empty() || !is_saved_time(gap.end_ns)) return false;
  process.memory.charge(2 * sizeof gap);
  process.track(low_half(found[gap_number::track])).gaps.push_back(gap);
  return true;
}

bool take_loop(saved_process& process, const saved_detail& found) {
  std::vector<loop_total>& loops = process.loops_without_track;
  const uint32_t site_id = process.sites.declared_as(found[loop_number::site]);
  if (site_id == 0 || found[loop_number::parent] >= loop_total::first_parent + loops.size() ||
      loops.size() == loop_node_limit || found[loop_number::kind] > static_cast<uint32_t>(record_kind::call))
    return false;
  process.memory.charge(sizeof(loop_total));
  loops.push_back({low_half(found[loop_number::parent]), site_id, static_cast<record_kind>(found[loop_number::kind]),
                   process.sites[site_id].clock, found[loop_number::imported] != 0, found[loop_number::name_hash],
                   found[loop_number::count], found[loop_number::total_ns], found[loop_number::least_ns],
                   found[loop_number::most_ns], found[loop_number::cycles]});
  return true;
}

number number_in(const argument& given) noexcept {
  if (given.type == value_type::string) return parse_number(given.string);
  return is_sized(given.type) ? number{} : number{given.type, given.bits};
}

bool is_true(const argument& given) noexcept { return given.type == value_type::boolean && given.bits != 0; }

/// The arguments that a writer may have put before an event's own, in their order.
struct added_arguments {
  /// Fails if `next` is none of them.
  bool take(const argument& next, saved_event& target) noexcept {
    if (value && next.key == "value" && number_in(next).type != value_type::padding) {
      value = false;
      target.value = number_in(next);
    } else if (invocation && next.key == "instance" && whole_bits(number_in(next)) != 0) {
      invocation = false;
      target.invocation = whole_bits(number_in(next));
    } else if (unfinished && next.key == "unfinished" && is_true(next)) {
      invocation = unfinished = false;
      target.unfinished = true;
    } else {
      return false;
    }
    return true;
  }

  bool value;
  bool invocation;
  bool unfinished;
};

/// Calls `take(position, type, value)` for each argument that an event's details describe.
template <class Take>
void each_typed_argument(const saved_detail& details, Take take) {
  for (size_t index = event_number::first_argument; index + 2 < details.numbers.size(); index += argument_number::count)
    take(details[index + argument_number::position], static_cast<value_type>(details[index + argument_number::type]),
         details[index + argument_number::value]);
}

bool fits_kind(record_kind shown, record_kind detailed) noexcept {
  if (is_mark(shown)) return detailed == record_kind::instant || detailed == record_kind::counter;
  return detailed <= record_kind::call && detailed != record_kind::hidden_pass;
}

}  // namespace

bool take_detail(saved_process& process, const saved_detail& found) {
  if (found.tag() == detail_tag::process) return take_process(process, found);
  if (found.tag() == detail_tag::loop) return take_loop(process, found);
  if (found.tag() == detail_tag::gap) return take_gap(process, found);
  if (found.tag() == detail_tag::site) take_site(process, found);
  if (found.tag() == detail_tag::track) take_track(process, found);
  return true;
}

std::optional<saved_event> hidden_event(const saved_process& process, const saved_detail& found) {
  const uint64_t flags = found[hidden_number::flags];
  saved_event hidden;
  hidden.site_id = process.sites.declared_as(found[hidden_number::site]);
  hidden.kind = kind_of(low_half(flags));
  hidden.unfinished = (flags & detail_flag::unfinished) != 0;
  hidden.new_page = (flags & detail_flag::new_page) != 0;
  const bool is_link = hidden.kind >= record_kind::async_begin && hidden.kind <= record_kind::flow_in;
  const uint64_t begin_ns = saved_zero_ns + found[hidden_number::begin_ns];
  hidden.place_by_time(begin_ns, begin_ns + (is_link ? 0 : found[hidden_number::duration_ns]));
  hidden.invocation = found[hidden_number::invocation];
  hidden.begin_shift_ns = found[hidden_number::begin_shift_ns];
  hidden.end_shift_ns = found[hidden_number::end_shift_ns];
  if (hidden.site_id == 0 || !(is_link || is_hidden(hidden.kind)) || hidden.end_ns < hidden.begin_ns ||
      !is_saved_time(hidden.end_ns))
    return {};
  return hidden;
}

bool event_restorer::repack(const saved_process& process, saved_event& target, const saved_detail& details,
                            const text* own_name) noexcept {
  static const saved_detail no_details;
  const uint64_t flags = details[event_number::flags];
  const bool is_sound = details.empty() || fits_kind(target.kind, kind_of(low_half(flags)));
  const saved_detail& used = is_sound ? details : no_details;
  added_arguments added{false, process.is_ours(), !is_mark(target.kind)};
  if (!used.empty()) {
    target.kind = kind_of(low_half(flags));
    target.new_page = target.new_page || (flags & detail_flag::new_page) != 0;
    target.begin_shift_ns = used[event_number::begin_shift_ns];
    target.end_shift_ns = used[event_number::end_shift_ns];
    added.invocation = (flags & detail_flag::has_invocation) != 0;
    added.unfinished = added.unfinished && (flags & detail_flag::unfinished) != 0;
  }
  added.value = target.kind == record_kind::counter && target.value.type == value_type::padding;
  const bool has_types = used.numbers.size() > event_number::first_argument + 1;
  if (own_name == nullptr && !has_types && !may_have_added_argument(target)) return is_sound;

  arguments_.clear();
  if (own_name != nullptr) arguments_.add({value_type::name, {}, *own_name, 0});
  uint64_t position = 0;
  arguments_.add_each({target.arguments, {}}, [&](argument& next) {
    if (position == 0 && added.take(next, target)) return false;
    ++position;
    each_typed_argument(used, [&](uint64_t at, value_type type, uint64_t /*value*/) {
      if (at == position &&
          (type == value_type::metric || type == value_type::missing_metric || type == value_type::cut_short))
        next = {type, next.key, {}, whole_bits(number_in(next))};
    });
    return true;
  });
  each_typed_argument(used, [&](uint64_t /*at*/, value_type type, uint64_t value) {
    if (type == value_type::address || type == value_type::heap_change) arguments_.add({type, {}, {}, value});
  });
  if (added.value) target.value = number_of(0);
  target.arguments = arguments_.bytes();
  return is_sound;
}

void event_restorer::restore(async_end& target) noexcept {
  if (target.arguments.size == 0) return;
  bool may_be_id = target.process->is_ours();
  arguments_.clear();
  arguments_.add_each({target.arguments, {}}, [&](const argument& next) {
    if (std::exchange(may_be_id, false) && next.key == "id" && next.string.first(2) == "0x") {
      std::from_chars(next.string.after(2).begin(), next.string.end(), target.id, 16);
      return false;
    }
    const bool is_unfinished = next.key == "unfinished" && is_true(next);
    target.unfinished = target.unfinished || is_unfinished;
    return !is_unfinished;
  });
  target.arguments = arguments_.bytes();
}

}  // namespace tickline::command
