#include "input_file.hpp"

#include <deque>
#include <filesystem>

#include "blocks/tickline_input.hpp"
#include "ring_input.hpp"
#include "sampling/activity.hpp"
#include "saved/producers.hpp"
#include "saved/readers.hpp"

namespace tickline::command {
namespace {

using level = input_problem::level;

enum class file_format { ring, blocks, chrome_json, perfetto, dsp };

/// By the first bytes, whatever the file is called.
file_format format_of(const byte_source& source) {
  std::string_view head = view_of(source.head());
  const auto starts_with = [&](std::string_view start) { return head.substr(0, start.size()) == start; };
  const auto holds = [&](std::string_view part) { return head.find(part) != std::string_view::npos; };
  if (head.empty() && !source.failure().empty()) throw std::runtime_error(source.failure());
  if (head.empty())
    throw std::runtime_error(source.is_cut_short() ? "it is cut short before its first byte" : "it is empty");
  if (starts_with("TICKRING")) return file_format::ring;
  if (starts_with(tickline_input::magic)) return file_format::blocks;
  if (starts_with("TICKDSP\n")) return file_format::dsp;
  if (is_perfetto_head(head)) return file_format::perfetto;
  if (starts_with("\xFF\xFE") || starts_with("\xFE\xFF"))
    throw std::runtime_error("it is UTF-16 text; save it as UTF-8");
  if (starts_with("\xEF\xBB\xBF")) head.remove_prefix(3);
  head.remove_prefix(smaller(head.size(), head.find_first_not_of(" \t\r\n")));
  if (starts_with("{") && !holds("\"traceEvents\"") && (holds("\"entries\"") || holds("\"loop_counts\"")))
    return file_format::dsp;
  if (head.empty() || starts_with("{") || starts_with("[")) return file_format::chrome_json;
  throw std::runtime_error("it is no ring file, .tickline file, JSON trace, Perfetto trace, DSP capture or lwp.json");
}

/// For a format that needs a file to seek in, if the source is gzipped or a pipe. It stops soon after `wanted_bytes`.
std::unique_ptr<temporary_file> copy_of(byte_source& source, uint64_t wanted_bytes = UINT64_MAX) {
  auto copy = std::make_unique<temporary_file>();
  std::string block(size_t{64} * 1024, '\0');
  const std::string zeros = block;
  uint64_t size = 0;
  for (size_t count = block.size(); count == block.size() && size <= wanted_bytes; size += count) {
    count = source.read(block.data(), block.size());
    if (block != zeros) copy->write(size, {block.data(), count});
  }
  std::filesystem::resize_file(copy->path(), size);
  return copy;
}

/// A ring file is mostly zeros.
std::unique_ptr<temporary_file> unpack_ring(byte_source& source) {
  constexpr uint64_t size_limit = uint64_t{5} << 30U;
  ring_file_header header{};
  byte_view{source.head().data, source.head().size}.read(0, header);
  if (header.size > size_limit && header.version == ring_file_header::present_version)
    throw std::runtime_error("it is larger than the limit of 5 GiB for a ring file that is gzipped or piped");
  source.allow_any_expansion();
  return copy_of(source, header.size <= size_limit ? header.size : 0);
}

/// When its process first read a clock.
uint64_t first_moment_of_ring(byte_view head) noexcept {
  clock_pairs clocks[2] = {};
  head.read(ring_file_header::image_offset + offsetof(image_header, clocks), clocks);
  return clocks[native_clock_index].first.ns != 0 ? clocks[native_clock_index].first.ns
                                                  : clocks[os_clock_index].latest.ns;
}

/// A process reads its clock when it is loaded, which may be long before the event that --from and --to count from.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): nothing destroys it as an event_sink.
class first_event_finder final : public trace_consumer, event_sink {
 public:
  event_sink& open_process(const process_facts& /*process*/) override { return *this; }
  void close_process(event_sink& /*sink*/) override {}

  uint64_t found_ns = UINT64_MAX;

 private:
  void begin_span(const event& span) noexcept override {
    if (!is_hidden(span.kind)) found_ns = smaller(found_ns, span.begin_ns);
  }
  void add_mark(const event& mark) noexcept override { begin_span(mark); }
};

void note_source(const byte_source& source, read_outcome& outcome) {
  if (outcome.has_given_up) return;  // Other threads may have read on, and how far is a matter of chance.
  if (!source.failure().empty()) outcome.give_up(source.failure());
  outcome.cut_short = outcome.cut_short || source.is_cut_short();
}

/// Thread states and samples are on the clock of the file's processes, if it has any.
void add_clock_of(const activity& threads, std::vector<process_clock>& clocks) {
  static const std::vector<trace_note> no_notes;
  const timeline start{clocks.empty() ? threads.begin_ns() : smaller(clocks[0].start.origin_ns, threads.begin_ns()),
                       clocks.empty() ? 0 : clocks[0].start.boot_ahead_ns};
  clocks.push_back({start, threads.begin_ns(), &no_notes});
}

class ring_file_input final : public input_file {
 public:
  ring_file_input(const std::string& given_path, byte_source& source, bool has_window) : input_file(given_path) {
    if (!source.is_plain_file()) copy_ = unpack_ring(source);
    ring_input ring(ring_path());
    const std::vector<trace_note> notes = ring.notes();
    process_ids.push_back(ring.facts(path).process_id);
    first_event_finder first;
    if (has_window) ring.read(first, path);
    const uint64_t first_ns =
        has_window ? first.found_ns : first_moment_of_ring({source.head().data, source.head().size});
    clock = input_clock({{ring.start(), first_ns, &notes}});
    read_outcome outcome;
    note_source(source, outcome);
    state_outcome(outcome);
  }

  /// It is opened again, since there may be more inputs than a process can hold open.
  void give(trace_consumer& consumer, uint32_t /*number*/) override {
    std::optional<ring_input> ring;
    try {
      ring.emplace(ring_path());
    } catch (const std::runtime_error& error) {
      return add_problem(level::unreadable, error.what());
    }
    if (ring->is_cut_short() && !ring->has_events())
      return add_problem(level::unreadable, "it is cut short before its first event");
    const std::string damage = ring->read(consumer, path);
    if (!damage.empty()) add_problem(ring->is_cut_short() ? level::cut_short : level::damaged, damage);
  }

 private:
  [[nodiscard]] std::string ring_path() const { return copy_ ? copy_->path() : path; }

  std::unique_ptr<temporary_file> copy_;
};

class block_file_input final : public input_file {
 public:
  block_file_input(const std::string& given_path, byte_source& source, bool is_one_of_many, bool has_window)
      : input_file(given_path),
        copy_(source.is_plain_file() ? nullptr : copy_of(source)),
        stays_open_(!is_one_of_many) {
    const tickline_input& blocks = blocks_.emplace(seekable_path());
    std::deque<tickline_input::process_summary> processes;
    std::vector<process_clock> clocks;
    for (size_t index = 0; index < blocks.process_count(); ++index) {
      const auto& process = processes.emplace_back(blocks.summary_of(index, path));
      process_ids.push_back(process.facts.process_id);
      first_event_finder first;
      if (has_window) blocks.read_beginning(index, first);
      clocks.push_back({process.facts.start, has_window ? first.found_ns : process.first_ns, &process.notes});
    }
    has_activity = blocks.stored_activity() && !blocks.stored_activity()->empty();
    if (has_activity) add_clock_of(*blocks.stored_activity(), clocks);
    clock = input_clock(clocks);
    may_have_changing_names = blocks.has_converted_process();
    outcome_.cut_short = blocks.is_cut_short();
    note_source(source, outcome_);
    if (!stays_open_) blocks_.reset();
  }

  /// Damage shows only as its blocks are read.
  void give(trace_consumer& consumer, uint32_t /*number*/) override {
    try {
      if (!blocks_) blocks_.emplace(seekable_path());
    } catch (const std::runtime_error& error) {
      return add_problem(level::unreadable, error.what());
    }
    if (has_activity) consumer.add_activity(blocks_->stored_activity());
    for (size_t index = 0; index < blocks_->process_count(); ++index) blocks_->read(index, consumer, path);
    if (outcome_.damage.empty()) outcome_.damage = blocks_->damage();
    state_outcome(outcome_);
    if (!stays_open_) blocks_.reset();
  }

 private:
  [[nodiscard]] std::string seekable_path() const { return copy_ ? copy_->path() : path; }

  std::unique_ptr<temporary_file> copy_;
  std::optional<tickline_input> blocks_;
  read_outcome outcome_;
  bool stays_open_;
};

/// A file whose events have to be sorted before a sink can take them.
class saved_input final : public input_file {
 public:
  saved_input(const std::string& given_path, byte_source& source, file_format format, const surroundings& shared)
      : input_file(given_path), saved_(shared.storage, shared.memory) {
    if (format == file_format::chrome_json) read_chrome_json(source, saved_, shared.threads);
    if (format == file_format::perfetto) read_perfetto(source, saved_, shared.threads);
    if (format == file_format::dsp) read_dsp_file(source, shared.options, saved_);
    note_source(source, saved_.outcome);
    saved_.path = path;
    prepare(saved_);
    find_clock();
    for (const auto& process : saved_.processes) {
      if (process->is_ours()) process_ids.push_back(process->facts.process_id);
      for (uint32_t id = 1; id < process->sites.end() && !may_have_changing_names; ++id)
        may_have_changing_names = may_have_changing_parts(process->sites[id].name);
    }
    for (const std::string& notice : saved_.notices) add_problem(level::notice, notice);
    state_outcome(saved_.outcome);
  }

  void give(trace_consumer& consumer, uint32_t number) override {
    if (has_activity) consumer.add_activity(saved_.thread_activity);
    replay(saved_, number, consumer);
  }

 private:
  void find_clock() {
    const auto is_ours = [](const auto& process) { return process->is_ours(); };
    const bool is_foreign =
        saved_.is_capture || std::none_of(saved_.processes.begin(), saved_.processes.end(), is_ours);
    saved_range all;
    for (const auto& process : saved_.processes) all.include(process->times.begin_ns, process->times.end_ns);
    const uint64_t first_ns = all.empty() ? saved_zero_ns : all.begin_ns;
    std::vector<process_clock> clocks;
    for (const auto& process : saved_.processes) {
      // Another tool's times may be negative, so they are given as counting from its first event.
      if (is_foreign) process->facts.start = {1, 0};
      if (is_foreign) process->saved_origin_ns = first_ns;
      const timeline& start = process->facts.start;
      const uint64_t own_first_ns = start.origin_ns + process->times.begin_ns - process->saved_origin_ns;
      if (!process->is_empty())
        clocks.push_back({start, process->times.empty() ? UINT64_MAX : own_first_ns, &process->notes.kept});
    }
    has_activity = saved_.thread_activity && !saved_.thread_activity->empty();
    const bool has_foreign_events = is_foreign && !clocks.empty();
    if (has_activity && !has_foreign_events) add_clock_of(*saved_.thread_activity, clocks);
    clock = input_clock(clocks);
    if (!has_foreign_events) return;
    clock.set_foreign(
        static_cast<int64_t>(first_ns - saved_zero_ns + static_cast<uint64_t>(saved_.calendar_zero_ns.value_or(0))));
    if (saved_.is_capture) clock.kind = epoch::capture;
  }

  saved_file saved_;
};

}  // namespace

std::unique_ptr<input_file> input_file::open(const std::string& path, const surroundings& shared) {
  try {
    byte_source source(path);
    const file_format format = format_of(source);
    if (format != file_format::dsp && !shared.options.lwp_output.empty())
      throw std::runtime_error("only a capture or an lwp.json can be written in TVM's formats");
    const bool has_window = shared.options.from_ns || shared.options.to_ns;
    if (format == file_format::ring) return std::make_unique<ring_file_input>(path, source, has_window);
    if (format == file_format::blocks)
      return std::make_unique<block_file_input>(path, source, shared.is_one_of_many, has_window);
    return std::make_unique<saved_input>(path, source, format, shared);
  } catch (const temporary_failure&) {
    throw;  // It may have cost other files' events too.
  } catch (const output_failure&) {
    throw;
  } catch (const std::runtime_error& error) {
    if (!shared.options.lwp_output.empty()) throw output_failure("cannot read " + path + ": " + error.what());
    auto unreadable = std::make_unique<input_file>(path);
    unreadable->add_problem(level::unreadable, error.what());
    return unreadable;
  }
}

void input_file::add_problem(level severity, const std::string& cause) {
  if (std::none_of(problems.begin(), problems.end(), [&](const input_problem& known) { return known.cause == cause; }))
    problems.push_back({severity, path, cause});
}

void input_file::state_outcome(const read_outcome& outcome) {
  const bool has_events = clock.kind != epoch::nothing;
  if (!outcome.damage.empty()) {
    const std::string count = " (the first of " + std::to_string(outcome.mistakes) + " mistakes)";
    add_problem(has_events ? level::damaged : level::unreadable, outcome.damage + (outcome.mistakes > 1 ? count : ""));
  } else if (outcome.cut_short) {
    add_problem(
        has_events ? level::cut_short : level::unreadable,
        has_events ? "it is cut short; all that is whole has been read" : "it is cut short before its first event");
  } else if (!has_events) {
    add_problem(level::notice, "it has no events");
  }
}

}  // namespace tickline::command
