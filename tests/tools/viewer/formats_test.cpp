// Loads the JSON and the protobuf of the same recording into Perfetto's importer, and compares their rows.
#include <doctest/doctest.h>

#include "imported.hpp"

namespace {

// Only the JSON moves times that tie, and only the protobuf has notes, sources and an async span's id among its rows.
// Perfetto v52 leaves the escapes in a JSON argument as they are.
const std::vector<std::string> comparable_rows{
    import_problems,
    R"(select coalesce(t.name, nullif(k.name, s.name), '') || ':' || coalesce(p.name, '') || '/' || s.name || '(' || coalesce(s.category, 'cpu') || ')'
       from slice s join track k on s.track_id = k.id left join slice p on s.parent_id = p.id
       left join thread_track h on s.track_id = h.id left join thread t using (utid) where s.name != 'tickline: notes')",
    R"(select s.name || substr(key, instr(key, '.')) || '=' || coalesce(round(real_value, 5) + 0, int_value * 1.0,
         replace(string_value, '\u0009', char(9)))
       from slice s join args using (arg_set_id)
       where (key glob 'args.*' or key glob 'debug.*') and key not glob '*.id' and s.name != 'tickline: notes')",
    "select a.name || '>' || b.name from flow join slice a on slice_out = a.id join slice b on slice_in = b.id",
    "select replace(k.name, ' value', '') || '=' || value from counter join counter_track k on track_id = k.id",
    "select count(*) from slice where dur < 0"};

struct both_formats : imported {
  // The program writes the protobuf, and as it exits a library that it has preloaded dumps the JSON.
  void compare(const std::vector<std::string>& command, const std::string& variable = "TICKLINE_STREAM=off") {
    const std::string json_path = path();
    use("trace.pftrace");
    run_options options;
    options.folder = folder();
    options.environment = {"TICKLINE_OUTPUT=" + path(), "LD_PRELOAD=" SECOND_FORMAT, "SECOND_PATH=" + json_path,
                           variable};
    const run_result ran = run(command, options);
    REQUIRE_MESSAGE(ran.exit_status == 0, ran.err);
    const std::string rows = ask(comparable_rows);
    use("trace.json");
    CHECK(rows == ask(comparable_rows));
    CHECK(rows.front() == '\n');
    CHECK(contains(rows, ">"));
  }
};

}  // namespace

TEST_CASE_FIXTURE(both_formats, "both formats of every kind of event have the same rows") {
  SUBCASE("written at exit") { compare({EVERY_EVENT}); }
  SUBCASE("streamed") { compare({EVERY_EVENT}, "TICKLINE_STREAM=on"); }
}

TEST_CASE_FIXTURE(both_formats, "both formats of the Vulkan example have the same rows") { compare({VULKAN_COMPUTE}); }

TEST_CASE_FIXTURE(both_formats, "both formats of the Hexagon example have the same rows") {
  compare({HEXAGON_OFFLOAD});
}

TEST_CASE_FIXTURE(imported, "a streamed protobuf keeps measured times, ties, values and any depth") {
  use("trace.pftrace");
  record(SCRIPTED, "TICKLINE_STREAM=on");
  const std::string of_outer = " from slice join args using (arg_set_id) where name = 'outer' and ";
  CHECK(ask({import_problems,
             "select name || '=' || dur || '@' || depth from slice where name in ('outer', 'first', 'second', 'empty')",
             "select count(*) || ' ' || min(dur) || ' ' || max(dur) from slice where name = 'level'",
             "select key || '=' || display_value" + of_outer + "key glob 'debug*'",
             "select display_value" + of_outer + "key = 'source_location.function_name'"}) ==
        "\nempty=0@1;first=10000@1;outer=630000@0;second=20000@1\n600 1000 600000\n"
        "debug.rows#3=2;debug.rows=1;debug.shape[0]=3;debug.shape[1]=-224\nmain\n");
}

TEST_CASE_FIXTURE(imported, "every span of a site keeps its own integers") {
  use("trace.pftrace");
  record(SCRIPTED);
  CHECK(ask({"select extract_arg(arg_set_id, 'debug.value') + extract_arg(arg_set_id, 'debug.other') from slice where "
             "name = 'integers'"}) == "2;8;307;1099511627783\n");
}

TEST_CASE_FIXTURE(imported, "a protobuf that is cut anywhere opens up to the cut") {
  use("trace.pftrace");
  record(SCRIPTED, "TICKLINE_STREAM=on");
  const std::string whole = read_file(path());
  int before = 0;
  for (const std::size_t size : {whole.size() / 7, whole.size() / 3 + 1}) {
    write_file(path(), whole.substr(0, size));
    const int slices = std::stoi(ask({"select count(*) from slice"}));
    CHECK(slices > before);
    before = slices;
  }
}

TEST_CASE_FIXTURE(imported, "two processes in a ZIP lie on one timeline") {
  for (const char* name : {"first.pftrace", "second.pftrace"}) {
    use(name);
    record(EVERY_EVENT);
  }
  run_options options;
  options.folder = folder();
  REQUIRE(run({"cmake", "-E", "tar", "cf", "both.zip", "--format=zip", "second.pftrace", "first.pftrace"}, options)
              .exit_status == 0);
  const std::string start = "select ts from slice where name = 'open at exit'";
  const std::string second = ask({start});
  use("first.pftrace");
  const std::string first = ask({start});
  use("both.zip");
  CHECK(ask({import_problems, start, "select count(*) from flow", "select count(*) from process where pid != 0"}) ==
        "\n" + first.substr(0, first.size() - 1) + ";" + second + "4\n2\n");
}

TEST_CASE_FIXTURE(imported, "the stored protobuf opens as it always has") {
  use("trace.pftrace");
  write_file(path(), read_file(STORED));
  CHECK(ask({import_problems, "select count(*) from slice", "select count(*) from flow"}) == "\n11\n2\n");
}
