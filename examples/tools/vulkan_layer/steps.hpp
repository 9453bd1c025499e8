// Finds a program's steps, such as tokens or frames, and decides in which of them single shaders are timed.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <tickline/vulkan.hpp>
#include <unordered_map>

namespace tickline::layer {

inline std::uint64_t mixed(std::uint64_t hash, std::uint64_t value) {
  const std::uint64_t product = (hash ^ value) * 0x9E3779B97F4A7C15U;
  return product ^ product >> 32U;
}

/// Tells where a sequence starts again: at the oldest item that has come back, and is still coming back.
class repetition {
 public:
  bool starts_again_at(std::uint64_t item) {
    if (seen_.size() == max_items) *this = {};
    const auto [place, is_new] = seen_.try_emplace(item, sighting{++count_, count_});
    sighting& own = place->second;
    const std::uint64_t period = count_ - std::exchange(own.last, count_);
    // A rare item, such as a prompt between runs of tokens, does not make all that follows it one step.
    const bool takes_over = !is_new && (period_ == 0 || (own.first < start_.first && period <= max_outer_period) ||
                                        count_ - start_.last > 4 * period_ + 4);
    if (count_ != 1 && own.first != start_.first && !takes_over) return false;
    start_ = own;
    period_ = period;
    return true;
  }

 private:
  static constexpr std::size_t max_items = 4096;
  static constexpr std::uint64_t max_outer_period = 32;

  struct sighting {
    std::uint64_t first;
    std::uint64_t last;
  };

  std::unordered_map<std::uint64_t, sighting> seen_;
  std::uint64_t count_ = 0;
  sighting start_{};
  std::uint64_t period_ = 0;  // 0 until the start has come back
};

/// Any thread may call it. A present marks a step, or else a queue's label, or else a repeating run of submits.
class step_finder {
 public:
  explicit step_finder(const std::string& model) : track_(model + " steps") {}

  void note_present() {
    const std::lock_guard lock(mutex_);
    submits_since_present_ = 0;
    start_step();
  }

  /// Of a label that lies in no other. Its digits are left out, since they may number the steps.
  void note_label(std::string_view text) {
    std::uint64_t hash = 0;
    for (const char letter : text)
      hash = letter >= '0' && letter <= '9' ? hash : mixed(hash, static_cast<std::uint8_t>(letter));
    const std::lock_guard lock(mutex_);
    if (!labels_.starts_again_at(hash)) return;
    submits_since_label_ = 0;
    if (submits_since_present_ > max_marked_submits) start_step();
  }

  /// The host has seen some work finish. A run of submits can end only here, unless the program never waits.
  void note_wait() { has_waited_.store(true, std::memory_order_relaxed); }

  /// Comes before a submit that dispatches or draws. `signature` stands for its shaders, in order.
  void note_submit(std::uint64_t signature) {
    const std::lock_guard lock(mutex_);
    const bool has_waited = has_waited_.exchange(false, std::memory_order_relaxed);
    submits_since_wait_ = has_waited ? 0 : submits_since_wait_ + 1;
    const bool is_marked = std::min(++submits_since_present_, ++submits_since_label_) <= max_marked_submits;
    if (!is_marked && (has_waited || submits_since_wait_ >= max_run) && submits_.starts_again_at(signature))
      start_step();
    has_work_ = true;
  }

  /// The step in which something was submitted; nothing before the first, or if it is long ago.
  std::optional<std::uint64_t> step_at(std::uint64_t submit_ns) {
    const std::lock_guard lock(mutex_);
    for (std::size_t back = 0; back < begins_ns_.size(); ++back) {
      if (begins_ns_[begins_ns_.size() - 1 - back] <= submit_ns) return number_ - back;
    }
    return std::nullopt;
  }

  /// The last step ends with the device's last work.
  void finish(std::uint64_t end_ns) {
    const std::lock_guard lock(mutex_);
    if (!begins_ns_.empty() && end_ns > begins_ns_.back()) draw_step(end_ns);
  }

  [[nodiscard]] bool times_shaders() const { return times_shaders_.load(std::memory_order_relaxed); }
  void charge(std::uint32_t timestamps) { timestamps_.fetch_add(timestamps, std::memory_order_relaxed); }

 private:
  static constexpr std::uint64_t max_marked_submits = 256;  // After so many, the program has stopped marking steps.
  static constexpr std::uint64_t max_run = 32;
  static constexpr std::size_t kept_steps = 1024;

  // Timestamps may take 0.25% of the time at 2 us each, about what one costs between two shaders on a large GPU. A run
  // starts with an allowance, so a short one is timed in full.
  static constexpr std::int64_t ns_for_each_timestamp = 800'000;
  static constexpr std::int64_t allowance_ns = 1024 * ns_for_each_timestamp;
  static constexpr std::uint64_t first_steps = 4;

  void start_step() {
    const std::uint64_t now_ns = detail::monotonic_ns();
    if (begins_ns_.empty()) begins_ns_.push_back(now_ns);
    credit_ns_ = std::min(allowance_ns, credit_ns_ + static_cast<std::int64_t>(now_ns - begins_ns_.back()) -
                                            ns_for_each_timestamp * timestamps_.exchange(0, std::memory_order_relaxed));
    if (has_work_) {
      draw_step(now_ns);
      begins_ns_.push_back(now_ns);
      if (begins_ns_.size() > kept_steps) begins_ns_.pop_front();
      ++number_;
    }
    begins_ns_.back() = now_ns;
    has_work_ = is_drawn_ = false;
    times_shaders_.store(credit_ns_ > 0 || number_ < first_steps, std::memory_order_relaxed);
  }

  void draw_step(std::uint64_t end_ns) {
    if (!has_work_ || std::exchange(is_drawn_, true) || !detail::recording(category)) return;
    detail::argument_list arguments;
    arguments.add("step", number_);
    track_.add({begins_ns_.back(), end_ns, 0, 0, true}, category, "step", 0, arguments.packed());
  }

  static constexpr const char* category = detail::gpu::vulkan_category::name;

  std::atomic<bool> times_shaders_{true};
  std::atomic<bool> has_waited_{true};
  std::atomic<std::int64_t> timestamps_{0};
  std::mutex mutex_;
  repetition labels_;
  repetition submits_;
  std::uint64_t submits_since_present_ = max_marked_submits + 1;
  std::uint64_t submits_since_label_ = max_marked_submits + 1;
  std::uint64_t submits_since_wait_ = 0;
  std::deque<std::uint64_t> begins_ns_;  // of the latest steps
  std::uint64_t number_ = 0;
  bool has_work_ = false;
  bool is_drawn_ = false;
  std::int64_t credit_ns_ = allowance_ns;
  detail::track_set track_;
};

}  // namespace tickline::layer
