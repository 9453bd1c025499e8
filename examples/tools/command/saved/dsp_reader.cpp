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
    track_.is_counted = track_.counts_arrow_ends = true;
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
        return shared_.process.add_flow_point(value.bits, {what, track_.id, to_saved(ns), events_.count()});
      }
      saved_event added = describe(kind, category, name, ns, arguments);
      added.value = value;
      shared_.process.note_times(added);
      events_.add_mark(added);
    });
  }

  void instant(text category, text name, uint64_t ns, const argument_list& arguments) noexcept {
    mark(record_kind::instant, category, name, ns, {}, arguments.packed());
  }

  void async_end(record_kind kind, text category, text name, uint64_t ns, number id) {
    const link_place end{id.bits, to_saved(ns), 0, shared_.process.site_named(name, category), track_.id, false};
    shared_.process.add_async_end(hash_of(name) ^ id.bits, kind == record_kind::async_begin, end, false);
  }

  friend uint32_t import_loop(imported_track& target, const imported_loop& added) {
    if (target.track_.loops.empty()) target.track_.loops.emplace_back();
    std::vector<loop_total>& loops = target.track_.loops[0];
    loops.push_back({added.parent, target.shared_.process.site_named(added.name, added.category), added.kind, 0, true,
                     added.name_hash, added.count, added.total_ns, added.least_ns, added.most_ns, added.cycles});
    return loop_total::first_parent + low_half(loops.size() - 1);
  }

 private:
  static uint64_t to_saved(uint64_t ns) noexcept { return saved_zero_ns + smaller(ns, saved_zero_ns); }

  saved_event describe(record_kind kind, text category, text name, uint64_t ns, slot_range arguments) {
    saved_event described;
    described.place_by_time(to_saved(ns), to_saved(ns));
    described.kind = kind;
    described.site_id = shared_.process.site_named(name, category);
    argument_list own_name;
    if (shared_.process.sites[described.site_id].name != view_of(name)) own_name.add_text({}, name, value_type::name);
    described.arguments = arguments_.assign(view_of(bytes_of(own_name.packed(), lead_bytes)))
                              .append(view_of(bytes_of(arguments, lead_bytes)));
    return described;
  }

  dsp_import& shared_;
  saved_track& track_;
  counted_track events_;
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

}  // namespace

void read_dsp_file(byte_source& source, const input_options& options, saved_file& file) {
  constexpr size_t block_bytes = size_t{1} << 20U;
  source.allow_any_expansion();
  std::string bytes;
  for (size_t size = 0; size == bytes.size();) {
    if (size > capture_byte_limit) return source.fail("it is larger than the limit of 256 MiB");
    bytes.resize(size + block_bytes);
    bytes.resize(size + source.read(bytes.data() + size, block_bytes));
    size += block_bytes;
  }

  saved_process& process = *file.processes.emplace_back(std::make_unique<saved_process>(file.store, 1));
  file.is_capture = process.is_ours = process.has_foreign_clock = true;
  process.facts.program = "DSP";
  dsp_import shared{file, process, {}, {}};
  const result outcome =
      basic_import_job<saved_trace>({"DSP", options.module, options.load_address, options.assumed_mhz}, {&shared})
          .read({bytes.data(), bytes.size()}, "it", [](host_calls& /*calls*/) { return uint64_t{0}; });
  if (shared.failure) std::rethrow_exception(shared.failure);
  for (const auto& [key, value] : shared.notes) process.set_note(key, value);
  if (outcome) return;
  const std::string message = outcome.message();
  const size_t named = message.find(" it: ");
  file.outcome.note(named != std::string::npos ? message.substr(named + 5) : message);
}

}  // namespace tickline::command
