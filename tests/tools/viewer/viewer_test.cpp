// Loads traces into Perfetto's own importer and compares what it understood with what was recorded.
#include <doctest/doctest.h>

#include "imported.hpp"

TEST_CASE_FIXTURE(imported, "Perfetto reads every kind of event as it was meant") {
  SUBCASE("written at exit") { record(EVERY_EVENT); }
  SUBCASE("streamed") { record(EVERY_EVENT, "TICKLINE_STREAM=on"); }
  CHECK(ask({
            import_problems,
            "select p.name || '/' || c.name from slice c join slice p on c.parent_id = p.id",
            "select distinct t.name from slice s join thread_track k on s.track_id = k.id join thread t using (utid)",
            "select a.name || '>' || b.name from flow join slice a on slice_out = a.id join slice b on slice_in = b.id",
            "select s.name from slice s join process_track k on s.track_id = k.id where dur > 0",
            "select value from counter",
            // Perfetto v52 leaves the escapes in a JSON argument as they are.
            ("select key || '=' || replace(display_value, '\\u0009', char(9)) from slice join args using (arg_set_id) "
             "where key glob 'args.*'"),
        }) ==
        "\n"
        "consume/woken;open at exit/consume;open at exit/produce;open at exit/send;open at exit/wait;produce/fill;"
        "receive/arrived\n"
        "main \"thread\";receiver\n"
        "produce>consume;send>receive\n"
        "request\n"
        "2.5\n"
        "args.huge=18446744073709551615;args.ratio=nan;args.text=a\tb \xef\xbf\xbd é;args.unfinished=true\n");
}

TEST_CASE_FIXTURE(imported, "Perfetto keeps every span, parent and arrow of the quick start") {
  record(QUICK_START);
  const trace expected = load_trace(path());
  REQUIRE(expected.arrows.size() > 1);
  std::size_t nested = 0;
  for (const span& each : expected.spans) nested += each.parent != nullptr;
  CHECK(ask({import_problems, "select count(*) from slice", "select count(parent_id) from slice",
             "select count(*) from flow"}) == "\n" + std::to_string(expected.spans.size()) + "\n" +
                                                  std::to_string(nested) + "\n" +
                                                  std::to_string(expected.arrows.size()) + "\n");
}

TEST_CASE_FIXTURE(imported, "Perfetto loads a streamed file as a kill leaves it") {
  record(QUICK_START, "TICKLINE_STREAM=on");
  const std::string whole = read_file(path());
  // Until exit the file opens with a bracket, and a kill can stop it at the end of any page.
  const std::string cut = "[" + whole.substr(whole.find('\n'), 4096 - whole.find('\n'));
  write_file(path(), cut);
  const std::size_t spans = parse_trace(cut, ending::cut_short).spans.size();
  REQUIRE(spans > 0);
  CHECK(ask({import_problems, "select count(*) from slice"}) == "\n" + std::to_string(spans) + "\n");
}

TEST_CASE_FIXTURE(imported, "the importer's complaints do reach these tests") {
  write_file(path(), R"([{"ph":"f","bp":"e","name":"a","cat":"a","id":1,"pid":1,"tid":1,"ts":1}])");
  CHECK(contains(ask({import_problems}), "flow_"));
}

TEST_CASE_FIXTURE(imported, "async spans of one id that overlap keep their own lengths") {
  record(OVERLAPPING);
  CHECK(ask({import_problems, "select name || '=' || ((dur + 500) / 1000) from slice"}) ==
        "\ndecode=140;download=60\n");
}
