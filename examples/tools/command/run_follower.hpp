// Saves the rings in a folder while they are written, and finds out how each process has ended.
#pragma once

#include <set>
#include <tickline/host/image_memory.hpp>

#include "messages.hpp"
#include "run_folder.hpp"
#include "run_program.hpp"
#include "run_saver.hpp"

namespace tickline::command {

constexpr uint64_t millisecond_ns = 1'000'000;

struct followed_process : saved_ring {
  explicit followed_process(const fs::path& path)
      : saved_ring(path),
        facts(ring.facts(path)),
        pid_namespace(ring.header().pid_namespace != 0 ? ring.header().pid_namespace : own_pid_namespace()),
        watch(pid_namespace == own_pid_namespace() ? static_cast<pid_t>(facts.process_id) : 0, path) {}

  [[nodiscard]] bool has_exited() const { return load_relaxed(ring.header().has_exited) != 0; }
  [[nodiscard]] bool waits() const { return load_relaxed(ring.header().waits_for_follower) != 0; }
  [[nodiscard]] std::string name() const { return facts.program + " (" + std::to_string(facts.process_id) + ")"; }
  /// Whether 2 MiB of the ring, or a sixteenth, have been filled since the last batch.
  [[nodiscard]] bool is_filling() const {
    return has_filled(ring.chunks(), hand, larger(16U, load_relaxed(ring.chunks().chunk_count) / 512));
  }

  process_facts facts;
  uint64_t pid_namespace;
  process_watch watch;
  uint32_t hand = 0;
  uint64_t batch_ns = 0;
  uint64_t ended_ns = 0;  // When it was first seen to have let go of its ring.
  bool has_successor = false;
  bool is_finished = false;
};

class tree_follower : immovable {
 public:
  tree_follower(fs::path folder, run_file& file, running_program& program)
      : folder_(std::move(folder)), saver_(file), program_(program) {}

  /// Returns how long there is time to sleep.
  std::chrono::microseconds save_what_is_due(bool looks_now) {
    const uint64_t now_ns = monotonic_ns();
    const bool looks = looks_now || now_ns >= next_look_ns_;
    if (looks) {
      next_look_ns_ = now_ns + 4 * millisecond_ns + 20'000 * processes_.size();
      find_new_rings();
      share_free_space();
    }
    bool is_busy = false;
    for (auto& [path, process] : processes_) {
      if (looks && process.ended_ns == 0 && !process.ring.is_locked() && !process.watch.maps_ring()) {
        process.ended_ns = monotonic_ns();
        if (!process.has_exited()) process.ring.note_end(process.ended_ns);
      }
      const bool is_filling = process.ended_ns == 0 && process.is_filling();
      is_busy = is_busy || is_filling;
      if (process.ended_ns != 0) {
        if (looks) finish_if_explained(process);
      } else if (is_filling || now_ns - process.batch_ns >= (process.waits() ? 10 : 100) * millisecond_ns) {
        process.batch_ns = now_ns;
        process.hand = load_relaxed(process.ring.chunks().hand);
        add_batch(process, false, true, {});
      }
    }
    save();
    return std::chrono::microseconds(is_busy ? 0 : (now_ns < saver_.hurry_until_ns ? 100 : 1000));
  }

  [[nodiscard]] size_t running_count() const { return processes_.size(); }

  void finish() {
    find_new_rings();
    for (auto& [path, process] : processes_) {
      const bool runs = process.ended_ns == 0 && (process.ring.is_locked() || process.watch.maps_ring());
      finish(process, runs ? "was still running" : (process.has_exited() ? "" : unknown_ending), runs);
    }
    save();
    for (const std::string& ending : endings_) say(ending);
    if (unsaid_count_ != 0) say("the trace's notes say how " + std::to_string(unsaid_count_) + " more processes ended");
  }

  [[nodiscard]] bool has_told_of(pid_t pid) const { return told_.count(pid) != 0; }
  [[nodiscard]] bool has_devices() const { return saver_.has_devices; }

  uint64_t process_count = 0;
  uint64_t saved_events = 0;
  uint64_t lost_events = 0;
  bool has_overflowed = false;

 private:
  static constexpr const char* unknown_ending = "ended by a signal, _exit or exec";

  void find_new_rings() {
    std::set<fs::path> found;
    std::error_code gone;  // Whoever tidies the temporary folder leaves the rings that are mapped.
    for (fs::directory_iterator file(folder_, gone); file != fs::directory_iterator(); file.increment(gone)) {
      if (processes_.count(file->path()) == 0 && refused_.count(file->path()) == 0) found.insert(file->path());
    }
    for (const fs::path& path : found) {
      try {
        if (path.extension() == unfollowed_extension) throw_cause_in(path);
        if (path.extension() == ".ring" && is_begun(path)) begin(processes_.try_emplace(path, path).first->second);
      } catch (const std::exception& error) {
        add_missing(static_cast<uint32_t>(std::strtoul(path.filename().c_str(), nullptr, 10)), error);
        if (!fs::remove(path, gone)) refused_.insert(path);
      }
    }
  }

  /// Where room is short, the first rings must leave some for later processes.
  void share_free_space() {
    std::error_code gone;
    const uintmax_t share = processes_.empty() ? UINTMAX_MAX : fs::space(folder_, gone).available / 8 / chunk_bytes;
    for (auto& [path, process] : processes_) {
      ring& chunks = process.ring.chunks();
      const uint32_t ready = load_relaxed(chunks.extents[0].ready_count);
      const uint32_t count = load_relaxed(chunks.chunk_count);
      const uintmax_t wanted = larger<uintmax_t>(share, larger(ready, chunks_in_megabyte));
      // A ring of release 1.1 has all its pages already, and says nothing of those that are ready.
      if (ready != 0 && wanted < count) replace(chunks.chunk_count, count, static_cast<uint32_t>(wanted));
    }
  }

  /// The name is the process's id and its error number, which is 0 if it has chosen another ring file.
  [[noreturn]] static void throw_cause_in(const fs::path& path) {
    const std::string name = path.stem();
    const auto error = static_cast<int>(std::strtol(name.substr(name.find('-') + 1).c_str(), nullptr, 10));
    if (error == 0) throw std::runtime_error("it has set a ring file of its own");
    throw std::system_error(error, std::generic_category());
  }

  /// False until the file's process has filled in its header.
  static bool is_begun(const fs::path& path) {
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);  // NOLINT(*-vararg)
    if (file < 0 && errno != ENOENT) throw std::system_error(errno, std::generic_category());
    uint64_t magic = 0;
    const bool has_magic = file >= 0 && read(file, &magic, sizeof magic) > 0 && magic == ring_file_header::whole_magic;
    if (file >= 0) close(file);
    return has_magic;
  }

  void add_missing(uint32_t process_id, const std::exception& error) {
    const std::string cause = dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
    const std::string ending =
        "could not be followed (" + cause + "); all that is missing of it counts as one lost event";
    constexpr uint64_t week_ns = uint64_t{7} * 24 * 3600 * 1000 * millisecond_ns;  // As a process chooses its origin.
    saver_.add_missing(process_id, {monotonic_ns() / week_ns * week_ns, 0}, ending);
    ++process_count;
    ++lost_events;
    add_ending("process " + std::to_string(process_id) + " " + ending, false);
  }

  void begin(const followed_process& process) {
    // Two rings of one process never live at once, and an id is not given out again within moments.
    for (auto& [path, other] : processes_) {
      other.has_successor =
          other.has_successor ||
          (&other != &process && other.facts.process_id == process.facts.process_id &&
           other.pid_namespace == process.pid_namespace && !other.ring.is_locked() && !other.watch.maps_ring());
    }
  }

  /// A status comes a moment after the end, and not at all for another's child on an older kernel.
  void finish_if_explained(followed_process& process) {
    const bool exited = process.has_exited();
    std::optional<int> status;
    if (!process.has_successor) status = program_.take_status_of(process.watch.pid());
    if (!process.has_successor && !status) status = process.watch.status();
    const uint64_t now_ns = monotonic_ns();
    if (!status && process.watch.is_ending()) process.ended_ns = now_ns;  // Freeing gigabytes takes a while.
    const bool may_come =
        !process.has_successor && (process.watch.is_watching() || !exited || process.watch.pid() == program_.pid());
    if (!status && may_come && now_ns - process.ended_ns < 100 * millisecond_ns) return;
    if (status) {
      const bool skipped_exit = WIFEXITED(*status) && !exited;
      finish(process,
             *status == 0 && exited ? "" : describe_status(*status) + (skipped_exit ? ", by _exit or after exec" : ""));
    } else if (!exited && (process.has_successor || process.watch.still_runs())) {
      finish(process, "called exec");
    } else {
      finish(process, exited ? "" : unknown_ending);
    }
  }

  void finish(followed_process& process, const std::string& ending, bool runs = false) {
    add_batch(process, true, runs, ending);
    process.is_finished = true;
    if (!process.ring.damage().empty())
      say("read only what is intact of " + process.name() + ": " + process.ring.damage());
    if (ending.empty()) return;
    const bool is_program = process.watch.pid() == program_.pid();
    if (is_program && !process.has_successor && !process.watch.still_runs()) told_.insert(program_.pid());
    add_ending(process.name() + " " + ending, is_program);
  }

  void add_ending(const std::string& line, bool is_program) {
    if (endings_.size() < 20 || is_program) return endings_.push_back(line);
    ++unsaid_count_;
  }

  /// One process that is too large to map must not cost the others.
  void add_batch(followed_process& process, bool last, bool runs, std::string_view ending) {
    try {
      saver_.add(process, last, runs, ending);
    } catch (const std::exception& error) {
      process.is_finished = true;
      store_relaxed(process.ring.chunks().wait_site, 0);
      add_missing(process.facts.process_id, error);
    }
    if (saver_.waiting_chunks() >= size_t{16} * chunks_in_megabyte) save_batches();
  }

  /// A round over many full rings can take seconds, so each saving tells all waiting processes that the work goes on.
  void save_batches() {
    saver_.save();
    bound_resident_memory();
    for (const auto& [path, process] : processes_) add_relaxed(process.ring.header().follower_progress, 1);
  }

  /// The pages of a ring that have been read count as this process's too. One ring of the usual size stays mapped.
  void bound_resident_memory() {
    size_t touched_chunks = 0;
    for (const auto& [path, process] : processes_) touched_chunks += process.touched_chunks;
    if (touched_chunks <= size_t{68} * chunks_in_megabyte) return;
    for (auto& [path, process] : processes_) {
      if (std::exchange(process.touched_chunks, 0) != 0) process.ring.forget_pages();
    }
  }

  void save() {
    save_batches();
    for (auto next = processes_.begin(); next != processes_.end();) {
      const followed_process& process = next->second;
      if (!process.is_finished) {
        ++next;
        continue;
      }
      const batch_saver& batch = process.batch;
      process_count += batch.has_content() ? 1 : 0;
      saved_events += batch.saved_events + batch.open_scopes;
      lost_events += batch.lost_events();
      has_overflowed = has_overflowed || batch.has_overwritten();
      if (std::error_code gone; !fs::remove(next->first, gone) && gone) refused_.insert(next->first);
      next = processes_.erase(next);
    }
  }

  fs::path folder_;
  run_saver saver_;
  running_program& program_;
  std::map<fs::path, followed_process> processes_;
  std::set<fs::path> refused_;  // They are done with, and could not be removed.
  std::set<pid_t> told_;
  std::vector<std::string> endings_;  // They wait for the end, so as not to mix with the program's output.
  size_t unsaid_count_ = 0;
  uint64_t next_look_ns_ = 0;
};

}  // namespace tickline::command
