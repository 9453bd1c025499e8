// Where traces go, a process at a time: to a file, or into a report.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tickline/host/platform.hpp>
#include <tickline/report/span_totals.hpp>

namespace tickline::command {

using namespace detail;  // NOLINT(google-build-using-namespace): the command is built from the library's parts.

inline std::string_view view_of(text bytes) noexcept { return {bytes.data, bytes.size}; }

inline text name_of(const event& span, const site_names& sites) noexcept {
  text name;
  return find_own_name(span.arguments, name) ? name : sites.find(span.site_id).name;
}

/// Where a trace starts.
struct timeline {
  uint64_t origin_ns = 0;
  uint64_t boot_ahead_ns = 0;  // As in batch_facts.

  /// The same moment on the clock of another process. The two differ if the machine slept between their starts, and
  /// the result may then wrap below zero.
  [[nodiscard]] uint64_t origin_for(const timeline& other) const noexcept {
    constexpr int64_t noise_ns = 1'000'000;
    const auto slept_ns = static_cast<int64_t>(other.boot_ahead_ns - boot_ahead_ns);
    const bool slept = boot_ahead_ns != 0 && other.boot_ahead_ns != 0 && (slept_ns > noise_ns || slept_ns < -noise_ns);
    return slept ? origin_ns - static_cast<uint64_t>(slept_ns) : origin_ns;
  }
};

/// What is known of a process before its events.
struct process_facts {
  std::string path;  // Of its input.
  std::string program;
  uint32_t process_id = 0;
  timeline start;
  scope_cost default_cost{};  // These two are zeros if the input doesn't say.
  std::array<scope_cost, clock_limit> costs{};
};

trace_note make_note(text key, text value) noexcept;
/// The value of the note with that key.
std::optional<text> find_note(const trace_note* notes, size_t count, text key) noexcept;

/// Of a sink and those that follow it.
inline uint32_t widest_gap_ns(const event_sink& first) noexcept {
  uint32_t gap_ns = 0;
  for (const event_sink* each = &first; each != nullptr; each = each->next_sink)
    gap_ns = larger(gap_ns, each->gap_ns());
  return gap_ns;
}

/// Takes the costs from a trace's notes.
void read_costs(const trace_note* notes, size_t count, process_facts& process);

class activity;

class trace_consumer : public immovable {
 public:
  /// Once, before any process. A viewer's time 0 is `start.origin_for(process.start)` on a process's clock.
  virtual void begin(const timeline& /*start*/) {}
  /// An input's thread states and samples, before its processes. It may have these and no process.
  virtual void add_activity(const std::shared_ptr<const activity>& /*added*/) {}
  /// The sink gets the process's batches. Several processes may be open, but a batch ends before the next begins.
  virtual event_sink& open_process(const process_facts& process) = 0;
  /// A further sink for some tracks of an open process, which another thread gives batches of its own. Null if the
  /// tracks must all come through one. close_process() closes it too.
  virtual event_sink* open_part(event_sink& /*process*/) { return nullptr; }
  /// Events outside these times, on the process's own clock, may be left out.
  [[nodiscard]] virtual time_range wanted_times(const process_facts& /*process*/) const { return {0, UINT64_MAX}; }
  /// After the last batch, while its sites and notes are still there.
  virtual void close_process(event_sink& sink) = 0;
  /// Whether a saved process should come as one batch however long it is.
  [[nodiscard]] virtual bool prefers_one_batch() const noexcept { return false; }

  trace_consumer() = default;
  virtual ~trace_consumer() = default;
};

}  // namespace tickline::command
