// Chrome traces of other tools.
#include <random>
#include <set>

#include "workspace.hpp"

namespace {

struct foreign : workspace {
  trace read(const std::string& json) const {
    save("in.json", json);
    return as_trace({"in.json"});
  }
};

}  // namespace

TEST_CASE_FIXTURE(foreign, "begins and ends are paired in time order, and nest with whole spans") {
  const trace events = read(R"([
    {"ph":"E","pid":1,"tid":2,"ts":30,"args":{"result":4}},
    {"ph":"X","name":"whole","pid":1,"tid":2,"ts":12,"dur":3},
    {"ph":"B","name":"outer","pid":1,"tid":2,"ts":10,"args":{"size":3}},
    {"ph":"B","name":"inner","pid":1,"tid":2,"ts":10},
    {"ph":"E","pid":1,"tid":2,"ts":30},
    {"ph":"E","pid":1,"tid":2,"ts":35},
    {"ph":"B","name":"never ends","pid":1,"tid":2,"ts":40},
    {"ph":"I","name":"last","pid":1,"tid":3,"ts":5e1}, {},])");
  CHECK(events.only("whole").path() == "outer/inner/whole");
  CHECK(events.only("outer").duration_ns() == 20'000);
  CHECK(events.only("outer").args["size"].integer() == 3);
  CHECK(events.only("inner").args["result"].integer() == 4);
  CHECK(events.only("never ends").duration_ns() == 10'000);
  CHECK(events.only("never ends").args["unfinished"].boolean());
  CHECK(contains(try_convert({"in.json"}).err, "1 ends of spans have no begin"));
}

TEST_CASE_FIXTURE(foreign, "ids may be text, times may count from 1970, and arguments may be anything") {
  const trace events = read(R"({"schemaVersion":1,"deviceProperties":[{"id":0}],"traceEvents":[
    {"ph":"X","cat":"cpu_op","name":"aten::mm","pid":"Spans","tid":"PyTorch Profiler","ts":1800000000000000.001,"dur":"2.5",
     "args":{"Input Dims":[[2,3],[]],"sizes":[1,2.5],"none":null,"bad":NaN,"instance":4}},
    {"ph":"X","cat":"kernel","name":"gemm","pid":0,"tid":7,"ts":1800000000000004.002,"dur":1},
    {"ph":"C","name":"memory","pid":0,"tid":7,"ts":1800000000000004,"args":{"used":3,"free":4}},
    {"ph":"b","cat":"c","name":"load","id":"first","pid":0,"tid":7,"ts":1800000000000001},
    {"ph":"e","cat":"c","id":"first","pid":0,"tid":7,"ts":1800000000000002},
    {"ph":"M","name":"thread_name","pid":0,"tid":7,"args":{"name":"stream 7"}}]})");
  const span& product = events.only("aten::mm");
  CHECK(events.only("gemm").begin_ns - product.begin_ns == 4001);
  CHECK(product.duration_ns() == 2500);
  CHECK(spell(product.args) == " (Input Dims=[[2,3],[]]) (sizes= (1) (2.5)) (none=null) (bad=nan) (instance=4)");
  CHECK(events.track_name(product) == "PyTorch Profiler");
  CHECK(events.track_name(events.only("gemm")) == "stream 7");
  CHECK(events.with_phase("C", "memory free").size() == 1);
  CHECK(events.with_phase("e", "load").size() == 1);
}

TEST_CASE_FIXTURE(foreign, "arrows are paired in time order, and tied to the spans that a viewer ties them to") {
  const trace events = read(R"([
    {"ph":"X","name":"a","pid":1,"tid":1,"ts":0,"dur":10,"bind_id":"0x1","flow_out":true},
    {"ph":"X","name":"b","pid":1,"tid":2,"ts":20,"dur":10},
    {"ph":"X","name":"c","pid":1,"tid":3,"ts":40,"dur":10},
    {"ph":"X","name":"d","pid":1,"tid":3,"ts":45,"dur":1},
    {"ph":"X","name":"e","pid":1,"tid":1,"ts":60,"dur":1,"bind_id":"0x1","flow_in":true},
    {"ph":"f","id":1,"pid":1,"tid":3,"ts":43},
    {"ph":"t","id":1,"pid":1,"tid":2,"ts":21},
    {"ph":"s","id":1,"pid":1,"tid":1,"ts":1},
    {"ph":"f","id":1,"pid":1,"tid":3,"ts":41,"bp":"e"},
    {"ph":"s","id":1,"pid":1,"tid":3,"ts":42},
    {"ph":"s","id":2,"pid":1,"tid":1,"ts":2}])");
  CHECK(outline(events, false).rfind("a>b\na>e\nb>c\nc>d\n") != std::string::npos);
  CHECK(events.arrows.size() == 4);
  CHECK(events.other_data["unmatched_link_ends"].integer() == 1);
}

TEST_CASE_FIXTURE(foreign, "async spans that share an id are told apart by their names") {
  const trace events = read(R"([{"ph":"S","name":"a","id":1,"ts":0},{"ph":"S","name":"b","id":1,"ts":2},
                                {"ph":"F","name":"a","id":1,"ts":3},{"ph":"F","name":"b","id":1,"ts":10}])");
  CHECK(to_ns((*events.with_phase("e", "a").at(0))["ts"]) == 3000);
  CHECK(to_ns((*events.with_phase("e", "b").at(0))["ts"]) == 10'000);
}

TEST_CASE_FIXTURE(foreign, "a trace of Tickline's may have had its keys sorted, and its numbers made floats") {
  const trace events = read(R"({"otherData":{"clock":"os","lost_events":3.0,"origin_ns":"7"},"traceEvents":[
    {"dur":1.0,"name":"a","ph":"X","pid":12.0,"tid":2.0,"ts":5.0}]})");
  CHECK(events.only("a").pid == 12);
  CHECK(events.only("a").begin_ns == 5000);
  CHECK(events.other_data["clock"].string() == "os");
  CHECK(events.other_data["lost_events"].integer() == 3);
}

TEST_CASE_FIXTURE(foreign, "floats leave a trace's metrics and invocations as they were, and sorted keys get a word") {
  const std::string details = TESTS "/command/data/details.json";
  const std::string floats =
      R"sed(sed -E 's/("(instance|cpu_time_ns)":[0-9]+)/\1.0/g' )sed" + details + " > floats.json";
  REQUIRE(shell(floats).exit_status == 0);
  CHECK(difference(outline(as_trace({"floats.json"}), true), outline(as_trace({details}), true)) == "");

  save("sorted.json", R"([{"args":{"a":1,"b":2},"dur":1,"ph":"X","tickline":{"v1":[[5,0,0,0,0,1,7]]},"ts":1}])");
  CHECK(contains(try_convert({"sorted.json"}).err, "a tool has reordered its keys"));
}

TEST_CASE_FIXTURE(foreign, "no value is made up, and what is left out is counted or marked") {
  const std::string text = '"' + std::string(1000, 'x') + '"';
  const trace events = read(R"([
    {"ph":"C","name":"queue","id":1,"ts":1,"args":{"value":1}},{"ph":"C","name":"queue","id":2,"ts":1,"args":{"n":9}},
    {"ph":"C","name":"none","ts":1,"args":{"value":null}},{"ph":"P","name":"sample","ts":1},
    {"ph":"X","name":"range","ts":1,"dur":1,"args":{"all":[-1,18446744073709551615]}},
    {"ph":"B","name":"long","ts":3},
    {"ph":"E","ts":4,"args":{"a":)" +
                            text + ",\"b\":" + text + ",\"c\":" + text + ",\"d\":" + text + "}}]");
  CHECK(events.with_phase("C", "queue[1]").size() == 1);
  CHECK(events.with_phase("C", "queue[2] n").size() == 1);
  CHECK(events.with_phase("C", "none").empty());
  CHECK(events.only("range").args["all"].items.at(0).integer() == -1);
  CHECK(events.only("long").args["arguments_cut"].boolean());
  CHECK(contains(try_convert({"in.json"}).err, "in.json: 2 events are left out"));
}

TEST_CASE_FIXTURE(foreign, "random spans that tie, touch and overlap in any order all come out, and nest") {
  std::mt19937 random(2);
  std::string json = "[";
  std::multiset<std::int64_t> durations;
  for (int index = 0; index < 3000; ++index) {
    const auto duration = random() % (index % 10 == 0 ? 200 : 4);
    durations.insert(static_cast<std::int64_t>(duration));
    json += R"({"ph":"X","name":"a","pid":1,"tid":)" + std::to_string(random() % 2) +
            ",\"ts\":" + std::to_string(static_cast<int>(random() % 2000) - 500) +
            ",\"dur\":" + std::to_string(duration) + "},\n";
  }
  std::multiset<std::int64_t> found;
  for (const span& each : read(json + "]").spans) found.insert((each.duration_ns() + 500) / 1000);
  CHECK((found == durations));
  CHECK(contains(try_convert({"in.json"}).err, "spans don't nest in those around them"));
}

TEST_CASE_FIXTURE(foreign, "more names than a process has sites, and more levels than it has frames") {
  std::string json = "[";
  for (int index = 0; index < 132'000; ++index) {
    const int duration = index < 1100 ? 1'000'000 - 2 * index : 1;
    json += R"({"ph":"X","name":")" + std::to_string(index) + R"(","ts":)" +
            std::to_string(index < 1100 ? index : 2'000'000 + index) + ",\"dur\":" + std::to_string(duration) + "},";
  }
  save("in.json", json + "]");
  CHECK(contains(try_convert({"in.json"}).err, "wrote 132000 events"));
  CHECK(contains(bytes_of("out.json"), "\"name\":\"131999\""));
}
