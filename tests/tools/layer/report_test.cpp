// What the command makes of the layer's spans.
#include <set>

#include "traced_run.hpp"

namespace tickline::test {
namespace {

// A trace as the layer writes it on a GPU, since lavapipe has no statistics and no steady times.
class gpu_trace {
 public:
  void add(const std::string& name, double duration_us, const std::string& arguments) {
    events_ += R"(,{"ph":"X","cat":"gpu","pid":1,"tid":2,"name":")" + name + R"(","ts":)" + std::to_string(now_us_) +
               ",\"dur\":" + std::to_string(duration_us) + ",\"args\":{" + arguments + "}}";
    now_us_ += duration_us + 10;
  }

  void dispatch(const std::string& constants, const std::string& more = "") {
    add("shader", 10,
        R"("dispatches":1,"dispatch_index":0,"groups":"4x1x1","push_constants":[)" + constants + ']' + more);
  }

  run_result report(texts options) const {
    write_file(folder_ / "trace.json",
               R"({"otherData":{"origin_ns":"0","lost_events":0},"traceEvents":[)"
               R"({"ph":"M","name":"process_name","pid":1,"tid":0,"args":{"name":"model","origin_ns":"0"}},)"
               R"({"ph":"M","name":"thread_name","pid":1,"tid":2,"args":{"name":"GPU queue 0"}})" +
                   events_ + "]}");
    options.insert(options.begin(), {COMMAND, "report", "trace.json", "-o", "report.json"});
    return run(options, {{}, folder_.path()});
  }

  [[nodiscard]] json reported(const texts& options = {}) const {
    const run_result result = report(options);
    REQUIRE_MESSAGE(result.exit_status == 0, result.err);
    return parse_json(read_file(folder_ / "report.json"));
  }

  [[nodiscard]] std::set<std::string> shapes() const {
    std::set<std::string> all;
    const json found = reported({"--by", "shape"});
    for (const json& row : found["spans"].items) all.insert(row["shape"].string());
    return all;
  }

 protected:
  temporary_folder folder_;

 private:
  std::string events_;
  double now_us_ = 0;
};

TEST_CASE_FIXTURE(gpu_trace, "a shape has the sizes among the push constants, and no counter, offset or address") {
  for (int token = 0; token < 5; ++token) {
    for (int layer = 0; layer < 4; ++layer) {
      const std::string k = layer % 2 == 0 ? "2048," : "8192,";
      dispatch(k + k + std::to_string(100 + token) + ',' + std::to_string(4096 * layer) + ',' +
               std::to_string(7919 * (4 * token + layer + 3) % 1009) + ",1");
    }
  }
  dispatch("1", R"(,"shape":"its own")");
  CHECK(shapes() == std::set<std::string>{"4x1x1 push[0]=2048", "4x1x1 push[0]=8192", "its own"});
}

TEST_CASE_FIXTURE(gpu_trace, "a sweep over sizes, or over bound ranges, has a row for each") {
  for (const char* k : {"1024", "2048", "4096", "8192"}) {
    for (const char* bytes : {"64", "64", "256"}) dispatch(k, std::string(R"(,"bound_ranges":[16,)") + bytes + ']');
  }
  CHECK(shapes().size() == 8);
  CHECK(shapes().count("4x1x1 push[0]=4096 range[1]=256") == 1);
}

TEST_CASE_FIXTURE(gpu_trace, "statistics have one name for every vendor, and rates are shares of the ceilings") {
  add("nvidia", 40,
      R"("Register Count":32,"Local Memory Size":68719480832,"bound_bytes":20000000,"error_ns":400,"timing":"estimated")");
  add("radv", 30, R"("VGPRs":48,"Spilled VGPRs":3,"gb_per_second":250,"gflop_per_second":100)");
  add("scratch", 20, R"("bound_bytes":268435456)");
  write_file(folder_ / "probe.json",
             "\xEF\xBB\xBF{\"bandwidth_gb_per_second\": 1000, \"fp32_gflop_per_second\": 2000}\r\n");
  const json found = reported({"--ceilings", "probe.json"});
  const std::vector<json>& rows = found["spans"].items;
  CHECK(rows.at(0)["registers"].integer() == 32);
  CHECK(rows.at(0)["spill_bytes"].integer() == 4096);
  CHECK(rows.at(0)["bandwidth_percent"].number() == 50);
  CHECK(rows.at(0)["error_percent"].number() == 1);
  CHECK(rows.at(1)["registers"].integer() == 48);
  CHECK(rows.at(1)["spills"].integer() == 3);
  CHECK(rows.at(1)["bandwidth_percent"].number() == 25);
  CHECK(rows.at(1)["arithmetic_percent"].number() == 5);
  CHECK_FALSE(rows.at(2).contains("bound_gb_per_second"));

  write_file(folder_ / "probe.json", R"({"bandwidth_gb_per_second": null})");
  CHECK(contains(report({"--ceilings", "probe.json"}).err, "probe.json: it has neither"));
}

TEST_CASE_FIXTURE(gpu_trace, "idle time is added up by cause for each step, and the tracer's is not the driver's") {
  add("batch", 5, R"("step":0)");
  for (const char* step : {"0", "1", "1"}) {
    add("batch", 5,
        std::string(R"("idle_ns":10000,"idle_after_submit_ns":7000,"idle_in_tracer_ns":1000,)") +
            R"("idle_with_tracer_buffers":true,"idle_cause":"tracer","step":)" + step);
  }
  const json found = reported();
  const std::vector<json>& causes = found["idle_causes"].items;
  REQUIRE(causes.size() == 2);
  CHECK(causes[0]["total_ns"].integer() == 6000);
  CHECK(causes[1]["cause"].string() == "the tracer");
  CHECK(causes[1]["step_max_ns"].integer() == 16'000);
  CHECK(contains(found["idle_gaps"].items.at(0)["cause"].string(), "the tracer"));
}

TEST_CASE("a report of the layer's trace counts steps, and it and a diff have the heaps and the compiling") {
  const temporary_folder folder;
  const auto command = [&](texts line) {
    line.insert(line.begin(), COMMAND);
    const run_result result = run(line, {{}, folder.path()});
    REQUIRE_MESSAGE(result.exit_status == 0, result.err);
    return result.out;
  };
  command({"run", "-o", "trace.pftrace", "--", PLAIN_PROGRAM, "tokens"});
  command({"report", "trace.pftrace", "--warmup", "1", "--by", "shape", "-o", "report.json"});
  const json found = parse_json(read_file(folder / "report.json"));
  CHECK(found["incomplete"].items.empty());
  CHECK(found["step"]["count"].integer() == 15);
  CHECK(found["peak_bytes_by_heap"].items.at(0).integer() == 3072);
  CHECK(found["pipeline_compile_ns"].integer() > 0);
  std::map<std::string, std::int64_t> dispatches;
  for (const json& row : found["spans"].items) {
    CHECK(row["name"].string() != "step");
    if (row["name"].string() == "product") dispatches[row["shape"].string()] = row["dispatches"].integer();
  }
  CHECK(dispatches == std::map<std::string, std::int64_t>{{"1x1x1 push[0]=10", 1350}, {"1x1x1 push[0]=40", 1350}});
  const std::string changes = command({"diff", "trace.pftrace", "trace.pftrace"});
  CHECK(contains(changes, "compiling pipelines"));
  CHECK(contains(changes, "heap 0 (device)"));
}

}  // namespace
}  // namespace tickline::test
