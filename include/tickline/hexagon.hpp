// For the host of a Hexagon DSP: puts what the DSP has recorded into this process's trace. docs/devices.md is the
// manual.
//
//     tickline::hexagon::importer dsp;
//     {
//       const tickline::hexagon::call call(dsp, "blur");
//       blur_on_dsp(call.id());
//     }
//     dsp.read(buffer, bytes);
#pragma once

#include <tickline/hexagon/types.hpp>
#include <tickline/tickline.hpp>

#if !TICKLINE_DETAIL_HOST

// With TICKLINE_DISABLE, on a system that Tickline doesn't know.
namespace tickline::TICKLINE_DETAIL_RELEASE::hexagon {

struct importer : detail::immovable {
  explicit importer(const import_options& /*options*/ = {}) noexcept {}
  result read(const void* /*bytes*/, size_t /*size*/) noexcept { return {}; }
  result read_file(detail::text /*path*/) noexcept { return {}; }
  activity watch(const void* /*bytes*/, size_t /*size*/) noexcept { return {}; }
  result write_lwp(detail::text /*path*/) noexcept { return detail::failure("built with TICKLINE_DISABLE"); }
  [[nodiscard]] bool has_lwp() noexcept { return false; }
};

struct call : detail::immovable {
  template <class... Pairs>
  call(importer& /*dsp*/, detail::text /*name*/, const Pairs&... /*pairs*/) noexcept {}
  [[nodiscard]] uint64_t id() const noexcept { return 0; }
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::hexagon

#else

#include <mutex>
#include <tickline/hexagon/import_job.hpp>
#include <tickline/host/memory_guard.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::hexagon {

/// Reads one DSP module's captures. Any thread may use it. When it goes, scopes that are still open on the DSP end as
/// unfinished.
///
///     tickline::hexagon::importer dsp;
///     dsp.read_file("saved.capture");
class importer : detail::immovable {
 public:
  explicit importer(import_options options = {}) noexcept : options_(std::move(options)) {}

  /// Adds what is new in a capture to the trace; the DSP may be running. It also takes the text of an lwp.json. If the
  /// bytes are damaged, what is intact is added and the result names the cause.
  ///
  ///     const tickline::result imported = dsp.read(buffer, bytes);
  result read(const void* bytes, size_t size) noexcept {
    return with_job([&](detail::import_job& job) { return read_bytes(job, view(bytes, size), "the DSP's buffer"); });
  }

  /// The same from a file of up to 256 MiB.
  ///
  ///     dsp.read_file("lwp.json");
  result read_file(detail::text path) noexcept {
    return with_job([&](detail::import_job& job) {
      std::string file;
      const std::string refusal =
          detail::read_whole_file({path.data, path.size}, detail::capture_byte_limit >> 20U, file);
      if (!refusal.empty()) return detail::failure("cannot read ", detail::shortened(path), ": ", refusal);
      return read_bytes(job, view(file.data(), file.size()), path);
    });
  }

  /// Which scopes are open on the DSP now. It adds nothing to the trace, and the DSP doesn't wait for it.
  ///
  ///     printf("%u threads are busy\n", dsp.watch(buffer, bytes).active_threads);
  activity watch(const void* bytes, size_t size) noexcept {
    activity seen;
    seen.status = with_job([&](detail::import_job& job) {
      seen = job.watch(view(bytes, size));
      return seen.status;
    });
    return seen;
  }

  /// Writes what lwp_handler had measured at the last reading: TVM's table to a path that ends in .csv, or the input of
  /// TVM's script to one that ends in .json.
  ///
  ///     dsp.write_lwp("lwp.csv");
  result write_lwp(detail::text path) noexcept {
    return with_job([&](detail::import_job& job) { return job.write_lwp(path); });
  }

  /// Whether the last reading held anything of lwp_handler's.
  ///
  ///     if (dsp.has_lwp()) dsp.write_lwp("lwp.csv");
  [[nodiscard]] bool has_lwp() noexcept {
    const std::lock_guard<std::mutex> lock(job_mutex_);
    return job_ && job_->has_lwp();
  }

 private:
  friend class call;

  /// Older calls are forgotten. Their work is still placed, by the calls after them.
  static constexpr size_t call_limit = 65536;

  struct call_update {
    uint64_t id;
    uint64_t ns;
  };

  static detail::byte_view view(const void* bytes, size_t size) noexcept {
    return {static_cast<const char*>(bytes), bytes != nullptr ? size : 0};
  }

  template <class Work>
  result with_job(Work work) noexcept {
    const detail::caller_protection protection;
    const std::lock_guard<std::mutex> lock(job_mutex_);
    result outcome;
    const bool done = detail::memory_suffices([&] { outcome = work(job_ ? *job_ : job_.emplace(options_)); });
    return done ? outcome : detail::failure("no memory to import the DSP's events");
  }

  result read_bytes(detail::import_job& job, detail::byte_view bytes, detail::text source) {
    return job.read(bytes, source, [this](detail::host_calls& calls) {
      std::vector<call_update> updates;
      std::unique_lock<std::mutex> lock(updates_mutex_);
      const uint64_t now_ns = detail::monotonic_ns();
      updates.swap(updates_);
      lock.unlock();
      for (const call_update& update : updates) {
        const auto [known, added] = calls.try_emplace(update.id & ~ended_bit);
        if ((update.id & ended_bit) == 0) {
          known->second.begin_ns = update.ns;
        } else if (added) {
          calls.erase(known);
        } else {
          known->second.end_ns = update.ns;
        }
      }
      while (calls.size() > call_limit) calls.erase(calls.begin());
      return now_ns;
    });
  }

  /// It has a lock of its own, so that a call never waits for a reading.
  void note_call(uint64_t id) noexcept {
    const detail::caller_protection protection;
    const std::lock_guard<std::mutex> lock(updates_mutex_);
    if (updates_.size() == 4 * call_limit) updates_.erase(updates_.begin(), updates_.begin() + 2 * call_limit);
    detail::memory_suffices([&] { updates_.push_back({id, detail::monotonic_ns()}); });
  }

  static constexpr uint64_t ended_bit = uint64_t{1} << 47U;

  import_options options_;
  std::mutex job_mutex_;
  std::optional<detail::import_job> job_;
  std::mutex updates_mutex_;
  std::vector<call_update> updates_;
};

/// A span around one round trip to the DSP. Pass id() along, and give it to TICKLINE_FLOW_IN in the DSP's scope for the
/// call. That draws the arrow and aligns the clocks.
///
///     const tickline::hexagon::call call(dsp, "blur");
///     blur_on_dsp(call.id());  // There: TICKLINE_SCOPE("blur"); TICKLINE_FLOW_IN(id);
class call {
 public:
  /// The name is copied, and pairs may follow as for TICKLINE_SCOPE.
  template <class... Pairs>
  TICKLINE_DETAIL_INLINE call(importer& dsp, detail::text name, const Pairs&... pairs) noexcept
      : span_(name, pairs...), dsp_(dsp) {
    TICKLINE_FLOW_OUT(id_);
    dsp_.note_call(id_);
  }
  TICKLINE_DETAIL_INLINE ~call() { dsp_.note_call(id_ | importer::ended_bit); }

  call(const call&) = delete;
  call(call&&) = delete;
  call& operator=(const call&) = delete;
  call& operator=(call&&) = delete;

  [[nodiscard]] uint64_t id() const noexcept { return id_; }

 private:
  basic_scope<TICKLINE_CLOCK> span_;
  importer& dsp_;
  uint64_t id_ = detail::new_flow_id();
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::hexagon

#endif
