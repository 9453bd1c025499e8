// Where inputs with different clocks come to lie, and what `--from` and `--to` keep.
#include <chrono>

#include "workspace.hpp"

namespace {

/// One span, `ts` microseconds after a machine's start.
std::string trace_of_boot(const std::string& name, std::int64_t ts, const std::string& boot, std::int64_t started_us) {
  return R"({"otherData":{"origin_ns":"0","boot_id":")" + boot + R"(","calendar_offset_ns":"18000000)" +
         std::to_string(100'000'000 + started_us).substr(1) + R"(000"},"traceEvents":[)" +
         span_event(name, 1, 1, ts, 1) + "]}";
}

}  // namespace

TEST_CASE_FIXTURE(workspace, "a trace of ours lines up with those that give the calendar time") {
  const auto now_us = [] { return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1); };
  const std::int64_t before_us = now_us();
  record("ours.pftrace", {"2"}, {"TICKLINE_RING_FILE=ours.ring", "TICKLINE_BUFFER_MB=1"});
  save("torch.json", R"({"baseTimeNanoseconds":)" + std::to_string(before_us) + R"(000,"traceEvents":[)" +
                         span_event("around", 1, 1, 0, now_us() - before_us) + "]}");
  for (const char* ours : {"ours.pftrace", "ours.ring"}) {
    CHECK_FALSE(contains(try_convert({"torch.json", ours}).err, "nothing ties"));
    const trace both = load_trace(at("out.json"));
    CHECK(both.only("around").begin_ns < both.only("values").begin_ns);
    CHECK(both.only("values").end_ns < both.only("around").end_ns);
  }
}

TEST_CASE_FIXTURE(workspace, "traces of one boot share its clock, and those of two are tied by the calendar") {
  save("first", trace_of_boot("first", 100, "a", 5000));
  save("calendar was set", trace_of_boot("second", 130, "a", 9000));
  save("earlier boot", trace_of_boot("earlier", 100, "b", 0));
  save("later boot", trace_of_boot("later", 10, "c", 7000));
  convert({"first", "calendar was set", "earlier boot"}, "three.pftrace");
  for (const trace& all : {as_trace({"first", "calendar was set", "earlier boot", "later boot"}),
                           as_trace({"later boot", "three.pftrace"})}) {
    const std::int64_t first_ns = all.only("first").begin_ns;
    CHECK(all.only("second").begin_ns - first_ns == 30'000);
    CHECK(all.only("earlier").begin_ns - first_ns == -5'000'000);
    CHECK(all.only("later").begin_ns - first_ns == 1'910'000);
  }
}

TEST_CASE_FIXTURE(workspace, "--align places a trace that has no anchor, by a time or by two spans") {
  save("ours", trace_of_boot("infer", 100, "a", 0));
  save("onnx", "[" + span_event("load", 2, 1, 7000, 400) + span_event("run", 2, 1, 7500, 1) +
                   span_event("run", 2, 1, 7600, 1) + "]");
  save("other", "[" + span_event("infer", 3, 1, 7000, 1) + "]");
  const auto load_after_infer_ns = [&](const char* first, const char* alignment) {
    const trace both = as_trace({first, "onnx", std::string("--align=") + alignment});
    return both.only("load").begin_ns - both.only("infer").begin_ns;
  };
  for (const char* first : {"ours", "other"}) {
    CHECK(load_after_infer_ns(first, "1.5ms") == 1'500'000);
    CHECK(load_after_infer_ns(first, "-2s") == -2'000'000'000);
    CHECK(load_after_infer_ns(first, "run=infer") == -500'000);
    CHECK(load_after_infer_ns(first, "infer=run") == -500'000);
  }
  CHECK(contains(try_convert({"ours", "onnx", "--align", "run=nothing"}).err, "--align needs a span run"));
  CHECK(contains(try_convert({"ours", "onnx", "--align", "soon"}).err, "--align takes a time"));
  CHECK(contains(try_convert({"ours", "onnx", "--align", "1s", "--align", "2s"}).err, "2 times for 1 inputs"));
  CHECK(contains(try_convert({"onnx", "--align", "1s"}).err, "needs two inputs"));
}

TEST_CASE_FIXTURE(workspace, "--from and --to cut the spans that reach past them") {
  save("in.json", "[" + span_event("outer", 1, 1, 1000, 100) + span_event("before", 1, 1, 1000, 10) +
                      span_event("cut", 1, 1, 1010, 20) + span_event("whole", 1, 1, 1040, 5) +
                      span_event("after", 1, 1, 1050, 9) + "]");
  for (const char* part : {"part.json", "part.pftrace"}) {
    convert({"in.json", "--from", "20us", "--to", "50us"}, part);
    CHECK(column_of(report({part}), "total_ns") == figures{{"outer", 30'000}, {"cut", 10'000}, {"whole", 5000}});
  }
  CHECK(contains(try_convert({"in.json", "--from", "2s", "--to", "1s"}).err, "--to must be after --from"));
}

TEST_CASE_FIXTURE(workspace, "any part of any kind of trace is a valid trace, and adds up as a report of that part") {
  record("trace.pftrace", {"9", "coarse"}, {"TICKLINE_RING_FILE=trace.ring", "TICKLINE_BUFFER_MB=1"});
  const trace whole = as_trace({"trace.pftrace"});
  const std::int64_t length_ns = whole.only("open at exit").duration_ns();
  for (int step = 0; step < 6; ++step) {
    const std::string from = std::to_string(length_ns * step / 8) + "ns";
    const std::string to = std::to_string(length_ns * (step + 2) / 8) + "ns";
    CHECK(as_trace({"trace.ring", "--from", from, "--to", to}).spans.size() < whole.spans.size());
    convert({"trace.pftrace", "--from", from, "--to", to}, "part.pftrace");
    CHECK(column_of(report({"part.pftrace"}), "total_ns") ==
          column_of(report({"trace.pftrace", "--from", from, "--to", to}), "total_ns"));
  }
}
