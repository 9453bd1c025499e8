// How the batches of a streamed trace join. The tests decide where each batch ends, so this file holds the runtime.
#define TICKLINE_IMPLEMENTATION
#include <map>

#include "../core/fresh_process.hpp"
#include "stepper.hpp"
#include "steps.hpp"

namespace {

namespace detail = tickline::detail;

class manual_stream : detail::immovable {
 public:
  manual_stream() { job_->trace.path.assign(folder_ / "trace.json"); }

  void write_batch(bool last = false) {
    job_->read(detail::dump_reason::signal, last);
    if (last) job_->trace.finish();
  }
  trace finish() {
    write_batch(true);
    return load_trace(folder_ / "trace.json");
  }

 private:
  temporary_folder folder_;
  detail::paged<detail::trace_job> job_{*detail::started_process(), true};
};

struct async_counter final : detail::event_sink {  // NOLINT(cppcoreguidelines-virtual-class-destructor)
  void add_async_span(const detail::link_place& /*begin*/, const detail::link_place& /*end*/, bool unfinished,
                      const detail::packed_arguments& /*arguments*/) noexcept override {
    ++finished[!unfinished];
  }
  std::map<bool, int> finished;
};

}  // namespace

#ifdef HAS_STEPPER
TEST_CASE("a batch may end at any instruction") {
  if (!in_fresh_process()) return;
  manual_stream stream;
  optimised_steps.every_kind();
  step_through(optimised_steps.every_kind, [&](int /*step*/) {
    stream.write_batch();
    return true;
  });
  const trace loaded = stream.finish();
  const std::string round = "outer outer/first outer/second outer/third outer/fourth outer/plain";
  CHECK(outline(loaded) == round + " " + round);
  CHECK(loaded.with_phase("i", "mark").size() == 2);
  CHECK(loaded.lost_events() == 0);
}
#endif

TEST_CASE("a long async span outlasts a crowd of short ones") {
  detail::link_table links;
  const auto add = [&](detail::record_kind kind, std::uint64_t id, std::uint64_t ns) {
    detail::link_end end{};
    end.id = id;
    end.ns = ns;
    end.site_id = 1;
    end.track = 1;
    end.kind = kind;
    links.add(end);
  };
  async_counter counter;
  std::map<bool, int>& finished = counter.finished;
  add(detail::record_kind::async_begin, 0, 1);
  links.end_batch(&counter);
  constexpr int crowd = 40'000;
  for (std::uint64_t id = 1; id <= crowd; ++id) {
    add(detail::record_kind::async_begin, id, 2);
    add(detail::record_kind::async_end, id, 3);
  }
  links.end_batch(&counter);
  add(detail::record_kind::async_end, 0, 4);
  links.finish(&counter, 5);
  CHECK(finished[true] == crowd + 1);
  CHECK(finished[false] == 0);
  CHECK(links.unmatched() == 0);
}
