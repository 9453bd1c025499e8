// Gives the library's importer of captures and lwp.json a saved process to fill, in place of a ring.

#include <tickline/hexagon/import_job.hpp>

#include "readers.hpp"

namespace tickline::command {
namespace {

struct dsp_import {
  saved_file& file;
  saved_process& process;
  std::map<std::string, std::string> notes;
  std::exception_ptr failure;

  /// The importer ends its open spans in a destructor.
  template <class Work>
  void guard(Work work) noexcept {
    try {
      if (!failure) work();
    } catch (...) {
      failure = std::current_exception();
    }
  }
};

/// What the importer uses of a device_track.
class imported_track {
 public:
  explicit imported_track(dsp_import& shared)
      : shared_(shared),
        track_(shared.process.track(low_half(shared.process.tracks.size() + 1))),
        events_(track_.events) {
    track_.event_placing = track_.arrow_placing = placing::by_step;
  }

  [[nodiscard]] static bool usable() noexcept { return true; }
  void rename(text name) { track_.name = view_of(name); }
  void count_lost(uint64_t events) {
    if (events != 0) shared_.process.add_loss(&track_, events, saved_zero_ns);
  }

  void begin(text category, text name, uint64_t ns, slot_range arguments, uint64_t invocation, record_kind kind,
             text source, text function) noexcept {
    shared_.guard([&] {
      saved_event span = describe(kind, category, name, ns, arguments);
      span.invocation = invocation != 0 || events_.depth() == 0 ? invocation : events_.top().event.invocation;
      saved_site& site = shared_.process.sites[span.site_id];
      if (site.source.empty() && !site.name.empty()) {
        site.source = view_of(source);
        site.function = view_of(function);
      }
      events_.begin(span);
    });
  }

  void end(uint64_t ns, slot_range more_arguments) noexcept {
    shared_.guard([&] {
      events_.top().event.end_ns = to_saved(ns);
      events_.top().arguments.append(view_of(bytes_of(more_arguments, lead_bytes)));
      shared_.process.note_times(events_.top().event);
      events_.end();
    });
  }

  void mark(record_kind kind, text category, text name, uint64_t ns, number value, slot_range arguments) noexcept {
    shared_.guard([&] {
      if (kind >= record_kind::flow_out) {
        const auto what = kind == record_kind::flow_out ? flow_point::role::start : flow_point::role::end;
        flow_point point(what, track_, to_saved(ns));
        point.step = events_.step();
        return shared_.file.add_flow_point(value.bits, point);
      }
      saved_event added = describe(kind, category, name, ns, arguments);
      added.value = value;
      shared_.process.note_times(added);
      events_.add_mark(added);
    });
  }

  void async_end(record_kind kind, text category, text name, uint64_t ns, number id) {
    command::async_end end;
    end.process = &shared_.process;
    end.track = &track_;
    end.key = hash_of(name) ^ id.bits;
    end.id = id.bits;
    end.ns = to_saved(ns);
    end.site_id = shared_.process.site_named({name, category});
    end.is_begin = kind == record_kind::async_begin;
    shared_.file.add_async_end(end);
  }

  friend uint32_t import_loop(imported_track& target, const imported_loop& added) {
    if (target.track_.loops.empty()) target.track_.loops.emplace_back();
    std::vector<loop_total>& loops = target.track_.loops[0];
    loops.push_back({added.parent, target.shared_.process.site_named({added.name, added.category}), added.kind, 0, true,
                     added.name_hash, added.count, added.total_ns, added.least_ns, added.most_ns, added.cycles});
    return loop_total::first_parent + low_half(loops.size() - 1);
  }

 private:
  static uint64_t to_saved(uint64_t ns) noexcept { return saved_zero_ns + smaller(ns, saved_zero_ns); }

  saved_event describe(record_kind kind, text category, text name, uint64_t ns, slot_range arguments) {
    saved_event described;
    described.place_by_time(to_saved(ns), to_saved(ns));
    described.kind = kind;
    described.site_id = shared_.process.site_named({name, category});
    argument_list own_name;
    if (shared_.process.sites[described.site_id].name != view_of(name)) own_name.add_text({}, name, value_type::name);
    described.arguments = arguments_.assign(view_of(bytes_of(own_name.packed(), lead_bytes)))
                              .append(view_of(bytes_of(arguments, lead_bytes)));
    return described;
  }

  dsp_import& shared_;
  saved_track& track_;
  step_counter events_;
  std::string arguments_;
};

struct saved_trace {
  [[nodiscard]] imported_track new_track() const { return imported_track(*shared); }
  static bool records() noexcept { return true; }
  static uint64_t origin_ns() noexcept { return 0; }
  static uint64_t now_ns() noexcept { return 0; }
  void note(const std::string& key, const std::string& value) const { shared->notes[key] = value; }
  void say(const std::string& /*source*/, const std::string& statement) const {
    shared->file.notices.push_back(statement);
  }

  dsp_import* shared;
};

/// The importer's message names the file, which it is told to call "it".
std::string cause_in(const result& outcome) {
  const std::string message = outcome.message();
  const size_t named = message.find(" it: ");
  return named != std::string::npos ? message.substr(named + 5) : message;
}

/// Spans that are still open end when the job does.
result import_bytes(const std::string& bytes, const input_options& options, dsp_import& shared) {
  basic_import_job<saved_trace> job({"DSP", options.module, options.load_address, options.assumed_mhz}, {&shared});
  const result outcome = job.read({bytes.data(), bytes.size()}, "it", [](auto& /*calls*/) { return uint64_t{0}; });
  if (options.lwp_output.empty()) return outcome;
  if (!outcome && !job.has_lwp()) throw std::runtime_error(cause_in(outcome));
  if (const result written = job.write_lwp(options.lwp_output); !written) throw output_failure(written.message());
  return outcome;
}

}  // namespace

void read_dsp_file(byte_source& source, const input_options& options, saved_file& file) {
  constexpr size_t block_bytes = size_t{1} << 20U;
  source.allow_any_expansion();
  std::string bytes;
  for (size_t size = 0; size == bytes.size();) {
    if (size > capture_byte_limit) throw std::runtime_error("it is larger than the limit of 256 MiB");
    bytes.resize(size + block_bytes);
    bytes.resize(size + source.read(bytes.data() + size, block_bytes));
    size += block_bytes;
  }

  saved_process& process = file.add_process(1);
  file.is_capture = true;
  process.written_by = writer::tickline_without_details;
  process.facts.program = "DSP";
  dsp_import shared{file, process, {}, {}};
  const result outcome = import_bytes(bytes, options, shared);
  if (shared.failure) std::rethrow_exception(shared.failure);
  for (const auto& [key, value] : shared.notes) process.notes.set(key, value, file.memory);
  if (!outcome) file.outcome.note(cause_in(outcome));
}

}  // namespace tickline::command
