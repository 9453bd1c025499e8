// Reads the running process's image. It holds no lock while it reads, and uses nothing that a signal handler may not.
#pragma once

#include <tickline/host/block_output.hpp>
#include <tickline/host/scope_cost.hpp>
#include <tickline/host/threads.hpp>
#include <tickline/read/image_reader.hpp>
#include <tickline/report/totals.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

inline trace_image live_image(const process_state& process) noexcept {
  return trace_image::of_process({at_offset<char>(process.image, 0), byte_view::unbounded});
}

inline void call_flush_hooks(process_state& process) noexcept {
  const word_lock lock(process.flush_lock);
  for (hook_entry* hook = process.hooks; hook != nullptr && lock.held(); hook = hook->next) hook->flush(hook->context);
}

class live_reader : immovable {
 public:
  live_reader(process_state& process, bool in_batches) noexcept
      : events(live_image(process), in_batches), process_(process) {}

  /// Tells the sinks all that has been recorded since the last batch. `summary` is null, or one of them.
  TICKLINE_DETAIL_LOCAL void read(dump_reason reason, bool last, int signal_number, event_sink* sinks,
                                  totals* summary) noexcept {
    const bool in_handler = reason >= dump_reason::signal;
    if (!in_handler) call_flush_hooks(process_);
    const bool refresh_names = last || batch_count_++ % 10 == 0;
    bool others_record = false;
    for (lane_entry* entry = newest_lane(process_); entry != nullptr; entry = older_lane(process_, *entry)) {
      if (refresh_names) refresh_thread_name(process_, *entry, in_handler ? 0 : word_lock::no_limit);
      others_record = others_record || load_relaxed(entry->recorder.os_thread_id) != thread_id();
    }

    // Nothing that is recorded after the end would be read, so the ring can stand still in place of being copied.
    ring& chunks = process_.image->chunks;
    const bool ending = reason == dump_reason::exit || reason == dump_reason::last_signal;
    // A stream encodes chunks about as fast as it could copy them.
    const bool copies = others_record && !ending && (last || sinks != nullptr);
    events.cut_all(last, copies ? load_acquire(chunks.chunk_count) : 0, &monotonic_ns);
    if (ending) store_relaxed(chunks.held, true);
    if (!in_handler) name_new_sites();
    take_clocks(reason, last, signal_number, summary);
    if (blocks != nullptr && events.complete()) events.cuts.complete = blocks->write(events, process_.stream);
    sinks != nullptr || blocks == nullptr ? events.read(sinks) : events.skip();
    if (ending) store_relaxed(chunks.held, false);
    if (last && events.damage() != nullptr)
      warn("a track could not be read, and is left out; raise TICKLINE_BUFFER_MB");
  }

  image_reader events;
  block_output* blocks = nullptr;  // It gets each batch as it was cut, beside the sinks.

 private:
  TICKLINE_DETAIL_LOCAL void take_clocks(dump_reason reason, bool last, int signal_number, totals* summary) noexcept {
    const word_lock lock(process_.lock, patience_ms(reason));
    for (uint32_t index = 0; index < process_.image->clock_count; ++index) update_anchor(process_, index);
    events.take_clear();
    events.take_header();
    costs_.measure(process_, events.clocks, summary != nullptr);
    if (summary != nullptr) {
      if (events.is_newly_cleared()) summary->restart();
      if (!summary->usable()) events.cuts.complete = false;
      copy_bytes(summary->costs, costs_.by_clock, sizeof summary->costs);
      summary->facts.cost = costs_.of_default();
    }
    if (last) add_notes(signal_number);
    if (blocks != nullptr && events.complete()) events.cuts.complete = blocks->batch.take(events, *process_.image);
  }

  TICKLINE_DETAIL_LOCAL void add_notes(int signal_number) noexcept {
    events.add_note("clock", clock_traits<default_clock>::source().origin == clock_origin::native ? "counter" : "os");
    events.add_note("scope_cost_ns", describe_whole_cost(costs_.of_default()));
    events.add_note("scope_costs_ps", costs_.describe_all());
    if (signal_number != 0) events.add_note("signal", fixed_text<15>().append(signal_number));
  }

  /// After the cut, so that no name is read before it is final.
  void name_new_sites() noexcept {
    if (load_acquire(process_.name_sites) == nullptr) return;
    const word_lock lock(process_.flush_lock);
    const auto name_sites = load_acquire(process_.name_sites);
    if (lock.held() && name_sites != nullptr) name_sites(process_);
  }

  process_state& process_;
  uint32_t batch_count_ = 0;
  scope_costs costs_;
};

TICKLINE_DETAIL_END_COLD_CODE
