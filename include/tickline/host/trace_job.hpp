// Carries events from the ring to one file: all at once for a dump, or batch by batch while a trace is streamed.
// It holds no lock while it reads or writes, and uses nothing that a signal handler may not.
#pragma once

#include <new>

#include <tickline/host/clocks.hpp>
#include <tickline/host/summary_job.hpp>
#include <tickline/host/threads.hpp>
#include <tickline/output/chrome_json.hpp>
#include <tickline/timeline/lane_decoder.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Fills in %p. With `own_file`, a path without it gets the process id before its extension, and `mark` goes there too.
TICKLINE_DETAIL_COLD inline void expand_path(text pattern, bool own_file, text mark, path_text& path) noexcept {
  size_t stem_size = pattern.size;
  for (size_t index = 1; index < pattern.size; ++index) {
    if (pattern.data[index] == '/' || pattern.data[index] == '\\') stem_size = pattern.size;
    if (pattern.data[index] == '.') stem_size = index;
  }
  const bool device = pattern.first(5) == "/dev/" && pattern.first(9) != "/dev/shm/";
  path.assign();
  for (size_t index = 0; index <= pattern.size; ++index) {
    if (index == stem_size && !device) {
      if (own_file) path.append("-", process_id());
      path.append(mark);
    }
    const text code = pattern.after(index).first(2);
    if (code == "%p") {
      path.append(process_id());
      own_file = false;
    } else {
      path.append(code.first(1));
    }
    if (code == "%p" || code == "%%") ++index;
  }
}

class trace_job : immovable {
 public:
  /// Null if there is no memory. The job is large, and a signal handler's stack is small.
  TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD static trace_job* create(process_state& process, bool streamed) noexcept {
    void* const pages = map_pages(sizeof(trace_job));
    return pages != nullptr ? new (pages) trace_job(process, streamed) : nullptr;
  }

  TICKLINE_DETAIL_COLD void destroy() noexcept {
    while (cursors_ != nullptr) {
      lane_cursor* const next = cursors_->next;
      unmap_pages(cursors_, sizeof(lane_cursor));
      cursors_ = next;
    }
    if (summary_ != nullptr) summary_->destroy();
    this->~trace_job();
    unmap_pages(this, sizeof(trace_job));
  }

  TICKLINE_DETAIL_COLD void set_path(text pattern) noexcept { expand_path(pattern, false, "", path_); }

  /// Takes the path from the options. Returns false if they ask for no file.
  TICKLINE_DETAIL_COLD bool set_configured_path(dump_reason reason, text suffix = {}) noexcept {
    const word_lock lock(process_.lock, patience_ms(reason));
    const text pattern = process_.settings.output.value;
    if (pattern.size != 0) expand_configured_path(pattern, suffix, path_);
    return pattern.size != 0;
  }

  /// Makes collect() add the events up as well. Returns null if there is no memory for that.
  TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD summary_job* start_summary() noexcept {
    return summary_ = summary_job::create(process_.sites, costs_);
  }

  /// Returns false if the options ask for no summary.
  TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD bool start_configured_summary(dump_reason reason) noexcept {
    const word_lock lock(process_.lock, patience_ms(reason));
    if (process_.settings.summary.value.size() == 0) return false;
    if (start_summary() == nullptr) write_message("no memory for the summary");
    return summary_ != nullptr;
  }

  /// After start_summary(), and with the stream's lock: goes on from where the stream is, without disturbing it.
  bool continue_summary(const trace_job& stream) noexcept {
    streamed_ = true;
    lost_ = stream.lost_ - stream.process_dropped_;
    lane_cursor** link = &cursors_;
    for (const lane_cursor* source = stream.cursors_; source != nullptr; source = source->next) {
      lane_progress* const progress = find_progress(link, *source->entry);
      if (progress == nullptr) return false;
      carried_scope* const carried = progress->carried;
      copy_bytes(carried, source->carried, source->progress.carried_count * sizeof(carried_scope));
      *progress = source->progress;
      progress->carried = carried;
    }
    return summary_->copy(*stream.summary_);
  }

  [[nodiscard]] bool has_summary() const noexcept { return summary_ != nullptr; }
  [[nodiscard]] bool has_whole_summary() const noexcept { return summary_ != nullptr && summary_->whole(); }

  /// After the last batch, writes the summary where the options say.
  TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD void write_summary(dump_reason reason, text suffix = {}) noexcept {
    if (summary_ == nullptr) return;
    summary_output& output = summary_->output;
    {
      const word_lock lock(process_.lock, patience_ms(reason));
      const text pattern = process_.settings.summary.value;
      if (pattern.size == 0) return;
      expand_configured_path(pattern, suffix, output.path);
      if (pattern == "stderr") output.path.assign(pattern);
      parse_summary_filter(process_.settings.summary_filter.value, summary_->facts.filter);
    }
    if (output.path == path_) return write_message("the summary is left out: its path is the trace's");
    output.write(*summary_, add_relaxed(process_.file_count, 1));
    if (output.file.error() != 0) return write_message(describe_failure(output.path, output.file.error()).message());
    if (quiet_ || output.to_terminal()) return;
    warn("wrote the summary to ", shortened(output.path),
         summary_->facts.lost_events != 0 ? "; it covers only what the ring kept" : "");
  }

  /// Reads all that has been recorded since the last batch.
  TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD void collect(dump_reason reason, bool last_batch) noexcept {
    in_handler_ = reason >= dump_reason::signal;
    if (!in_handler_) call_flush_hooks();
    lane_entry* const lanes = load_acquire(process_.lanes);
    const bool refresh_names = last_batch || batch_count_++ % 10 == 0;
    for (lane_entry* entry = lanes; entry != nullptr && refresh_names; entry = entry->next) {
      refresh_thread_name(process_, *entry, in_handler_ ? 0 : word_lock::no_limit);
    }
    calibrate(reason);
    const bool traces = path_.size() != 0;
    decoder_.set_outputs({traces ? &events_ : nullptr, traces ? &links_ : nullptr, summary_});
    if (summary_ != nullptr) summary_->begin_batch(last_batch);
    lane_cursor** cursor = &cursors_;
    for (lane_entry* entry = lanes; entry != nullptr; entry = entry->next) {
      lane_progress whole{};
      lane_progress* const progress = streamed_ ? find_progress(cursor, *entry) : &whole;
      const lane_view view{&entry->recorder, depth_limit, stacked_slot_limit};
      if (progress == nullptr || !decoder_.cut(view)) {
        if (last_batch) warn("a track could not be read, and is left out; raise TICKLINE_BUFFER_MB");
        continue;
      }
      if (load_relaxed(process_.clock_count) != calibrated_clocks_) calibrate(reason);
      if (!in_handler_) name_new_sites();
      if (summary_ != nullptr) summary_->add_loops(entry->recorder, clocks_.readings());
      const uint64_t lost_before = progress->lost;
      decoder_.decode(view, *progress, last_batch);
      lost_ += progress->lost - lost_before;
    }
    if (summary_ != nullptr) summary_->end_batch(lost_ + load_relaxed(process_.dropped) - process_dropped_);
  }

  /// Whether there is anything to show so far.
  [[nodiscard]] bool empty() const noexcept {
    return path_.size() == 0 || (!opened_ && events_.empty() && load_relaxed(process_.dropped) == 0);
  }

  /// Writes what collect() has read. After the last batch the file is complete.
  TICKLINE_DETAIL_LOCAL TICKLINE_DETAIL_COLD void write(dump_reason reason, bool last_batch) noexcept {
    if (!events_.complete()) file_.fail(ENOMEM);
    if (!opened_ && file_.error() == 0) {
      const auto mode = streamed_ ? file_mode::stream : file_mode::replace;
      file_.open(path_, mode, add_relaxed(process_.file_count, 1));
      writer_.begin(program_name());
    }
    opened_ = true;
    const uint64_t dropped = load_relaxed(process_.dropped);
    lost_ += dropped - process_dropped_;
    if (file_.error() == 0) {
      writer_.write(events_);
      writer_.write(links_, last_batch, monotonic_ns());
      if (dropped != process_dropped_) writer_.write_process_loss(dropped - process_dropped_, monotonic_ns());
      writer_.flush();
    }
    process_dropped_ = dropped;
    events_.clear();
    if (last_batch) finish(reason);
  }

  [[nodiscard]] bool failed() const noexcept { return file_.error() != 0; }

  [[nodiscard]] TICKLINE_DETAIL_COLD result outcome() const noexcept { return describe_failure(path_, file_.error()); }

  [[nodiscard]] TICKLINE_DETAIL_COLD result describe_failure(text path, int error) const noexcept {
    if (error == 0) return {};
    message_text message;
    message.append("cannot write ", shortened(path), ": ");
    return result(in_handler_ ? message.append("error ", error) : message.append(describe_error(error)));
  }

  /// The one line that says where the trace is, or why it is not.
  TICKLINE_DETAIL_COLD void announce() const noexcept {
    if (failed()) return write_message(outcome().message());
    if (quiet_) return;
    message_text line;
    line.append("wrote ", writer_.event_count(), " events to ", shortened(path_),
                "; open it at https://ui.perfetto.dev");
    if (lost_ != 0) line.append("; ", lost_, " events were lost (see TICKLINE_BUFFER_MB and TICKLINE_STREAM)");
    if (links_.unmatched() != 0) line.append("; ", links_.unmatched(), " ends of arrows or async spans had no partner");
    write_message(line);
  }

  void disown_file() noexcept { file_.disown(); }
  void note_signal(int number) noexcept { signal_ = number; }

 private:
  struct lane_cursor {
    lane_cursor* next;
    const lane_entry* entry;
    lane_progress progress;
    carried_scope carried[depth_limit];
  };

  TICKLINE_DETAIL_LOCAL trace_job(process_state& process, bool streamed) noexcept
      : process_(process),
        streamed_(streamed),
        writer_({&write_bytes, &file_}, {&process.sites, process.origin_ns, process_id()}, streamed),
        decoder_({&process.chunks, SIZE_MAX}, {&process.sites, clocks_.readings(), &monotonic_ns, process.origin_ns},
                 {&events_, &links_, nullptr}) {}
  ~trace_job() = default;

  TICKLINE_DETAIL_LOCAL static void write_bytes(void* file, text bytes) noexcept {
    static_cast<output_file*>(file)->write(bytes);
  }

  /// The thread that holds a lock may be the one that has crashed.
  static uint32_t patience_ms(dump_reason reason) noexcept {
    return reason >= dump_reason::signal ? 500 : word_lock::no_limit;
  }

  /// With the process's lock.
  TICKLINE_DETAIL_COLD void expand_configured_path(text pattern, text suffix, path_text& path) noexcept {
    fixed_text<31> mark;
    if (process_.stands_apart) mark.append("-", reinterpret_cast<uintptr_t>(&process_) / chunk_bytes);
    expand_path(pattern, process_.forked, mark.append(suffix), path);
    quiet_ = process_.settings.quiet.value;
  }

  /// After a cut, so that no name is read before it is final.
  void name_new_sites() noexcept {
    const auto name_sites = load_acquire(process_.name_sites);
    if (name_sites == nullptr || load_acquire(process_.named_site_count) == load_acquire(process_.sites.count)) return;
    const word_lock lock(process_.flush_lock);
    if (lock.held()) name_sites(process_);
  }

  void call_flush_hooks() noexcept {
    const word_lock lock(process_.flush_lock);
    for (hook_entry* hook = process_.hooks; hook != nullptr && lock.held(); hook = hook->next)
      hook->flush(hook->context);
  }

  TICKLINE_DETAIL_LOCAL void calibrate(dump_reason reason) noexcept {
    const word_lock lock(process_.lock, patience_ms(reason));
    clocks_.update(process_);
    costs_.measure(process_, clocks_.readings(), summary_ != nullptr);
    calibrated_clocks_ = process_.clock_count;
  }

  /// Cursors are in the order of the lanes, to which new ones are only ever added at the front.
  static lane_progress* find_progress(lane_cursor**& link, const lane_entry& entry) noexcept {
    if (*link == nullptr || (*link)->entry != &entry) {
      auto* const added = static_cast<lane_cursor*>(map_pages(sizeof(lane_cursor)));
      if (added == nullptr) return nullptr;
      added->next = *link;
      added->entry = &entry;
      added->progress.carried = added->carried;
      *link = added;
    }
    lane_progress* const progress = &(*link)->progress;
    link = &(*link)->next;
    return progress;
  }

  void finish(dump_reason reason) noexcept {
    const bool as_object = !streamed_ || file_.can_rewrite();
    writer_.begin_notes(as_object, lost_, links_.unmatched());
    writer_.add_note("clock", clock_traits<default_clock>::source().origin == clock_origin::native ? "counter" : "os");
    writer_.add_note("scope_cost_ns", costs_.describe_default());
    if (signal_ != 0) writer_.add_note("signal", fixed_text<15>().append(signal_));
    for (uint32_t index = 0; copy_note(index, reason); ++index) writer_.add_note(note_.key, note_.value);
    writer_.end();
    if (streamed_ && as_object) file_.rewrite_start(chrome_json_writer::object_opening);
    file_.commit();
  }

  bool copy_note(uint32_t index, dump_reason reason) noexcept {
    const word_lock lock(process_.lock, patience_ms(reason));
    if (!lock.held() || index >= process_.note_count) return false;
    note_ = process_.notes[index];
    return true;
  }

  process_state& process_;
  bool streamed_;
  bool opened_ = false;
  bool quiet_ = false;
  bool in_handler_ = false;
  int signal_ = 0;
  uint32_t batch_count_ = 0;
  uint32_t calibrated_clocks_ = 0;
  uint64_t lost_ = 0;
  uint64_t process_dropped_ = 0;
  lane_cursor* cursors_ = nullptr;
  summary_job* summary_ = nullptr;
  path_text path_;
  trace_note note_;
  output_file file_;
  clock_calibration clocks_;
  scope_costs costs_;
  timeline events_;
  link_table links_;
  chrome_json_writer writer_;
  lane_decoder decoder_;
};

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail
