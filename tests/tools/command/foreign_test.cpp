// Chrome traces of other tools.
#include <random>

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
  const std::string details = TESTS "/tools/command/data/details.json";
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
                            text + ",\"b\":" + text + ",\"c\":" + text + ",\"d\":" + text + ",\"e\":" + text +
                            ",\"f\":" + text + ",\"g\":" + text + ",\"h\":" + text + "}}]");
  CHECK(events.with_phase("C", "queue[1]").size() == 1);
  CHECK(events.with_phase("C", "queue[2] n").size() == 1);
  CHECK(events.with_phase("C", "none").empty());
  CHECK(events.only("range").args["all"].items.at(0).integer() == -1);
  CHECK(events.only("long").args["arguments_cut"].boolean());
  CHECK(contains(try_convert({"in.json"}).err, "in.json: 2 events are left out"));
}

TEST_CASE_FIXTURE(foreign, "an end closes the span that it names, or else the innermost") {
  save("in.json",
       R"([{"ph":"B","name":"a","cat":"c","ts":0},{"ph":"B","name":"b","ts":10},{"ph":"B","name":"b","ts":15},
    {"ph":"E","name":"a","ts":20},{"ph":"E","name":"other","ts":50},{"ph":"E","ts":90}])");
  CHECK(column_of(report({"in.json"}), "total_ns") == figures{{"a", 20'000}, {"b", 80'000}});
}

TEST_CASE_FIXTURE(foreign, "async spans keep their arguments, and a global one may end in another process") {
  save("in.json", R"([{"ph":"b","name":"call","cat":"c","id":7,"pid":1,"ts":0,"args":{"id":"mine","size":3}},
    {"ph":"b","name":"own","cat":"c","id2":{"local":"7"},"pid":1,"ts":1},
    {"ph":"b","name":"own","cat":"c","id2":{"local":"7"},"pid":2,"ts":2},
    {"ph":"e","name":"own","cat":"c","id2":{"local":"7"},"pid":1,"ts":4},
    {"ph":"e","name":"own","cat":"c","id2":{"local":"7"},"pid":2,"ts":9},
    {"ph":"e","name":"call","cat":"c","id":7,"pid":2,"ts":50,"args":{"status":"ok"}}])");
  convert({"in.json"}, "one.pftrace");
  convert({"one.pftrace"}, "two.json");
  for (const char* name : {"in.json", "one.pftrace", "two.json"}) {
    INFO(std::string(name));
    const json sums = report({name});
    CHECK(column_of(sums, "total_ns") == figures{{"call", 50'000}, {"own", 10'000}});
    CHECK(column_of(sums, "max_ns")["own"] == 7000);
    const trace events = as_trace({name});
    const json& arguments = (*events.with_phase("b", "call").at(0))["args"];
    CHECK(arguments["size"].integer() == 3);
    CHECK(arguments["status"].string() == "ok");
  }
}

TEST_CASE_FIXTURE(foreign, "arrows between processes are kept, in every format and beside a twin of their file") {
  save("in.json",
       "[" + span_event("ask", 1, 1, 0, 10) + span_event("serve", 2, 1, 20, 10) + span_event("use", 1, 1, 40, 5) + R"(
    {"ph":"s","id":1,"pid":1,"tid":1,"ts":5},{"ph":"t","id":1,"pid":2,"tid":1,"ts":20},
    {"ph":"f","id":1,"pid":1,"tid":1,"ts":41,"bp":"e"},
    {"ph":"s","id":2,"pid":1,"tid":1,"ts":5},{"ph":"f","id":2,"pid":2,"tid":1,"ts":35,"bp":"e"},
    {"ph":"s","id2":{"local":3},"pid":1,"tid":1,"ts":5},{"ph":"f","id2":{"local":3},"pid":2,"tid":1,"ts":21,"bp":"e"}])");
  convert({"in.json"}, "one.pftrace");
  convert({"one.pftrace"}, "two.json");
  for (const char* name : {"in.json", "one.pftrace", "two.json"}) {
    const trace events = as_trace({name});
    CHECK(contains(outline(events, false), "ask>serve\nserve>use\n"));
    CHECK(events.arrows.size() == 2);
    CHECK(events.other_data["unmatched_link_ends"].integer() == 4);
    CHECK(as_trace({name, name}).arrows.size() == 4);
  }
}

TEST_CASE_FIXTURE(foreign, "times that were rounded to microseconds don't break the nesting") {
  const trace events = read("[" + span_event("parent", 1, 1, 0, 100) + span_event("child", 1, 1, 50, 51) +
                            span_event("first", 1, 1, 200, 101) + span_event("second", 1, 1, 300, 100) + "]");
  CHECK(events.only("child").path() == "parent/child");
  CHECK(events.only("second").path() == "second");
  CHECK(column_of(report({"in.json"}), "self_ns") ==
        figures{{"parent", 50'000}, {"child", 50'000}, {"first", 100'000}, {"second", 100'000}});
}

TEST_CASE_FIXTURE(foreign, "random spans that tie, touch and overlap all come out, and no time counts twice") {
  std::mt19937 random(2);
  std::string json = "[";
  std::int64_t total_us = 0;
  for (int index = 0; index < 3000; ++index) {
    const auto duration = static_cast<std::int64_t>(10 * (random() % (index % 10 == 0 ? 200 : 4)));
    total_us += duration;
    json += span_event(std::to_string(index), 1, index % 2, 10 * (static_cast<std::int64_t>(random() % 2000) - 500),
                       duration);
  }
  const trace events = read(json + "]");
  CHECK(events.spans.size() + events.with_phase("b").size() == 3000);
  CHECK(contains(try_convert({"in.json"}).err, "spans overlap longer ones"));
  const auto sum_of = [sums = report({"in.json"})](const char* column) {
    std::int64_t sum = 0;
    for (const auto& [name, ns] : column_of(sums, column)) sum += ns;
    return sum;
  };
  CHECK(sum_of("total_ns") == 1000 * total_us);
  CHECK(sum_of("self_ns") <= 2 * 22'000'000);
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
