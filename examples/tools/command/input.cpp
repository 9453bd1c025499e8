#include "input.hpp"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <stdexcept>

#include "blocks/tickline_input.hpp"
#include "ring_input.hpp"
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
  // A packet's key and length, and the key of its sequence's id.
  if (head.size() > 2 && head[0] == '\x0A' && head[2] == '\x50') return file_format::perfetto;
  if (starts_with("\xFF\xFE") || starts_with("\xFE\xFF"))
    throw std::runtime_error("it is UTF-16 text; save it as UTF-8");
  if (starts_with("\xEF\xBB\xBF")) head.remove_prefix(3);
  head.remove_prefix(smaller(head.size(), head.find_first_not_of(" \t\r\n")));
  if (starts_with("{") && !holds("\"traceEvents\"") && (holds("\"entries\"") || holds("\"loop_counts\"")))
    return file_format::dsp;
  if (head.empty() || starts_with("{") || starts_with("[")) return file_format::chrome_json;
  throw std::runtime_error("it is no ring file, JSON trace, .pftrace of Tickline's, DSP capture or lwp.json");
}

/// A ring file is read through a mapping, and is mostly zeros.
std::unique_ptr<temporary_file> unpack_ring(byte_source& source) {
  constexpr uint64_t size_limit = uint64_t{5} << 30U;
  ring_file_header header{};
  byte_view{source.head().data, source.head().size}.read(0, header);
  if (header.size > size_limit && header.version == ring_file_header::present_version)
    throw std::runtime_error("it is larger than the limit of 5 GiB for a ring file that is gzipped or piped");
  source.allow_any_expansion();
  auto copy = std::make_unique<temporary_file>();
  const uint64_t wanted = header.size <= size_limit ? header.size : 0;
  std::string block(size_t{64} * 1024, '\0');
  const std::string zeros = block;
  uint64_t size = 0;
  for (size_t count = block.size(); count == block.size() && size <= wanted; size += count) {
    count = source.read(block.data(), block.size());
    if (block != zeros) copy->write(size, {block.data(), count});
  }
  std::filesystem::resize_file(copy->path(), size);
  return copy;
}

/// When its process first read a clock.
uint64_t first_moment_of_ring(byte_view head) noexcept {
  clock_pairs clocks[2] = {};
  head.read(ring_file_header::image_offset + offsetof(image_header, clocks), clocks);
  return clocks[native_clock_index].first.ns != 0 ? clocks[native_clock_index].first.ns
                                                  : clocks[os_clock_index].latest.ns;
}

bool is_on_timeline(const saved_process& process) noexcept { return process.is_ours && !process.has_foreign_clock; }

/// What an input's times count from. Those of a kind share a clock, and the last kind that is there gives the timeline.
enum class epoch { nothing, capture, unknown, calendar, machine };

/// A file, from when it has been taken in until it has been given to a consumer.
class input : immovable {
 public:
  input(std::string path, saved_store& store, std::vector<input_problem>& problems) noexcept
      : path_(std::move(path)), saved_{store}, problems_(problems) {}

  void load(const input_options& options) {
    try {
      byte_source source(path_);
      const file_format format = format_of(source);
      if (format == file_format::ring) load_ring(source);
      if (format == file_format::blocks) blocks_.emplace(path_);
      if (format == file_format::chrome_json) read_chrome_json(source, saved_);
      if (format == file_format::perfetto) read_perfetto(source, saved_);
      if (format == file_format::dsp) read_dsp_file(source, options, saved_);
      if (saved_.outcome.mistakes > 1)
        saved_.outcome.damage += " (the first of " + std::to_string(saved_.outcome.mistakes) + " mistakes)";
      if (!source.failure().empty()) saved_.outcome.damage = source.failure();
      saved_.outcome.cut_short = saved_.outcome.cut_short || source.is_cut_short();
    } catch (const temporary_failure&) {
      throw;  // It may have cost other files' events too.
    } catch (const std::runtime_error& error) {
      saved_.processes.clear();
      saved_.outcome.damage = error.what();
    }
    saved_processes& processes = saved_.processes;
    const auto has_nothing = [](const auto& process) {
      return process->is_empty() && process->stated_lost_events == 0;
    };
    processes.erase(std::remove_if(processes.begin(), processes.end(), has_nothing), processes.end());
    state_outcome();
  }

  /// Of the processes whose times are on the machine's clock.
  void add_starts(std::vector<timeline>& starts) const {
    if (ring_start_) starts.push_back(*ring_start_);
    for (size_t index = 0; blocks_ && index < blocks_->process_count(); ++index)
      starts.push_back(blocks_->start_of(index));
    for (const auto& process : saved_.processes) {
      if (is_on_timeline(*process)) starts.push_back(process->facts.start);
    }
  }

  /// From `start` to the first event of those processes; UINT64_MAX if there is none.
  [[nodiscard]] uint64_t lead_ns(const timeline& start) const noexcept {
    uint64_t least_ns = ring_start_ ? ring_began_ns_ - start.origin_for(*ring_start_) : UINT64_MAX;
    for (const auto& process : saved_.processes) {
      const timeline& own = process->facts.start;
      if (is_on_timeline(*process) && !process->is_empty())
        least_ns = smaller(least_ns, own.origin_ns + process->earliest_ns - saved_zero_ns - start.origin_for(own));
    }
    return least_ns;
  }

  /// The first event of the other processes, as a saved time on their own clock; UINT64_MAX if there is none.
  [[nodiscard]] uint64_t own_earliest_ns() const noexcept {
    uint64_t earliest_ns = UINT64_MAX;
    for (const auto& process : saved_.processes) {
      if (!is_on_timeline(*process) && !process->is_empty())
        earliest_ns = smaller(earliest_ns, process->facts.start.origin_ns + process->earliest_ns);
    }
    return earliest_ns;
  }

  /// Of those same processes.
  [[nodiscard]] epoch own_epoch() const noexcept {
    constexpr uint64_t year_1988_ns = uint64_t{1} << 59U;
    if (own_earliest_ns() == UINT64_MAX) return epoch::nothing;
    if (saved_.is_capture) return epoch::capture;
    return own_earliest_ns() > saved_zero_ns + year_1988_ns ? epoch::calendar : epoch::unknown;
  }

  /// The saved time `own_origin_ns` on the file's own clock is put where the timeline starts.
  void give(trace_consumer& consumer, const timeline& start, epoch shared, uint64_t own_origin_ns) {
    if (ring_start_) return give_ring(consumer);
    if (blocks_) return give_blocks(consumer);
    uint64_t stray_ends = 0;
    uint64_t overlapping = 0;
    for (std::unique_ptr<saved_process>& process : saved_.processes) {
      timeline& own = process->facts.start;
      uint64_t zero_ns = own.origin_ns;
      if (!is_on_timeline(*process)) {
        zero_ns += start.origin_ns + saved_zero_ns - own_origin_ns;
        own = start;
        if (shared != epoch::machine) process->add_note("clock", saved_process::foreign_clock);
      }
      if (own.boot_ahead_ns == 0) own.boot_ahead_ns = start.boot_ahead_ns;
      process->latest_ns = process->is_empty() ? saved_zero_ns : process->latest_ns;
      process->facts.path = path_;
      stray_ends += replay(*process, zero_ns, consumer);
      overlapping += process->overlapping_spans;
      process.reset();
    }
    if (stray_ends != 0)
      add_problem(level::notice, std::to_string(stray_ends) + " ends of spans have no begin, and are left out");
    if (overlapping != 0) {
      add_problem(level::notice, std::to_string(overlapping) +
                                     " spans don't nest in those around them, and stand on tracks of their own: their "
                                     "time is also that of other spans");
    }
  }

  void add_problem(level severity, const std::string& cause) { problems_.push_back({severity, path_, cause}); }

 private:
  [[nodiscard]] std::string ring_path() const { return ring_copy_ ? ring_copy_->path() : path_; }

  void load_ring(byte_source& source) {
    if (!source.is_plain_file()) ring_copy_ = unpack_ring(source);
    ring_start_ = ring_input(ring_path()).start();
    ring_began_ns_ = first_moment_of_ring({source.head().data, source.head().size});
  }

  /// It is opened again, since there may be more inputs than a process can hold open.
  void give_ring(trace_consumer& consumer) {
    std::optional<ring_input> ring;
    try {
      ring.emplace(ring_path());
    } catch (const std::runtime_error& error) {
      return add_problem(level::unreadable, error.what());
    }
    const std::string damage = ring->read(consumer, path_);
    if (!damage.empty()) add_problem(level::damaged, damage);
  }

  void give_blocks(trace_consumer& consumer) {
    if (blocks_->stored_activity()) consumer.add_activity(blocks_->stored_activity());
    for (size_t index = 0; index < blocks_->process_count(); ++index) blocks_->read(index, consumer, path_);
    if (!blocks_->damage().empty()) {
      add_problem(level::damaged, blocks_->damage());
    } else if (blocks_->is_cut_short()) {
      add_problem(level::cut_short, "it is cut short; all that is whole has been read");
    }
  }

  void state_outcome() {
    const bool has_events = ring_start_ || blocks_ || !saved_.processes.empty();
    for (const std::string& notice : saved_.notices) add_problem(level::notice, notice);
    if (!saved_.outcome.damage.empty()) {
      add_problem(has_events ? level::damaged : level::unreadable, saved_.outcome.damage);
    } else if (saved_.outcome.cut_short) {
      add_problem(
          has_events ? level::cut_short : level::unreadable,
          has_events ? "it is cut short; all that is whole has been read" : "it is cut short before its first event");
    } else if (!has_events) {
      add_problem(level::notice, "it has no events");
    }
  }

  std::string path_;
  saved_file saved_;
  std::optional<tickline_input> blocks_;
  std::optional<timeline> ring_start_;
  uint64_t ring_began_ns_ = 0;
  std::unique_ptr<temporary_file> ring_copy_;
  std::vector<input_problem>& problems_;
};

timeline earliest_of(const std::vector<timeline>& starts) {
  timeline earliest;
  for (const timeline& each : starts) {
    // 0 is not known.
    if (each.boot_ahead_ns - 1 < earliest.boot_ahead_ns - 1) earliest.boot_ahead_ns = each.boot_ahead_ns;
  }
  auto origin_ns = INT64_MAX;
  for (const timeline& each : starts) origin_ns = smaller(origin_ns, static_cast<int64_t>(each.origin_for(earliest)));
  earliest.origin_ns = static_cast<uint64_t>(larger(origin_ns, int64_t{0}));
  return earliest;
}

}  // namespace

std::vector<input_problem> read_inputs(const std::vector<std::string>& paths, trace_consumer& consumer,
                                       const input_options& options) {
  std::vector<input_problem> problems;
  saved_store store;
  std::deque<input> inputs;
  std::vector<timeline> starts;
  epoch shared = epoch::nothing;
  for (const std::string& path : paths) {
    input& added = inputs.emplace_back(path, store, problems);
    added.load(options);
    added.add_starts(starts);
    shared = std::max(shared, starts.empty() ? added.own_epoch() : epoch::machine);
  }
  timeline start = earliest_of(starts);
  uint64_t shared_earliest_ns = UINT64_MAX;
  uint64_t lead_ns = UINT64_MAX;
  for (const input& each : inputs) {
    if (each.own_epoch() == shared) shared_earliest_ns = smaller(shared_earliest_ns, each.own_earliest_ns());
    lead_ns = smaller(lead_ns, each.lead_ns(start));
  }
  if (starts.empty())
    start.origin_ns = shared != epoch::nothing ? larger(shared_earliest_ns, saved_zero_ns + 1) - saved_zero_ns : 0;
  consumer.begin(start);
  for (input& each : inputs) {
    const bool is_apart = each.own_epoch() != shared && each.own_epoch() != epoch::nothing;
    if (is_apart)
      each.add_problem(level::notice, "nothing ties its clock to the others', so it is put where they begin");
    const uint64_t earliest_ns = is_apart ? each.own_earliest_ns() : shared_earliest_ns;
    each.give(consumer, start, shared, earliest_ns - (is_saved_time(lead_ns) ? lead_ns : 0));
  }
  return problems;
}

void refuse_to_overwrite(const std::vector<std::string>& inputs, const std::string& output) {
  const auto same = std::find_if(inputs.begin(), inputs.end(), [&](const std::string& path) {
    std::error_code missing;
    return std::filesystem::equivalent(path, output, missing);
  });
  if (same != inputs.end()) throw std::runtime_error("cannot write " + output + ": it is the input " + *same);
}

}  // namespace tickline::command
