// A stage between the inputs and a consumer. It passes on whatever a derived class doesn't take.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "consumer.hpp"

namespace tickline::command {

class sink_filter : public event_sink {
 public:
  explicit sink_filter(event_sink& next) noexcept : next_(&next) {}
  virtual ~sink_filter() = default;

  [[nodiscard]] event_sink& next() const noexcept { return *next_; }
  [[nodiscard]] uint32_t gap_ns() const noexcept final { return widest_gap_ns(*next_); }

  void begin_batch(const batch_facts& batch) noexcept override { tell(next_, &event_sink::begin_batch, batch); }
  void begin_track(const track_facts& track) noexcept override { tell(next_, &event_sink::begin_track, track); }
  void begin_span(const event& span) noexcept final { pass_on(&event_sink::begin_span, span); }
  void end_span(const event& span) noexcept final { pass_on(&event_sink::end_span, span); }
  void add_leaf(const event& span) noexcept final { pass_on(&event_sink::add_leaf, span); }
  void add_mark(const event& mark) noexcept final { pass_on(&event_sink::add_mark, mark); }
  void add_loss(uint64_t events, uint64_t ns, bool on_track) noexcept override {
    tell(next_, &event_sink::add_loss, events, ns, on_track);
  }
  void add_gap(uint64_t begin_ns, uint64_t end_ns) noexcept override {
    tell(next_, &event_sink::add_gap, begin_ns, end_ns);
  }
  void add_loops(const loop_total* totals, size_t count) noexcept override {
    tell(next_, &event_sink::add_loops, totals, count);
  }
  void add_arrow(const link_place& from, const link_place& to) noexcept final {
    std::pair ends(from, to);
    if (filter_arrow(ends.first, ends.second)) tell(next_, &event_sink::add_arrow, ends.first, ends.second);
  }
  void add_crossing_arrow(const link_place& from, const link_place& to, bool owns_start) noexcept final {
    std::pair ends(from, to);
    if (filter_arrow(ends.first, ends.second))
      tell(next_, &event_sink::add_crossing_arrow, ends.first, ends.second, owns_start);
  }
  void add_async_span(const link_place& begin, const link_place& end, bool unfinished,
                      const packed_arguments& arguments) noexcept override {
    tell(next_, &event_sink::add_async_span, begin, end, unfinished, arguments);
  }
  void end_batch(const batch_facts& batch) noexcept override { tell(next_, &event_sink::end_batch, batch); }

 protected:
  /// Returns the span or mark to pass on, which may be `changed_`, or null. A span's begin and end must fare alike.
  virtual const event* filter_event(const event& given) noexcept = 0;
  /// Returns whether the arrow is kept.
  virtual bool filter_arrow(link_place& /*from*/, link_place& /*to*/) noexcept { return true; }

  event changed_{};

 private:
  void pass_on(void (event_sink::*call)(const event&) noexcept, const event& given) noexcept {
    if (const event* const kept = filter_event(given)) tell(next_, call, *kept);
  }

  event_sink* next_;
};

class trace_filter : public trace_consumer {
 public:
  explicit trace_filter(trace_consumer& next) noexcept : next_(next) {}

  void begin(const timeline& start) override { next_.begin(start); }
  void add_activity(const std::shared_ptr<const activity>& added) override { next_.add_activity(added); }
  event_sink& open_process(const process_facts& process) final {
    filtered_process opened{process, process_count_++, {}};
    event_sink& sink = *opened.sinks.emplace_back(make_filter(next_.open_process(filter_facts(process)), opened));
    open_.emplace(&sink, std::move(opened));
    return sink;
  }
  event_sink* open_part(event_sink& sink) final {
    filtered_process& process = open_.at(&sink);
    event_sink* const part = next_.open_part(process.sinks[0]->next());
    return part != nullptr ? process.sinks.emplace_back(make_filter(*part, process)).get() : nullptr;
  }
  void close_process(event_sink& sink) final { next_.close_process(open_.extract(&sink).mapped().sinks[0]->next()); }
  [[nodiscard]] bool prefers_one_batch() const noexcept final { return next_.prefers_one_batch(); }

 protected:
  struct filtered_process {
    process_facts facts;
    size_t number;                                    // Its place among those that have been opened.
    std::vector<std::unique_ptr<sink_filter>> sinks;  // Its own, and then those of its parts.
  };

  [[nodiscard]] virtual process_facts filter_facts(const process_facts& process) const { return process; }
  virtual std::unique_ptr<sink_filter> make_filter(event_sink& next, const filtered_process& process) = 0;

  trace_consumer& next_;

 private:
  std::unordered_map<const event_sink*, filtered_process> open_;
  size_t process_count_ = 0;
};

/// Gives a consumer all inputs, from its begin() on.
using trace_source = std::function<void(trace_consumer&)>;

}  // namespace tickline::command
