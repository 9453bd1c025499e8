// A saved trace gives a sink what the process gave it: the totals of one equal the summary that the other wrote.
#include <input.hpp>
#include <random>
#include <saved/saved_event.hpp>
#include <tickline/host/platform.hpp>
#include <tickline/output/summary_writer.hpp>
#include <tickline/report/totals.hpp>

#include "workspace.hpp"

namespace {

namespace command = tickline::command;
namespace detail = tickline::detail;

struct summing : command::trace_consumer {
  detail::event_sink& open_process(const command::process_facts& process) override {
    summary.clear();
    sums.destroy();
    sums.create();
    sums->facts.cost = process.default_cost;
    std::copy(process.costs.begin(), process.costs.end(), std::begin(sums->costs));
    sums->next_sink = &batches;
    return *sums;
  }

  void close_process(detail::event_sink& /*sink*/) override {
    const auto write = [](void* self, detail::summary_rows& made) {
      const auto append = [](void* all, detail::text bytes) {
        static_cast<std::string*>(all)->append(bytes.data, bytes.size);
      };
      detail::paged<detail::summary_writer>(detail::byte_sink{append, self}, made)->write(detail::summary_format::json);
    };
    REQUIRE(sums->read(write, &summary));
  }

  [[nodiscard]] bool prefers_one_batch() const noexcept override { return wants_one_batch; }

  bool wants_one_batch = false;
  struct counting final : detail::event_sink {
    void end_batch(const detail::batch_facts& /*batch*/) noexcept override { ++count; }
    int count = 0;
  } batches;
  detail::paged<detail::totals> sums{nullptr};
  std::string summary;
};

std::string summary_of(const std::string& path) {
  summing consumer;
  for (const auto& problem : command::read_inputs({path}, consumer)) FAIL(problem.message());
  return consumer.summary;
}

std::string rows_of(const json& table) {
  std::string rows;
  for (const json& row : table.items) rows += spell(row) + "\n";
  return rows;
}

void check_same_rows(const std::string& written, const std::string& read) {
  for (const char* table : {"spans", "call_tree", "pipelines", "invocations"}) {
    INFO(std::string(table));
    CHECK(difference(rows_of(parse_json(written)[table]), rows_of(parse_json(read)[table])) == "");
  }
}

}  // namespace

TEST_CASE_FIXTURE(workspace, "a saved trace adds up to the summary that its process wrote, in every format") {
  for (const std::vector<std::string>& words : {std::vector<std::string>{"9"}, {"9", "coarse"}}) {
    for (const std::string name : {"trace.json", "trace.pftrace"}) {
      INFO(name, " ", words.back());
      record(name, words, {"TICKLINE_SUMMARY=summary.json"});
      convert({name}, "second.pftrace.gz");
      convert({"second.pftrace.gz"}, "third.json.gz");
      for (const std::string& saved : {name, std::string("second.pftrace.gz"), std::string("third.json.gz")}) {
        INFO(saved);
        check_same_rows(bytes_of("summary.json"), summary_of(at(saved)));
      }
    }
  }
}

TEST_CASE_FIXTURE(workspace, "so does a streamed one, whose parents are written after their children") {
  for (const std::string name : {"trace.json", "trace.pftrace"}) {
    INFO(name);
    record(name, {"25"}, {"TICKLINE_SUMMARY=summary.json", "TICKLINE_STREAM=on"});
    check_same_rows(bytes_of("summary.json"), summary_of(at(name)));
  }
}

TEST_CASE_FIXTURE(workspace, "a ring that has wrapped keeps its losses") {
  for (const std::string name : {"trace.json", "trace.pftrace"}) {
    INFO(name);
    record(name, {"9", "coarse", "70000"}, {"TICKLINE_BUFFER_MB=1"});
    const std::string summary = summary_of(at(name));
    const std::int64_t lost = parse_json(summary)["lost_events"].integer();
    CHECK(lost > 0);
    if (name == "trace.json") CHECK(load_trace(at(name)).other_data["lost_events"].integer() == lost);
    for (const std::string converted : {"converted.json", "converted.pftrace"}) {
      convert({name}, converted);
      check_same_rows(summary, summary_of(at(converted)));
    }
    CHECK(contains(try_convert({name}).err, "; " + std::to_string(lost) + " events were lost"));
    CHECK(contains(bytes_of("out.json"), "tickline: events lost"));
  }
}

// The recorder's, at release 1.1. In a merged file it is the last process.
TEST_CASE_FIXTURE(workspace, "the stored traces add up as they always have") {
  const std::tuple<std::string, int, int, int> stored[] = {
      {"details.json", 120, 20'920, 122'893},      {"merged.pftrace.gz", 120, 20'920, 122'893},
      {"details.pftrace", 120, 23'417, 132'910},   {"merged.json.gz", 120, 23'417, 132'910},
      {"streamed.json.gz", 1200, 50'498, 197'072}, {"streamed.pftrace.gz", 1200, 50'510, 226'804}};
  for (const auto& [name, passes, self_ns, cpu_time_ns] : stored) {
    const std::string path = TESTS "/tools/command/data/" + name;
    INFO(path);
    const json summary = parse_json(summary_of(path));
    std::map<std::string, const json*> rows;
    for (const json& row : summary["spans"].items) rows[row["name"].string()] = &row;
    CHECK((*rows.at("row"))["count"].integer() == passes);
    CHECK((*rows.at("row"))["self_ns"].integer() == self_ns);
    CHECK((*rows.at("work"))["cpu_time_ns"].integer() == cpu_time_ns);
    CHECK((*rows.at("open at exit"))["unfinished"].integer() == 1);
    CHECK(summary["invocations"].items.at(0)["peak_heap_bytes"].integer() == 100);
  }
}

TEST_CASE_FIXTURE(workspace, "threads that are added up in parts give the report that they give together") {
  std::string json = "[" + span_event("gemm", 1, 9, 5, 1, R"("cat":"kernel")");
  for (int index = 0; index < 210'000; ++index)
    json += span_event(index % 7 == 0 ? "step#n=" + std::to_string(index % 2) + "#" : "op", 1, index / 7 % 3,
                       std::int64_t{10} * index, index % 7 == 0 ? 69 : 1 + index % 5);
  save("in.json", json + "]");
  convert({"in.json"}, "together.tickline");
  CHECK(difference(rows_of(report({"in.json", "--by", "thread"})["spans"]),
                   rows_of(report({"together.tickline", "--by", "thread"})["spans"])) == "");
}

TEST_CASE("a queue sorts stably, however little memory it has") {
  std::mt19937_64 random(1);
  for (const std::size_t budget : {std::size_t{300}, std::size_t{100'000}, std::size_t{1} << 30U}) {
    command::spool shared(budget);
    command::event_queue queues[] = {command::event_queue(shared), command::event_queue(shared)};
    std::vector<std::tuple<std::uint64_t, std::uint64_t, std::string>> expected[2];
    for (std::uint64_t index = 0; index < (budget == 300 ? 1000 : 20'000); ++index) {
      const std::size_t which = random() % 2;
      const std::string arguments(random() % 100 == 0 ? 6000 : random() % 20, static_cast<char>(index));
      command::saved_event added;
      added.first = added.last = random() % 4 == 0 ? random() % (index + 1) / 4 : index / 4;
      added.invocation = index;
      added.arguments = arguments;
      queues[which].add(added);
      expected[which].emplace_back(added.first, index, arguments);
    }
    for (std::size_t which = 0; which < 2; ++which) {
      std::sort(expected[which].begin(), expected[which].end());
      std::remove_reference_t<decltype(expected[0])> found;
      for (command::event_queue::cursor cursor(queues[which]); const auto* next = cursor.current(); cursor.advance())
        found.emplace_back(next->first, next->invocation, command::view_of(next->arguments));
      CHECK((found == expected[which]));
    }
  }
}

TEST_CASE_FIXTURE(workspace, "a million spans of invocations come in batches, and add up the same") {
  record("trace.pftrace", {"2", "fine", "1100000"});
  summing whole;
  whole.wants_one_batch = true;
  CHECK(command::read_inputs({at("trace.pftrace")}, whole).empty());
  CHECK(whole.batches.count == 1);
  summing consumer;
  CHECK(command::read_inputs({at("trace.pftrace")}, consumer).empty());
  CHECK(consumer.batches.count > 3);
  check_same_rows(whole.summary, consumer.summary);
}
