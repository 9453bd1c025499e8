// How the batches of a streamed trace join. The tests decide where each batch ends, so this file holds the runtime.
#define TICKLINE_IMPLEMENTATION
#include <map>
#include <random>
#include <thread>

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
    detail::event mark{};
    mark.value.bits = id;
    mark.drawn_begin_ns = ns;
    mark.site_id = 1;
    mark.kind = kind;
    links.add(mark, 1);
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

TEST_CASE("a stream pairs any number of links that are open at once") {
  if (!in_fresh_process()) return;
  constexpr std::size_t count = 70'000;
  manual_stream stream;
  for (std::size_t id = 0; id < count; ++id) TICKLINE_ASYNC_BEGIN("request", id);
  for (int batch = 0; batch < 4; ++batch) stream.write_batch();
  for (std::size_t id = 0; id < count; ++id) TICKLINE_ASYNC_END("request", id);
  const trace loaded = stream.finish();
  CHECK(loaded.other_data["unmatched_link_ends"].integer() == 0);
  const auto ends = loaded.with_phase("e");
  CHECK(ends.size() == count);
  CHECK(std::none_of(ends.begin(), ends.end(), [](const json* end) { return end->contains("args"); }));
}

TEST_CASE("a dump that reads its links in slices ties each arrow to the latest start of its id") {
  if (!in_fresh_process()) return;
  constexpr std::int64_t rounds = 4;
  constexpr std::uint64_t count = 9000;
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test must repeat.
  std::vector<std::uint64_t> ids(count);
  for (std::uint64_t& id : ids) id = random();
  {
    TICKLINE_SCOPE("send", "key", -1);
    TICKLINE_FLOW_OUT(0);
  }
  for (std::int64_t round = 0; round < rounds; ++round) {
    for (const std::uint64_t id : ids) {
      TICKLINE_SCOPE("send", "key", round);
      TICKLINE_FLOW_OUT(id + static_cast<std::uint64_t>(round / 2));
    }
    std::thread([&] {
      for (const std::uint64_t id : ids) {
        TICKLINE_SCOPE("receive", "key", round);
        TICKLINE_FLOW_IN(id + static_cast<std::uint64_t>(round / 2));
      }
      TICKLINE_SCOPE("receive", "key", -1);
      TICKLINE_FLOW_IN(0);
    }).join();
  }
  const trace loaded = snapshot();
  CHECK(loaded.arrows.size() == rounds * (count + 1));
  CHECK(std::all_of(loaded.arrows.begin(), loaded.arrows.end(), [](const arrow& each) {
    return each.from->name == "send" && each.from->args["key"].integer() == each.to->args["key"].integer();
  }));
}

TEST_CASE("after clear() a stream's open scopes begin anew, and nothing is left unfinished") {
  if (!in_fresh_process()) return;
  manual_stream stream;
  {
    TICKLINE_SCOPE("benchmark");
    TICKLINE_ASYNC_BEGIN("ended before", 1);
    TICKLINE_ASYNC_BEGIN("ended after", 1);
    { TICKLINE_SCOPE("written"); }
    {
      TICKLINE_SCOPE("dropped");
      stream.write_batch();
    }
    TICKLINE_ASYNC_END("ended before", 1);
    tickline::clear();
    stream.write_batch();
    TICKLINE_ASYNC_END("ended after", 1);
    TICKLINE_SCOPE("measured");
  }
  const trace streamed = stream.finish();
  const trace dumped = snapshot();
  CHECK(outline(dumped) == "benchmark benchmark/measured");
  CHECK(outline(streamed) == "written " + outline(dumped));
  CHECK(streamed.with_phase("b").size() == dumped.with_phase("b").size());
  CHECK(streamed.lost_events() == 0);
}
