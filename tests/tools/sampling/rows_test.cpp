// Reports of traces whose spans, states and samples are written here, so that every figure is known.
#include <sampling/activity_formats.hpp>
#include <set>

#include "scripted_activity.hpp"
#include "user_folder.hpp"

namespace {

// main: 0-100 outside, step 100-1000 with matmul 200-700 inside it, 1000-1100 outside. The pool has no spans.
void put_trace(const user_folder& user, const std::string& matmul_arguments = "", bool has_stacks = false) {
  scripted_activity script({command::activity_method::source::switches, 10'000, has_stacks});
  script.begin_thread(7, "model", 0).runs_until(100, 0, {"_start", "load"}).runs_until(200, 0, {"_start", "plan"});
  script.runs_until(400, 0, {"_start", "gemm", "dot"}).until(550, thread_state::runnable);
  script.runs_until(650, 3, {"_start", "gemm", "dot"}).runs_until(700, 3, {"_start", "gemm"});
  script.until(900, thread_state::sleeping).until(950, thread_state::unknown).runs_until(1100, 0, {"(kernel)"});
  script.begin_thread(8, "pool", 500).runs_until(520, 1, {"_start", "spin"}).until(900, thread_state::sleeping);
  std::string text = R"({"traceEvents":[
{"ph":"M","name":"process_name","tid":0,"pid":7,"args":{"name":"model","origin_ns":"5000000000"}},
{"ph":"M","name":"thread_name","pid":7,"tid":1,"args":{"name":"main","os_thread_id":7}},
{"ph":"X","name":"step","cat":"cpu","pid":7,"tid":1,"ts":100,"dur":900},
{"ph":"X","name":"matmul","cat":"cpu","pid":7,"tid":1,"ts":200,"dur":500,"args":{)" +
                     matmul_arguments + R"(}}
],"displayTimeUnit":"ns","otherData":{"origin_ns":"5000000000","lost_events":0})";
  command::write_activity_json({script.finish()}, scripted_activity::zero_ns,
                               [&](std::string_view bytes) { text += bytes; });
  write_file(user.folder / "a.json", text + "}\n");
}

// A line a row, sorted, with times in microseconds.
std::string table_of(const json& rows, const words& keys) {
  std::multiset<std::string> lines;
  for (const json& row : rows.items) {
    std::string line;
    for (const std::string& key : keys) {
      if (!row.contains(key)) continue;
      line += (contains(key, "_ns") ? std::to_string(row[key].integer() / 1000) : row[key].literal) + ' ';
    }
    lines.insert(line.substr(0, line.size() - 1) + '\n');
  }
  std::string all;
  for (const std::string& line : lines) all += line;
  return all;
}

const words state_keys{"name", "count", "self_ns", "running_ns", "runnable_ns", "sleeping_ns"};
const std::string all_states = "(no span) 0 600 220 0 380\nmatmul 1 500 350 150 0\nstep 1 400 150 0 200\n";
const words function_keys{"name", "function", "self_ns", "samples"};
const std::string all_functions =
    "(no span) (kernel) 100 10\n(no span) (not running) 380 0\n(no span) load 100 10\n(no span) spin 20 2\n"
    "matmul (not running) 150 0\nmatmul dot 300 30\nmatmul gemm 50 5\n"
    "step (kernel) 50 5\nstep (not running) 250 0\nstep plan 100 10\n";

}  // namespace

TEST_CASE_FIXTURE(user_folder, "self time splits into states, and unknown time is in none") {
  put_trace(*this);
  const json all = stored({"a.json"});
  CHECK(table_of(all["spans"], state_keys) == all_states);
  CHECK(table_of(all["call_tree"], state_keys) == all_states);
  CHECK(table_of(stored({"a.json", "--from", "300us", "--to", "800us"})["spans"], state_keys) ==
        "(no span) 0 300 20 0 280\nmatmul 1 400 250 150 0\nstep 1 100 0 0 100\n");
  CHECK(table_of(stored({"a.json", "--by", "thread"})["spans"], {"name", "thread", "running_ns"}) ==
        "(no span) main 200\n(no span) pool 20\nmatmul main 350\nstep main 150\n");
  const std::string shown = tickline({"report", "a.json"}).out;
  CHECK_HAS(shown, "waiting for a processor for 17% of the time that they could have run (150 us, the most in matmul)");
  CHECK_HAS(shown, "runnable");
}

TEST_CASE_FIXTURE(user_folder, "running time splits by function and by processor, unless a span has that argument") {
  put_trace(*this);
  CHECK(table_of(stored({"a.json", "--by", "function"})["spans"], function_keys) == all_functions);
  CHECK_HAS(tickline({"report", "a.json", "--by", "function"}).out, "estimates from 72 samples");
  CHECK(table_of(stored({"a.json", "--by", "processor,function", "--match", "matmul"})["spans"],
                 {"processor", "function", "running_ns"}) ==
        "(not running) (not running) 0\n0 dot 200\n3 dot 100\n3 gemm 50\n");
  put_trace(*this, R"("function":"relu","processor":"npu")");
  CHECK(table_of(stored({"a.json", "--by", "processor,function", "--match", "matmul"})["spans"],
                 {"processor", "function", "self_ns"}) == "npu relu 500\n");
}

TEST_CASE_FIXTURE(user_folder, "only a reader gets a long function's name without its template arguments") {
  const std::string list = "std::vector<std::pair<float, int>, std::allocator<std::pair<float, int> > >";
  for (const auto& [name, shown] : {std::pair<std::string, std::string>("sort<" + list + ">::run", "sort<...>::run "),
                                    {"sort<float>", "sort<float> "},
                                    {list + "::operator<", list + "::operator< "}}) {
    put_trace(*this, R"("function":")" + name + '"');
    CHECK_HAS(tickline({"report", "a.json", "--by", "function"}).out, shown);
    CHECK_HAS(tickline({"diff", "a.json", "a.json", "--by", "function"}).out, shown);
    CHECK_HAS(report({"a.json", "--by", "function"}, "a.csv"), name);
  }
}

TEST_CASE_FIXTURE(user_folder, "a diff has the states of both sides, from a trace or from its report") {
  put_trace(*this);
  report({"a.json"}, "a.csv");
  tickline({"diff", "a.json", "a.csv", "-o", "diff.json"});
  CHECK(table_of(parse_json(read_file(folder / "diff.json"))["spans"],
                 {"name", "old_running_ns", "new_running_ns", "new_runnable_ns", "new_sleeping_ns"}) ==
        "(no span) 220 220 0 380\nmatmul 350 350 150 0\nstep 150 150 0 200\n");
  const std::string shown = tickline({"diff", "a.json", "a.json"}).out;
  const std::string table = shown.substr(shown.find("self time without the wait for a processor"));
  CHECK(table.find("350 us") < table.find("500 us"));
}

TEST_CASE_FIXTURE(user_folder, "with stacks, the flame graph goes on from the spans into their functions") {
  put_trace(*this, "", true);
  CHECK(report({"a.json"}, "a.folded") ==
        "step 250000\nstep;(kernel) 50000\nstep;plan 100000\n"
        "step;matmul 150000\nstep;matmul;gemm 50000\nstep;matmul;gemm;dot 300000\n"
        "(no span);(kernel) 100000\n(no span);_start;load 100000\n(no span);_start;spin 20000\n");
  CHECK_HAS(report({"a.json"}, "a.html"), ">dot</div>");
}

TEST_CASE_FIXTURE(user_folder, "every format keeps states and samples, and so do the stored files") {
  put_trace(*this);
  words names{"a.json", "b.tickline", "c.pftrace.gz", "d.json"};
  for (size_t index = 1; index < names.size(); ++index) tickline({"convert", names[index - 1], "-o", names[index]});
  for (const std::string stored_name : {"activity_1.json", "activity_1.pftrace", "activity_1.tickline"}) {
    write_file(folder / stored_name, read_file(SUITE_FOLDER "/data/" + stored_name));
    names.push_back(stored_name);
  }
  for (const std::string& name : names) {
    CAPTURE(name);
    CHECK(table_of(stored({name})["spans"], state_keys) == all_states);
    CHECK(table_of(stored({name, "--by", "function"})["spans"], function_keys) == all_functions);
  }
  tickline({"convert", "b.tickline", "--from", "300us", "--to", "800us", "-o", "part.json"});
  CHECK_HAS(table_of(stored({"part.json"})["spans"], state_keys), "matmul 1 400 250 150 0\n");
}

TEST_CASE_FIXTURE(user_folder, "Perfetto's importer finds the states and the samples") {
  put_trace(*this);
  tickline({"convert", "a.json", "-o", "b.pftrace"});
  const std::string script = SUITE_FOLDER "/../viewer/perfetto_query.mjs";
  const auto ask = [&](const std::string& name, const std::string& query) {
    return succeeding(
               {"node", script, name, query, "select '' || count(*) from stats where value > 0 and severity != 'info'"})
        .out;
  };
  for (const std::string name : {"a.json", "b.pftrace"}) {
    CHECK(ask(name,
              "select group_concat(state || ' ' || us) from (select state, cast(round(sum(dur) / 1e3) as int) us from "
              "thread_state join thread using (utid) where tid = 7 and state glob 'R*' group by 1 order by 1)") ==
          "R 150,Running 700\n0\n");
  }
  CHECK(ask("a.json", "select '' || count(*) from slice where name = 'dot'") == "2\n0\n");
  CHECK(ask("b.pftrace",
            "select '' || count(*) from perf_sample s join stack_profile_callsite c on s.callsite_id = c.id join "
            "stack_profile_frame f on c.frame_id = f.id where f.name = 'dot'") == "30\n0\n");
}

TEST_CASE_FIXTURE(user_folder, "in a file of several runs, each sample weighs as much as its own run's period") {
  command::activity_list runs;
  for (const auto& [name, period_us] : {std::pair<std::string, uint32_t>("often", 10), {"seldom", 100}}) {
    scripted_activity script({command::activity_method::source::switches, uint64_t{1000} * period_us});
    script.begin_thread(period_us, name, 0).until(1000, thread_state::running, 0);
    const uint32_t frame =
        script.stacks.add_frame(command::stack_table::root, script.stacks.add_function(name, "a.so"));
    for (uint64_t at = period_us / 2; at < 1000; at += period_us)
      script.writer.add(script.thread, command::sample{scripted_activity::ns_at(at), frame, 0});
    runs.push_back(script.finish());
  }
  const auto split_of = [&](const command::activity_list& all) {
    std::string text = R"({"traceEvents":[],"otherData":{"origin_ns":"5000000000"})";
    command::write_activity_json(all, scripted_activity::zero_ns, [&](std::string_view bytes) { text += bytes; });
    write_file(folder / "a.json", text + "}\n");
    return table_of(stored({"a.json", "--by", "function"})["spans"], {"function", "self_ns", "samples"});
  };
  CHECK(split_of(runs) == "often 1000 100\nseldom 1000 10\n");

  const auto merged = std::make_shared<command::activity>();
  for (const auto& each : runs) each->each_block([&](std::string_view block) { merged->add_block(block); });
  CHECK(split_of({merged}) == "often 1000 100\nseldom 1000 10\n");
}
