// Runs the programs that use tickline.h, each in a process of its own, and reads their traces.
#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <support/process.hpp>
#include <support/trace.hpp>
#include <tickline/hexagon.hpp>

using namespace tickline::test;

namespace {

struct traced_run {
  explicit traced_run(const std::vector<std::string>& command) {
    run_options options;
    options.folder = folder.path();
    options.environment = {"TICKLINE_OUTPUT=trace.json", "TICKLINE_SUMMARY=summary.json", "TICKLINE_QUIET=1"};
    ran = run(command, options);
    REQUIRE_MESSAGE(ran.exit_status == 0, ran.out, ran.err);
    loaded = load_trace(folder / "trace.json");
  }

  [[nodiscard]] long messages() const { return std::count(ran.err.begin(), ran.err.end(), '\n'); }

  temporary_folder folder;
  run_result ran;
  trace loaded;
};

// A run of spans with one path stands once.
std::string outline(const trace& loaded) {
  std::string paths;
  std::string last;
  for (const span& each : loaded.spans) {
    if (each.path() != last) paths += (paths.empty() ? "" : ", ") + each.path() + (each.unfinished() ? "*" : "");
    last = each.path();
  }
  return paths;
}

std::string spelled(const json& value) {
  std::string parts;
  for (const json& item : value.items) parts += spelled(item) + " ";
  return value.items.empty() ? value.literal : "[" + parts + "]";
}

std::string spelled(const json& arguments, const std::vector<std::string>& keys) {
  std::string parts;
  for (const std::string& key : keys) parts += spelled(arguments[key]) + ";";
  return parts;
}

std::string plot(const trace& loaded, const std::string& name) {
  std::string values;
  for (const json* mark : loaded.with_phase("C", name)) values += (*mark)["args"]["value"].literal + ";";
  return values;
}

void check_macros(const trace& loaded) {
  CHECK(outline(loaded) ==
        "values, values/sized, values/sized/keyed, leave_early, leave_early/row, leave_early, leave_early/row, begun, "
        "begun/inner, begun/inner/c++, begun, begun/inner, begun/inner/c++, marks, after marks, pipeline, pipeline/for "
        "none, "
        "pipeline/for none/stage, pipeline/for none/stage/pass, pipeline/join, last");
  CHECK(spelled(loaded.only("values").args, {"int", "unsigned", "bool", "float", "double", "enum", "bits"}) ==
        "-3;4000000000;true;0.1;0.25;1;5;");
  const json& sized = loaded.only("sized").args;
  CHECK(spelled(sized, {"text", "null", "shape", "bytes", "range"}) == "weights;(null);[4 -5 6 ];[200 1 ];[0.5 2 ];");
  CHECK(sized["pointer"].string().rfind("0x", 0) == 0);
  CHECK(loaded.named("keyed").at(1)->args["second"].integer() == 1);
  CHECK(loaded.named("row").at(1)->args["row"].integer() == 2);
  CHECK(loaded.named("begun").at(1)->args["twice"].integer() == 1);
  CHECK(loaded.with_phase("i", "plain").size() == 1);
  CHECK(spelled((*loaded.with_phase("i", "miss").at(0))["args"], {"key", "bytes"}) == "weights;64;");
  CHECK(plot(loaded, "depth") + plot(loaded, "load") + plot(loaded, "right") == "-1;0;0.5;1.5;1;");
  CHECK(loaded.with_phase("e", "request").size() == 1);
  CHECK(loaded.arrows.at(0).to->name == "after marks");
  CHECK(loaded.only("stage").args["instance"].literal == loaded.only("pipeline").args["instance"].literal);
  CHECK(!loaded.only("for none").args.contains("instance"));
  CHECK(loaded.named("pass").size() == 50);
  CHECK(loaded.only("join").args["current"].string() == "same");
  CHECK(loaded.only("last").args["current"].integer() == 0);
}

}  // namespace

TEST_CASE("the macros mean the same in C, C++11 and C++17") {
  for (const std::string program : {AS_C, AS_CXX11, AS_CXX17}) {
    INFO(program);
    const traced_run traced({program, "macros"});
    check_macros(traced.loaded);
    CHECK(plot(traced.loaded, "heap bytes") + plot(traced.loaded, "device bytes") == "100;4000;3000;");
    CHECK(traced.loaded.only("join").category == "wait");
    CHECK(contains(read_file(traced.folder / "summary.json"), "macros.c:"));
    CHECK(traced.loaded.lost_events() == 0);
    CHECK(traced.ran.err == "");
  }
}

TEST_CASE("the macros work on the DSP") {
  const temporary_folder folder;
  write_file(folder / "buffer", std::string(size_t{256} * 1024, '\xA5'));
  REQUIRE(run({"qemu-hexagon", ON_DSP, folder / "buffer"}).exit_status == 0);
  REQUIRE(tickline::hexagon::importer().read_file(folder / "buffer"));
  REQUIRE(tickline::dump(folder / "trace.json"));
  trace loaded = load_trace(folder / "trace.json");
  CHECK(loaded.lost_events() == 1);
  REQUIRE(loaded.spans.back().name == "ended twice");
  loaded.spans.pop_back();
  check_macros(loaded);
}

TEST_CASE("the plain functions record what the macros do") {
  const traced_run traced({AS_C, "functions"});
  const trace& loaded = traced.loaded;
  CHECK(outline(loaded) == "run, run/send, run/join, split, next, open, work");
  CHECK(spelled(loaded.only("send").args, {"part", "shape", "scale"}) == "abc;[2 3 ];1.5;");
  CHECK(loaded.only("run").args["frame"].integer() == 4);
  CHECK(loaded.only("work").args["instance"].integer() == loaded.only("run").args["instance"].integer());
  CHECK(loaded.only("join").category == "wait");
  CHECK(loaded.track_name(loaded.only("work")) == "worker");
  CHECK(loaded.arrows.at(0).from->name == "send");
  CHECK(!loaded.with_phase("e", "request").at(0)->contains("args"));
  CHECK((*loaded.with_phase("i", "done").at(0))["args"]["token"].integer() == 0);
  CHECK(plot(loaded, "load") == "0.75;");
  CHECK(traced.ran.err == "");
}

TEST_CASE("texts of every length and spans of every depth keep to the limits of C++") {
  const traced_run traced({AS_C, "limits"});
  CHECK(traced.loaded.named("text").size() == 304);
  for (const span* each : traced.loaded.named("text")) {
    const auto size = static_cast<size_t>(each->args["size"].integer());
    const std::string expected = size <= 1024 ? std::string(size, 'x') : std::string(1021, 'x') + "…";
    CHECK(each->args["text"].string() == expected);
    CHECK(each->parent->name == expected);
  }
  CHECK(traced.loaded.named("deep").size() == 1024);
  CHECK(!traced.loaded.spans.back().unfinished());
  CHECK(traced.loaded.lost_events() == 6);
}

TEST_CASE("options are set by name, and each refusal says why") {
  const traced_run traced({AS_C, "options"});
  CHECK(outline(load_trace(traced.folder / "dump.json")) == "kept");
  CHECK(traced.messages() == 7);
  for (const char* cause :
       {"buffer_mb accepts", "stream accepts", "dump_signal accepts", "no option \"colour\"", "no/folder.json"})
    CHECK_MESSAGE(contains(traced.ran.err, cause), traced.ran.err);
}

TEST_CASE("a mistake gets one message, is counted, and harms no other span") {
  struct mistake {
    std::string name;
    const char* spans;
    long lost;
    const char* cause;
  };
  for (const mistake& each : {
           mistake{"ended_twice", "outer, outer/first, outer/second, outer/second/c++", 1, "ended already"},
           {"other_thread", "outer, outer/first, own, own/inner", 1, "another thread"},
           {"made_up", "outer, outer/first, outer/first/c++", 20065, "made up"},
           {"null_name", "outer", 5, "null name"},
           {"unknown_type", "outer", 1, "tickline_type"},
           {"backwards", "outer", 3, "\"npu\" has times that run backwards"},
           {"added_span", "outer, outer/reported", 1, "add_span was given \"backwards\", which ends before"},
           {"no_rate", "outer", 1, "ticks_per_second"},
       }) {
    const traced_run traced({AS_C, each.name});
    INFO(each.name, ": ", traced.ran.err);
    CHECK(outline(traced.loaded) == each.spans);
    CHECK(traced.loaded.lost_events() == each.lost);
    CHECK(contains(traced.ran.err, each.cause));
    CHECK(traced.messages() == 1);
  }
}

TEST_CASE("a span that outlasts the one around it is an async span") {
  for (const auto& [name, spans] :
       {std::pair{"out_of_order", "outer, outer/first"},
        {"outlives_its_scope", "outer, outer/around, outer/around/in its place, outer/around/in its place/c++"}}) {
    const traced_run traced({AS_C, name});
    CHECK(outline(traced.loaded) == spans);
    CHECK(traced.loaded.with_phase("b").size() == 1);
    CHECK(traced.loaded.lost_events() == 0);
    CHECK(traced.messages() == 0);
  }
}

TEST_CASE("spans that always overlap are all kept") {
  const traced_run traced({AS_C, "in_flight"});
  CHECK(traced.loaded.named("request").size() + traced.loaded.with_phase("e", "request").size() == 3000);
  CHECK(traced.loaded.lost_events() == 0);
  CHECK(traced.messages() == 0);
}

TEST_CASE("a device's track works from C, to the exit and past a fork") {
  const traced_run traced({AS_C, "device"});
  const span& conv = traced.loaded.only("conv");
  CHECK(traced.loaded.spans.size() == 2);
  CHECK(traced.loaded.track_name(conv) == "npu");
  CHECK(conv.category == "gpu");
  CHECK(conv.duration_ns() == 50'000);
  CHECK(conv.args["channels"].integer() == 8);
  CHECK(traced.loaded.arrows.at(0).from->name == "launch");
  CHECK(contains(traced.ran.err, "forked"));
}

TEST_CASE("a program whose only events wait in a device's track writes its trace") {
  CHECK(outline(traced_run({AS_C, "device_alone"}).loaded) == "alone");
}

TEST_CASE("a track that outlives its library keeps its spans, and is not called again") {
  CHECK(outline(traced_run({AS_C, "unloaded", RUNTIME}).loaded) == "left behind");
}

TEST_CASE("a crash leaves all of a device's spans") {
  const temporary_folder folder;
  run_options options;
  options.folder = folder.path();
  options.environment = {"TICKLINE_OUTPUT=trace.json"};
  run({AS_C, "crashes"}, options);
  CHECK(outline(load_trace(folder / "trace.json")) == "early, late");
}

TEST_CASE("Python's spans hold those of C++, from the same library or from another") {
  for (const char* runtime : {CXX_PART, RUNTIME}) {
    const traced_run traced({"python3", SCRIPT, runtime, CXX_PART});
    CHECK(outline(traced.loaded) ==
          "python, python/c++, python/around, python/around/callback, python/around/callback/c++");
    CHECK(traced.loaded.only("callback").args["layer"].integer() == 3);
    CHECK(plot(traced.loaded, "loss") == "0.25;");
    CHECK(traced.ran.err == "");
  }
}

TEST_CASE("a library exports the plain functions, but not what the macros call") {
  const std::string symbols = run({"nm", "--dynamic", "--defined-only", RUNTIME}).out;
  CHECK(contains(symbols, " tickline_device_track_add\n"));
  CHECK(!contains(symbols, "tickline_detail"));
  CHECK(!contains(symbols, " u "));  // A unique symbol would keep it from being unloaded.
}

TEST_CASE("c_kernels bills its pool's tiles to each run") {
  const traced_run traced({C_KERNELS});
  CHECK(traced.loaded.named("network").size() == 4);
  const auto tiles = traced.loaded.named("tile");
  CHECK(tiles.size() == 4 * 3 * 8);
  for (const span* tile : tiles) {
    CHECK(tile->args.contains("instance"));
    CHECK(traced.loaded.track_name(*tile).rfind("worker ", 0) == 0);
  }
  CHECK(traced.loaded.arrows.size() == tiles.size());
}

TEST_CASE("opencl_compute's spans have OpenCL's times, and lie between the enqueue and the wait") {
  const traced_run traced({OPENCL_COMPUTE});
  const trace& loaded = traced.loaded;
  REQUIRE(loaded.in_category("gpu").size() == 24);
  REQUIRE(loaded.arrows.size() == 24);
  const auto waits = loaded.named("finish");
  const span& first = *loaded.in_category("gpu").front();
  const auto opencl_ns = [](const span& of, const char* key) { return std::stoll(of.args[key].literal); };
  for (const arrow& each : loaded.arrows) {
    const span& kernel = *each.to;
    CHECK(each.from->name == "enqueue");
    CHECK(kernel.args["instance"].integer() == each.from->args["instance"].integer());
    // A virtual machine's clocks may drift against each other.
    const std::int64_t took_ns = opencl_ns(kernel, "end_ticks") - opencl_ns(kernel, "begin_ticks");
    CHECK(std::abs(kernel.duration_ns() - took_ns) <= 3 + took_ns / 2000);
    CHECK(std::abs((kernel.begin_ns - first.begin_ns) -
                   (opencl_ns(kernel, "begin_ticks") - opencl_ns(first, "begin_ticks"))) <=
          kernel.args["clock_error_ns"].integer() + first.args["clock_error_ns"].integer());
    CHECK(kernel.begin_ns >= each.from->begin_ns);
    CHECK(kernel.end_ns <= waits.at(static_cast<size_t>(kernel.args["instance"].integer() - 1))->end_ns);
  }
}
