// Perfetto traces of other tools.
#include <zlib.h>
#include <zstd.h>

#include "packets.hpp"
#include "workspace.hpp"

TEST_CASE_FIXTURE(workspace, "track events have their threads, clocks, texts, arguments, counters and arrows") {
  save("sdk.pftrace", sdk_trace());
  const trace events = as_trace({"sdk.pftrace"});
  const span& send = events.only("send");
  CHECK(send.pid == 9);
  CHECK(send.category == "net");
  CHECK(send.duration_ns() == 10'000);
  CHECK(events.track_name(send) == "sender");
  CHECK(spell(send.args) == R"( (peer=left) (size=7) (shape={"rows":[2]}) (sent=true))");
  CHECK(events.only("receive").begin_ns - send.begin_ns == 20'000);
  CHECK(to_ns((*events.with_phase("i", "on the boot clock").at(0))["ts"]) - send.begin_ns == 3000);
  CHECK((*events.with_phase("C", "bytes").at(1))["args"]["value"].number() == 50);
  CHECK(contains(outline(events, false), "send>receive"));
  CHECK(contains(try_convert({"sdk.pftrace"}).err, "left out: 1 of kernel events (ftrace)"));
}

TEST_CASE_FIXTURE(workspace, "they may be gzipped, in compressed packets, or after a trace of ours") {
  const std::string plain = sdk_trace();
  std::string zlib(compressBound(plain.size()), '\0');
  uLongf size = zlib.size();
  compress(reinterpret_cast<Bytef*>(zlib.data()), &size, reinterpret_cast<const Bytef*>(plain.data()), plain.size());
  std::string zstd(ZSTD_compressBound(plain.size()), '\0');
  zstd.resize(ZSTD_compress(zstd.data(), zstd.size(), plain.data(), plain.size(), 1));
  save("plain", plain);
  save("zlib", field(1, field(50, zlib.substr(0, size))));
  save("zstd", field(1, field(133, zstd)));
  REQUIRE(shell("gzip < plain > gzipped").exit_status == 0);
  const std::string expected = outline(as_trace({"plain"}), true);
  for (const char* name : {"zlib", "zstd", "gzipped"})
    CHECK(difference(outline(as_trace({name}), true), expected) == "");

  save("ours.json", R"({"otherData":{"origin_ns":"5000000"},"traceEvents":[)" + span_event("ours", 1, 1, 4, 1) + "]}");
  convert({"ours.json"}, "ours.pftrace");
  save("both", bytes_of("ours.pftrace") + plain);
  const trace both = as_trace({"both"});
  CHECK(both.only("send").begin_ns - both.only("ours").begin_ns == 6000);
}

TEST_CASE_FIXTURE(workspace, "a track's events may come on any sequence, in any order, and with Chrome's phases") {
  const auto legacy = [](const char* name, char phase, const std::string& more) {
    return field(11, 5) + field(23, name) + field(6, field(2, static_cast<std::uint64_t>(phase)) + more);
  };
  save("in", event_packet(2, 9000, field(9, 2) + field(11, 5)) +
                 event_packet(1, 1000, field(9, 1) + field(11, 5) + field(23, "outer")) +
                 event_packet(1, 2000, legacy("whole", 'X', field(3, 3))) +
                 event_packet(1, 2000, legacy("load", 'b', field(6, 1))) +
                 event_packet(2, 8000, legacy("load", 'e', field(6, 1))) +
                 event_packet(3, 1, field(9, 3) + field(23, "its snapshot is gone"), field(58, 64)) +
                 field(1, field(60, field(1, 5) + field(2, "described late"))));
  CHECK(column_of(report({"in"}), "total_ns") == figures{{"outer", 8000}, {"whole", 3000}, {"load", 6000}});
  const trace events = as_trace({"in"});
  CHECK(events.track_name(events.only("outer")) == "described late");
  CHECK(contains(try_convert({"in"}).err, "1 of events that have no time"));
}
