// What the arguments of device spans add up to: for each row, and for the whole trace.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "consumer.hpp"

namespace tickline::command {

/// The most that a device can do. 0 if it is not known.
struct ceilings {
  double gb_per_second = 0;
  double gflop_per_second = 0;
};

/// Reads what `gpu_probe --json` has printed. Throws if the file has no ceilings.
ceilings read_ceilings(const std::string& path);

/// Of one row's spans.
struct device_work {
  struct amount {
    /// In billions a second; nothing if no span states the amount.
    [[nodiscard]] std::optional<double> rate() const {
      return ns != 0 ? std::optional(sum / static_cast<double>(ns)) : std::nullopt;
    }

    double sum = 0;
    uint64_t ns = 0;  // These two are of the spans that state it.
    uint64_t spans = 0;
  };

  /// A span's amounts are for all of `uncut_ns`, even if it has been cut.
  void add(const event& span, uint64_t uncut_ns, bool is_call);

  amount bytes;
  amount flops;
  amount bound_bytes;
  bool states_dispatches = false;
  uint64_t dispatches = 0;
  uint64_t total_ns = 0;
  uint64_t estimated_ns = 0;
  uint64_t error_ns = 0;
  std::array<std::optional<uint64_t>, 4> statistics;  // The largest of each of the layer's common_statistics.
};

/// Why one queue was idle, as its batches tell.
struct idle_times {
  enum cause : uint8_t { host, driver, semaphore, tracer, cause_count };
  using by_cause = std::array<uint64_t, cause_count>;

  void add(const event& batch, bool counts_idle_time);

  by_cause total_ns{};
  std::vector<by_cause> steps;  // Empty unless the batches have a step's number.
  uint64_t latest_step = UINT64_MAX;
  uint64_t timestamps_ns = 0;  // Their own cost, which is the batches' self time.
};

/// These cover the whole trace, since most of both comes before any step.
class device_resources {
 public:
  /// Site ids are those of one process.
  void begin_process() { kinds_.clear(); }
  void add_span(const event& span, const site_names& sites) {
    if (!span.goes_on && kind_of(span.site_id, sites) == site_kind::vulkan) add_call(span, sites);
  }
  void add_mark(const event& mark, const site_names& sites);

  std::map<std::string, uint64_t> heap_peaks;  // In bytes, by the heap's name.
  uint64_t compile_ns = 0;                     // Added up over all threads.
  uint64_t pipelines = 0;

 private:
  enum class site_kind : uint8_t { unknown, vulkan, heap, other };

  site_kind kind_of(uint32_t site_id, const site_names& sites) {
    return site_id < kinds_.size() && kinds_[site_id] != site_kind::unknown ? kinds_[site_id]
                                                                            : classify(site_id, sites);
  }
  site_kind classify(uint32_t site_id, const site_names& sites);
  void add_call(const event& span, const site_names& sites);

  std::vector<site_kind> kinds_;
};

}  // namespace tickline::command
