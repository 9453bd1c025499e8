// Some tracks of a process, which another thread adds up in totals of their own. The reader divides the tracks by the
// file alone, and parts are merged in order, so no figure depends on the number of threads. Only trace_totals.cpp
// includes this.
#pragma once

#include "process_sink.hpp"
#include "totals_merger.hpp"

namespace tickline::command {

class trace_totals::part : immovable {
 public:
  part(trace_totals& owner, const process_sink& process)
      : all_(owner),
        process_(process.index()),
        own_(owner.asked_, groups_, names_, known_, owner.surveys_ ? purpose::survey : purpose::report, &owner) {
    known_.start_ns = owner.known_.start_ns;
    own_.start_ = owner.start_;
    own_.joined_.sources = owner.joined_.sources;
    sink_ = std::make_unique<process_sink>(own_, process.facts());
    sink_->set_window(process.window());
  }

  event_sink& sink() { return *sink_; }

  void merge() {
    own_.end_batches(true);
    const size_t first_track = all_.tracks_.size();
    const std::vector<uint32_t> groups = all_.groups_.add(groups_, process_, first_track);
    all_.names_.add(names_, process_, first_track);
    std::vector<uint32_t> rows = totals_merger::add(
        all_.totals_->spans(), own_.totals_->spans(),
        [&](uint32_t site) { return all_.shared_site(own_.sites_.find(site)); },
        [&](uint32_t group) { return groups[group]; });
    merge_rows(rows);
    merge_process();
    for (track_state& track : own_.tracks_)
      all_.tracks_.push_back({process_, std::move(track.name), nullptr, track.os_thread_id, nullptr, track.id});
    for (slow_span& slow : own_.slowest_)
      all_.keep_if_slow({std::move(slow.span), process_, slow.track + (slow.track != SIZE_MAX ? first_track : 0)});
    all_.joined_.merge(
        own_.joined_, [&](uint32_t row) { return rows[row]; }, [&](size_t track) { return track + first_track; });
    if (all_.logs_) all_.log_.take(own_.log_, process_, std::move(rows), all_.span_names_.add(own_.span_names_));
  }

 private:
  void merge_rows(const std::vector<uint32_t>& rows) {
    all_.rows_.resize(larger<size_t>(all_.rows_.size(), all_.totals_->spans().names.end()));
    for (size_t id = 0; id < own_.rows_.size(); ++id) {
      row_state& row = all_.rows_[rows[id]];
      row.warmth.add(own_.rows_[id].warmth);
      row.on_thread = row.on_thread || own_.rows_[id].on_thread;
      row.is_wait = row.is_wait || own_.rows_[id].is_wait;
    }
  }

  void merge_process() {
    process_state& process = all_.processes_[process_];
    const process_state& given = own_.processes_[0];
    process.span_count += given.span_count;
    process.first_begin_ns = smaller(process.first_begin_ns, given.first_begin_ns);
    process.last_begin_ns = larger(process.last_begin_ns, given.last_begin_ns);
    process.lost_events += given.lost_events;
    for (const std::string& note : given.notes) {
      if (std::count(process.notes.begin(), process.notes.end(), note) == 0) process.notes.push_back(note);
    }
    all_.known_.start_ns = smaller(all_.known_.start_ns, known_.start_ns);
    widen(process.extent, given.extent);
    all_.has_cut_metrics_ = all_.has_cut_metrics_ || own_.has_cut_metrics_;
    all_.resources_.compile_ns += own_.resources_.compile_ns;
    all_.resources_.pipelines += own_.resources_.pipelines;
  }

  trace_totals& all_;
  const size_t process_;
  row_groups groups_{all_.asked_.keys, all_.asked_.conditions};
  row_groups names_{all_.asked_.name_key};
  hindsight known_;
  trace_totals own_;
  std::unique_ptr<process_sink> sink_;
};

}  // namespace tickline::command
