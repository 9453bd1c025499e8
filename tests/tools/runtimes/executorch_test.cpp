#include <executorch/devtools/etdump/etdump_flatcc.h>
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>

#include <algorithm>
#include <executorch/tickline_executorch.hpp>

#include "recording.hpp"

using namespace tickline::test;
namespace et = executorch::runtime;

namespace {

// Gives each event of one run to both tracers. ETDump's span lies inside Tickline's.
struct both_tracers : tickline_executorch::event_tracer {
  using event_tracer::event_tracer;

  executorch::etdump::ETDumpGen etdump;
  std::vector<et::EventTracerEntry> open_in_etdump;

  void create_event_block(const char* name) override { etdump.create_event_block(name); }
  et::EventTracerEntry start_profiling(const char* name, et::ChainID chain, et::DebugHandle handle) override {
    const et::EventTracerEntry entry = event_tracer::start_profiling(name, chain, handle);
    open_in_etdump.push_back(etdump.start_profiling(name));
    return entry;
  }
  void end_profiling(et::EventTracerEntry entry) override {
    etdump.end_profiling(open_in_etdump.back());
    open_in_etdump.pop_back();
    event_tracer::end_profiling(entry);
  }
  void log_profiling_delegate(const char* name, et::DelegateDebugIntId id, et_timestamp_t begin, et_timestamp_t end,
                              const void* metadata, size_t size) override {
    etdump.log_profiling_delegate(name, id, begin, end, metadata, size);
    event_tracer::log_profiling_delegate(name, id, begin, end, metadata, size);
  }
};

struct model : recording {
  executorch::extension::Module module{EXAMPLES "/executorch/model.pte"};
  executorch::extension::TensorPtr input = executorch::extension::ones({1, 3, 128, 128});
};

std::map<std::string, std::vector<std::int64_t>> durations_in(executorch::etdump::ETDumpGen& etdump) {
  const temporary_folder folder;
  const executorch::etdump::ETDumpResult bytes = etdump.get_etdump_data();
  write_file(folder / "run.etdp", {static_cast<const char*>(bytes.buf), bytes.size});
  std::free(bytes.buf);
  const std::string package = EXECUTORCH_PACKAGE;
  const run_result converted =
      run({package + "/data/bin/flatc", "--json", "--strict-json", "--defaults-json", "--size-prefixed", "-o",
           folder.path(), package + "/devtools/etdump/etdump_schema_flatcc.fbs", "--", folder / "run.etdp"});
  REQUIRE_MESSAGE(converted.exit_status == 0, converted.err);

  std::map<std::string, std::vector<std::int64_t>> durations;
  const json whole = parse_json(read_file(folder / "run.json"));
  for (const json& block : whole["run_data"].items) {
    if (block["name"].string() != "Execute") continue;
    for (const json& each : block["events"].items) {
      const json& event = each["profile_event"];
      const std::string name = event[event.contains("name") ? "name" : "delegate_debug_id_str"].string();
      durations[name].push_back(event["end_time"].integer() - event["start_time"].integer());
    }
  }
  return durations;
}

}  // namespace

TEST_CASE_FIXTURE(recording, "the ExecuTorch example has XNNPACK's operators inside its calls") {
  const std::string report = run_example({"executorch", "4"}).out;
  CHECK(contains(report, "Convolution"));
  CHECK(contains(report, "native_call_native_group_norm.out"));
  const trace loaded = whole("example.json");
  const std::vector<const span*> inferences = loaded.in_category("invocation");
  REQUIRE(inferences.size() == 4);
  CHECK(loaded.named("Method::init").size() == 1);
  int convolutions = 0;
  for (const span& each : loaded.spans) {
    if (!contains(each.name, "Convolution")) continue;
    ++convolutions;
    CHECK(each.path() == "forward/DELEGATE_CALL/" + each.name);
    CHECK(each.args["instance"].integer() == each.parent->parent->args["instance"].integer());
  }
  CHECK(convolutions == 8);

  // The plan holds at least the input, and the group norm's input and output.
  const std::int64_t planned = inferences[0]->args["planned_bytes"].integer();
  CHECK(planned >= 2 * 16 * 64 * 64 * 4);
  const std::vector<const json*> plotted = loaded.with_phase("C", "planned bytes");
  REQUIRE(plotted.size() == 2);
  CHECK((*plotted[0])["args"]["value"].integer() == planned);
  CHECK((*plotted[1])["args"]["value"].integer() == 0);

  CHECK(contains(run_example({"executorch", "1", "missing.pte"}, 1).err, "cannot run missing.pte"));
}

TEST_CASE_FIXTURE(model, "every operator's time agrees with ETDump's") {
  both_tracers tracer(module.method_meta("forward").get());
  REQUIRE(module.load_method("forward", nullptr, &tracer) == et::Error::Ok);
  for (int run = 0; run < 21; ++run) REQUIRE(module.forward(input).ok());
  const trace loaded = so_far();
  const auto theirs = durations_in(tracer.etdump);
  CHECK(theirs.size() >= 8);
  for (const auto& [name, durations] : theirs) {
    const std::vector<const span*> ours = loaded.named(name == "Method::execute" ? "forward" : name);
    REQUIRE_MESSAGE(ours.size() == durations.size(), name);
    std::vector<std::int64_t> differences;
    for (size_t index = 0; index < ours.size(); ++index)
      differences.push_back(std::abs(ours[index]->duration_ns() - durations[index]));
    // A delegate gives both the same times. The others hold ETDump's own work, and now and then another process's.
    std::sort(differences.begin(), differences.end());
    const std::int64_t median_ns = differences[differences.size() / 2];
    CHECK_MESSAGE(median_ns <= (contains(name, " #") ? 20 : 5'000), name);
  }
}

TEST_CASE_FIXTURE(model, "an ExecuTorch inference that fails ends with the next one, or with its tracer") {
  {
    tickline_executorch::event_tracer tracer(module.method_meta("forward").get(), "classifier");
    REQUIRE(module.load_method("forward", nullptr, &tracer) == et::Error::Ok);
    CHECK(!module.forward().ok());
    CHECK(!module.forward().ok());
  }
  const trace loaded = so_far();
  REQUIRE(loaded.named("classifier").size() == 2);
  for (const span* each : loaded.named("classifier")) CHECK(each->parent == nullptr);
}
