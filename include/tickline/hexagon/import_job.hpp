// Carries one DSP's captures to the trace, reading after reading, and says what it could not measure.
#pragma once

#include <stdio.h>

#include <set>
#include <tickline/functions/demangle.hpp>
#include <tickline/hexagon/lwp_json_reader.hpp>
#include <tickline/hexagon/lwp_output.hpp>
#include <tickline/hexagon/replay.hpp>
#include <tickline/hexagon/types.hpp>
#include <tickline/host/paths.hpp>
#include <utility>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Returns why the file can't be read; empty if it has been.
inline std::string read_whole_file(const std::string& path, size_t limit_mib, std::string& contents) {
  const auto last_error = [] { return std::string(message_text().append(describe_error(errno)).data()); };
  const auto close = [](FILE* opened) { fclose(opened); };
  const std::unique_ptr<FILE, decltype(close)> file(fopen(path.c_str(), "rb"), close);
  if (file == nullptr) return last_error();
  const size_t limit = limit_mib << 20U;
  // A pipe has no size to ask for, so the loop checks again.
  bool too_large = fseek(file.get(), static_cast<long>(limit), SEEK_SET) == 0 && fgetc(file.get()) != EOF;
  rewind(file.get());
  char bytes[16384];
  for (size_t count = 0; !too_large && (count = fread(bytes, 1, sizeof bytes, file.get())) != 0;) {
    too_large = contents.append(bytes, count).size() > limit;
  }
  if (too_large) return "it is larger than the limit of " + std::to_string(limit_mib) + " MiB";
  return ferror(file.get()) != 0 ? last_error() : "";
}

template <class Target>
class basic_import_job : immovable {
 public:
  explicit basic_import_job(hexagon::import_options options, Target target = {})
      : target_(target),
        options_(std::move(options)),
        timed_(target, options_.name),
        estimated_(target, options_.name) {}

  /// Called once the DSP's events have been copied: brings `calls` up to date, and returns the time just before.
  using call_collector = std::function<uint64_t(host_calls& calls)>;

  /// `source` names the bytes in a message.
  result read(byte_view bytes, text source, const call_collector& collect_calls) {
    const text start(bytes.data, bytes.size);
    damage_report damage;
    std::string refusal;
    capture_header header{};
    if (start.first(2) == "\xFF\xFE" || start.first(2) == "\xFE\xFF") {
      refusal = "it is UTF-16 text; save it as UTF-8";
    } else if (!looks_like_json(start)) {
      refusal = refuse_capture(bytes, header);
      if (refusal.empty()) read_capture(bytes, header, damage, collect_calls);
    } else if (bytes.size > capture_byte_limit) {
      refusal = "it is larger than the limit of 256 MiB";
    } else {
      start_session({});
      profile_ = lwp_json_reader(start, damage).read();
      find_lwp_load_address();
      replay_lwp_by_cycles(damage);
    }
    if (!refusal.empty()) return failure("cannot read ", shortened(source), ": ", refusal);
    if (timed_.found().lacks_memory || estimated_.found().lacks_memory)
      damage.note("there is no memory for its tracks");
    state_findings();
    if (!damage.cause().empty()) {
      note("damage", damage.cause());
      return failure("read only what is intact of ", shortened(source), ": ", damage.cause());
    }
    return module_problem_.empty() ? result() : failure(module_problem_);
  }

  hexagon::activity watch(byte_view bytes) {
    hexagon::activity seen;
    capture_header header{};
    damage_report damage;
    damage.note(refuse_capture(bytes, header));
    if (damage.cause().empty()) {
      capture_reader capture(bytes, header, damage);
      for (uint32_t index = 0; index < capture.thread_count(); ++index) {
        seen.threads.push_back(watch_thread(capture, index));
        seen.active_threads += seen.threads.back().active ? 1U : 0U;
      }
    }
    if (!damage.cause().empty()) seen.status = failure("cannot watch the capture: ", damage.cause());
    return seen;
  }

  result write_lwp(text path) {
    const bool csv = path.after(path.size - smaller(path.size, size_t{4})) == ".csv";
    if (!csv && path.after(path.size - smaller(path.size, size_t{5})) != ".json") {
      return failure("cannot write ", shortened(path), ": the path must end in .csv or .json");
    }
    if (profile_.rows.empty()) return failure("cannot write ", shortened(path), ": nothing of lwp_handler's was read");
    if (!csv && !profile_.cycles_advance()) {
      return failure("cannot write ", shortened(path), ": the cycle counter did not advance");
    }
    return write_whole_file(path, csv ? lwp_table() : lwp_entries());
  }

  std::string lwp_table() const { return lwp_csv(profile_, outline()); }
  std::string lwp_entries() const { return lwp_json(profile_); }
  [[nodiscard]] bool has_lwp() const noexcept { return !profile_.rows.empty(); }

 private:
  /// What lasts for as long as the DSP keeps to one capture.
  struct session {
    capture_header header{};
    thread_progress threads[capture_thread_limit];
    size_t lwp_passes[capture_thread_limit] = {};
    uint64_t dropped = 0;
    std::optional<uint32_t> lwp_load_address;
  };

  void start_session(const dsp_clock& clock) noexcept {
    session_ = {};
    timed_.restart(clock);
    estimated_.restart({});
  }

  void read_capture(byte_view bytes, const capture_header& header, damage_report& damage,
                    const call_collector& collect_calls) {
    capture_reader capture(bytes, header, damage);
    const capture_header& before = session_.header;
    if (before.serial != header.serial || before.start_ticks != header.start_ticks ||
        before.ticks_per_second != header.ticks_per_second) {
      start_session(capture.clock());
    }
    session_.header = header;
    std::vector<dsp_thread> threads;
    for (uint32_t index = 0; index < capture.thread_count(); ++index) {
      threads.push_back(capture.read_thread(index, session_.threads[index]));
    }
    if (header.dropped > session_.dropped && header.dropped >> 48U == 0) {
      if (threads.empty()) threads.emplace_back().name = "thread 1";
      threads[0].lost += header.dropped - std::exchange(session_.dropped, header.dropped);
    }
    profile_ = lwp_section_reader(capture, damage).read();
    find_lwp_load_address();
    // The handler reads utimer whatever the capture's clock is.
    const auto is_timed = [&](const lwp_log& log) {
      const std::vector<dsp_event>& passes = log.ended.empty() ? log.open : log.ended;
      return !passes.empty() && passes.back().end_ticks > header.start_ticks;
    };
    if (header.ticks_per_second == utimer_ticks_per_second &&
        std::any_of(profile_.by_ticks.begin(), profile_.by_ticks.end(), is_timed)) {
      add_lwp_threads(profile_.by_ticks, capture.clock(), threads, damage);
    } else {
      replay_lwp_by_cycles(damage);
    }
    const uint64_t now_ns = collect_calls(calls_);
    if (target_.records()) timed_.add(threads, site_finder(&capture), calls_, now_ns);
  }

  void add_lwp_threads(const std::vector<lwp_log>& logs, const dsp_clock& clock, std::vector<dsp_thread>& threads,
                       damage_report& damage) {
    const auto copy_sound = [&](const std::vector<dsp_event>& passes, size_t first, std::vector<dsp_event>& target) {
      for (; first < passes.size(); ++first) {
        if (clock.holds(passes[first].begin_ticks) && clock.holds(passes[first].end_ticks)) {
          target.push_back(passes[first]);
        } else {
          damage.note("the time of a span of lwp_handler's is corrupt");
        }
      }
    };
    for (uint32_t index = 0; index < logs.size(); ++index) {
      dsp_thread& thread = threads.emplace_back();
      thread.key = capture_thread_limit + index;
      thread.name = "lwp thread " + std::to_string(index + 1);
      copy_sound(logs[index].ended, std::exchange(session_.lwp_passes[index], logs[index].ended.size()), thread.ended);
      copy_sound(logs[index].open, 0, thread.open);
    }
  }

  void replay_lwp_by_cycles(damage_report& damage) {
    uint64_t first_cycles = UINT64_MAX;
    for (const lwp_log& log : profile_.by_cycles) {
      for (const dsp_event& pass : log.ended) first_cycles = smaller(first_cycles, pass.begin_ticks);
      for (const dsp_event& pass : log.open) first_cycles = smaller(first_cycles, pass.begin_ticks);
    }
    if (first_cycles == UINT64_MAX) return;
    if (estimated_.clock().ticks_per_second == 0) {
      estimated_.restart({uint64_t{larger(options_.assumed_mhz, uint32_t{1})} * 1'000'000, first_cycles, true});
    }
    std::vector<dsp_thread> threads;
    add_lwp_threads(profile_.by_cycles, estimated_.clock(), threads, damage);
    host_calls none;
    if (target_.records()) estimated_.add(threads, site_finder(nullptr), none, target_.now_ns());
  }

  hexagon::activity::thread watch_thread(capture_reader& capture, uint32_t index) {
    const dsp_thread thread = capture.read_open_scopes(index);
    hexagon::activity::thread seen{thread.name, {}, 0, false};
    bool waits = false;
    for (const dsp_event& open : thread.open) {
      const dsp_site site = describe_site(&capture, open.site_id);
      text name = site.name;
      argument_list ignored;
      unpack_arguments(thread.arguments_of(open), ignored, name, seen.token);
      if (open.kind != record_kind::hidden_span) seen.open_scopes.emplace_back(name.data, name.size);
      waits = waits || open.kind == record_kind::wait;
    }
    seen.active = !seen.open_scopes.empty() && !waits;
    return seen;
  }

  /// Null without a module that can be used. The file is read at the first need.
  const module_symbols* symbols() {
    if (!tried_module_ && !options_.module.empty()) {
      std::string file;
      std::string refusal = read_whole_file(options_.module, 1024, file);
      if (refusal.empty()) refusal = symbols_.load(std::move(file));
      has_symbols_ = refusal.empty();
      if (!has_symbols_) module_problem_ = "cannot take names from " + options_.module + ": " + refusal;
    }
    tried_module_ = true;
    return has_symbols_ ? &symbols_ : nullptr;
  }

  void note_unplaced_module() {
    module_problem_ = "cannot tell where " + options_.module +
                      " was loaded; check that it is the file that ran, or give its load address";
  }

  void find_lwp_load_address() {
    std::optional<uint32_t>& found = session_.lwp_load_address;
    if (!found) found = options_.load_address;
    if (profile_.rows.empty() || symbols() == nullptr || found ||
        profile_.rows.begin()->second.begin_address == lwp_row::no_address)
      return;
    std::vector<uint32_t> returns;
    for (const auto& [id, row] : profile_.rows) {
      returns.push_back(row.begin_address);
      if (row.count != 0) returns.push_back(row.end_address);
    }
    found = symbols_.load_address_by_calls(returns);
    module_problem_.clear();
    if (!found) note_unplaced_module();
  }

  [[nodiscard]] lwp_outline outline() const noexcept { return {profile_, symbols_, session_.lwp_load_address}; }

  static std::string demangled(const std::string& symbol) {
    const demangled_name name(symbol.c_str());
    return {name.data(), name.size()};
  }

  std::string function_name(const capture_header& header, uint32_t address) {
    if (symbols() == nullptr) return hexadecimal(address);
    const std::optional<uint32_t> load_address =
        options_.load_address ? options_.load_address : symbols_.load_address_by_anchor(header.anchor_address);
    if (!load_address) note_unplaced_module();
    const module_symbols::function* const found =
        load_address ? symbols_.function_at(address - *load_address) : nullptr;
    if (found == nullptr) return hexadecimal(address - load_address.value_or(0));
    return demangled({found->name.data, found->name.size});
  }

  dsp_site describe_site(const capture_reader* capture, uint32_t id) {
    dsp_site site;
    if (id >= first_lwp_site) {
      const lwp_outline::place place = outline().place_of(id - first_lwp_site);
      site.name =
          demangled(place.function) + (place.loop_depth < 0 ? "" : " loop " + std::to_string(id - first_lwp_site));
    } else if (capture != nullptr) {
      const site_facts found = capture->sites().find(id);
      site = {{found.name.data, found.name.size},
              {found.category.data, found.category.size},
              {found.source.data, found.source.size},
              {found.function.data, found.function.size}};
      char qualified[text_limit];
      site.name.assign(qualified, write_qualified_name(qualified, text_limit, found.name,
                                                       found.name.size != 0 ? found.function : text()));
      if (found.function_address != 0) site.name = function_name(capture->header(), found.function_address);
    }
    return site;
  }

  typename dsp_replay<Target>::site_finder site_finder(const capture_reader* capture) {
    return [this, capture, known = std::map<uint32_t, dsp_site>()](uint32_t id) mutable -> const dsp_site& {
      const auto [site, added] = known.try_emplace(id);
      if (added) site->second = describe_site(capture, id);
      return site->second;
    };
  }

  void note(const std::string& topic, const std::string& statement) const {
    target_.note(options_.name + " " + topic, statement);
  }

  /// In the trace, and once on stderr.
  void note_and_warn(const std::string& topic, const std::string& statement) {
    note(topic, statement);
    if (warned_.insert(topic).second) target_.say(options_.name, statement);
  }

  void state_findings() {
    state_timing(timed_.found());
    if (session_.header.lwp_unrecorded != 0) {
      note_and_warn("lwp threads",
                    "lwp_handler was called on threads for which the capture has no room; raise "
                    "options.threads, and set options.lwp_ids");
    }
    if (profile_.calls_out_of_range != 0) {
      note_and_warn("lwp ids", std::to_string(profile_.calls_out_of_range) +
                                   " calls of lwp_handler had an id out of range; raise options.lwp_ids");
    }
    if (profile_.rows.empty()) return;
    uint64_t passes = 0;
    size_t logged = 0;
    for (const auto& [id, row] : profile_.rows) passes += row.count;
    for (const lwp_log& log : profile_.by_cycles) logged += log.ended.size();
    if (logged < passes) {
      note_and_warn("lwp", std::to_string(logged) + " of " + std::to_string(passes) +
                               " passes of lwp_handler's are in the trace and its summary; its CSV counts them all");
    }
    if (profile_.extrapolated) {
      note_and_warn(
          "lwp totals",
          "the lwp.json holds only the first passes of some ids, so their cycles are estimates, and may be too low");
    }
    if (!profile_.cycles_advance() && passes != 0) {
      note_and_warn("lwp cycles", "lwp_handler's cycle counter did not advance, so it has counts but no cycles");
    } else if (estimated_.clock().ticks_per_second != 0) {
      note_and_warn("lwp time", "lwp_handler's spans have cycles but no times; they are drawn at an assumed " +
                                    std::to_string(options_.assumed_mhz) + " MHz, at no particular moment");
    }
  }

  void state_timing(const typename dsp_replay<Target>::findings& found) {
    if (found.lost != 0) {
      note_and_warn("lost events", "events were lost on the DSP; read its capture more often, or give it more room");
    }
    if (!found.has_events && !found.clock_advances) return;
    if (found.spans != 0 && !found.cycles_advance) {
      note_and_warn("cycles", "the cycle counter did not advance, so no span has cycles");
    }
    if (!found.clock_advances) {
      return note_and_warn("clock", "the clock did not advance, so spans are shown as marks, with no time");
    }
    worst_error_ns_ = larger(worst_error_ns_, found.error_ns);
    note("clock", std::to_string(session_.header.ticks_per_second) + " ticks a second; " +
                      (found.error_ns < 0
                           ? "not aligned with the host's clock, for want of a call's round trip"
                           : "aligned with the host's clock to within " + std::to_string(worst_error_ns_) + " ns"));
  }

  Target target_;
  hexagon::import_options options_;
  session session_;
  dsp_replay<Target> timed_;
  dsp_replay<Target> estimated_;  // For spans that have only cycles.
  host_calls calls_;
  lwp_profile profile_;
  module_symbols symbols_;
  bool tried_module_ = false;
  bool has_symbols_ = false;
  std::string module_problem_;
  std::set<std::string> warned_;
  int64_t worst_error_ns_ = 0;
};

using import_job = basic_import_job<own_trace>;

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
