// Reads the rings in a folder into one trace while they are written, and finds out how each process has ended.
#pragma once

#include <set>

#include "messages.hpp"
#include "report/device_summary.hpp"
#include "ring_input.hpp"
#include "run_folder.hpp"
#include "run_program.hpp"
#include "trace_output.hpp"

namespace tickline::command {

constexpr uint64_t millisecond_ns = 1'000'000;

struct followed_process {
  explicit followed_process(const fs::path& path)
      : ring(path, ring_input::role::follower),
        facts(ring.facts(path)),
        watch(static_cast<pid_t>(facts.process_id), path) {}

  ring_input ring;
  process_facts facts;
  process_watch watch;
  event_sink* sink = nullptr;
  uint64_t batch_ns = 0;
  uint64_t ended_ns = 0;  // When its ring was first seen unlocked.
  bool has_successor = false;
};

class tree_follower : immovable {
 public:
  tree_follower(fs::path folder, trace_output& output, running_program& program)
      : folder_(std::move(folder)), output_(output), program_(program) {}

  /// Returns how long there is time to sleep.
  std::chrono::microseconds read_what_is_due() {
    find_new_rings();
    std::chrono::microseconds pause(10'000);
    for (auto next = processes_.begin(); next != processes_.end();) {
      followed_process& process = next->second;
      const uint64_t now_ns = monotonic_ns();
      if (process.ended_ns == 0 && !process.ring.is_live()) {
        process.ended_ns = now_ns;
        if (!process.ring.has_exited()) process.ring.note_end(now_ns);
      }
      if (process.ended_ns != 0 && finish_if_explained(process, now_ns)) {
        fs::remove(next->first);
        next = processes_.erase(next);
        continue;
      }
      const bool waits = process.ring.waits_for_follower();
      if (process.ended_ns == 0 &&
          (process.ring.is_filling() || now_ns - process.batch_ns >= (waits ? 10 : 100) * millisecond_ns)) {
        process.batch_ns = now_ns;
        process.ring.read_batch(*process.sink, false);
        show_progress();
      }
      if (waits || process.ended_ns != 0 || process.ring.is_filling()) pause = std::chrono::microseconds(500);
      ++next;
    }
    return pause;
  }

  [[nodiscard]] size_t running_count() const { return processes_.size(); }

  void finish() {
    for (auto& [path, process] : processes_) finish(process, "was still running");
    processes_.clear();
    for (const std::string& ending : endings_) say(ending);
    if (unsaid_count_ != 0) say("the trace's notes say how " + std::to_string(unsaid_count_) + " more processes ended");
  }

  [[nodiscard]] bool has_told_of(pid_t pid) const { return told_.count(static_cast<uint32_t>(pid)) != 0; }

  device_summary devices;
  bool has_overflowed = false;

 private:
  void find_new_rings() {
    std::set<fs::path> found;
    std::error_code gone;  // Whoever tidies the temporary folder leaves the rings that are mapped.
    for (fs::directory_iterator file(folder_, gone); file != fs::directory_iterator(); file.increment(gone)) {
      const fs::path& path = file->path();
      if (path.extension() == ".ring" && processes_.count(path) == 0 && ring_input::is_begun(path)) found.insert(path);
    }
    for (const fs::path& path : found) {
      try {
        begin(processes_.try_emplace(path, path).first->second);
      } catch (const std::runtime_error& error) {
        say("cannot read " + path.string() + ": " + error.what());
        fs::remove(path);
      }
    }
  }

  void begin(followed_process& process) {
    if (!has_begun_) output_.begin(process.facts.start);
    has_begun_ = true;
    for (auto& [path, other] : processes_)
      other.has_successor =
          other.has_successor || (other.sink != nullptr && other.facts.process_id == process.facts.process_id);
    process.sink = &output_.open_process(process.facts);
    process.sink->next_sink = &devices.add_process();
  }

  /// A status comes a moment after the end, and not at all for another's child on an older kernel.
  bool finish_if_explained(followed_process& process, uint64_t now_ns) {
    const bool exited = process.ring.has_exited();
    std::optional<int> status;
    if (!process.has_successor) status = program_.take_status_of(static_cast<pid_t>(process.facts.process_id));
    if (!process.has_successor && !status) status = process.watch.status();
    if (process.watch.is_ending()) process.ended_ns = now_ns;  // Freeing gigabytes takes a while.
    if (!status && !process.has_successor && now_ns - process.ended_ns < 100 * millisecond_ns) return false;
    if (status) {
      const bool skipped_exit = WIFEXITED(*status) && !exited;
      finish(process,
             *status == 0 && exited ? "" : describe_status(*status) + (skipped_exit ? ", by _exit or after exec" : ""));
    } else if (!exited && (process.has_successor || process.watch.still_runs())) {
      finish(process, "called exec");
    } else {
      finish(process, exited ? "" : "ended by a signal, _exit or exec");
    }
    return true;
  }

  void finish(followed_process& process, const std::string& ending) {
    process.ring.read_batch(*process.sink, true, ending);
    const batch_facts& facts = process.ring.last_batch();
    has_overflowed = has_overflowed || facts.lost_events > facts.lost_by_devices;
    output_.close_process(*process.sink);
    show_progress();
    const std::string name = process.facts.program + " (" + std::to_string(process.facts.process_id) + ")";
    if (!process.ring.damage().empty()) say("read only what is intact of " + name + ": " + process.ring.damage());
    if (ending.empty()) return;
    if (!process.has_successor && !process.watch.still_runs()) told_.insert(process.facts.process_id);
    if (endings_.size() < 20 || process.facts.process_id == static_cast<uint32_t>(program_.pid())) {
      endings_.push_back(name + " " + ending);
    } else {
      ++unsaid_count_;
    }
  }

  void show_progress() const {
    for (const auto& [path, process] : processes_) process.ring.show_progress();
  }

  fs::path folder_;
  trace_output& output_;
  running_program& program_;
  std::map<fs::path, followed_process> processes_;
  std::set<uint32_t> told_;
  std::vector<std::string> endings_;  // They wait for the end, so as not to mix with the program's output.
  size_t unsaid_count_ = 0;
  bool has_begun_ = false;
};

}  // namespace tickline::command
