#include <algorithm>
#include <filesystem>

#include "workbench.hpp"

namespace {

// Two layers on one thread, and a second thread that straggles.
written_trace two_layers(int pid = 7) {
  written_trace made(pid);
  made.thread("main").span("step", 0, 1000);
  made.span("layer", 10, 400, R"("layer":0)").span("matmul", 20, 100, R"("shape":[4,8])").span("norm", 200, 50);
  made.span("layer", 500, 450, R"("layer":1,"count":"x")").span("matmul", 510, 110, R"("shape":[4,8])");
  made.span("matmul", 630, 300, R"("shape":[64,8],"type":"q4_0")");
  return made.thread("main").span("matmul", 100, 700, R"("shape":[64,8])");
}

written_trace with_a_queue() {
  written_trace made;
  made.thread("main").span("frame", 0, 9000).span("submit", 10, 10).arrow_out(15, 1);
  made.span("wait", 30, 1070, "", "wait").span("prepare", 1110, 2800).span("tokenize", 1200, 2400);
  made.span("submit", 4000, 10).arrow_out(4005, 2).span("submit", 4020, 10).arrow_out(4025, 3);
  made.span("submit", 4040, 10).arrow_out(4045, 4);
  made.device("GPU").span("batch", 100, 1000, "", "gpu").arrow_in(100, 1);
  made.span("matmul", 110, 800, R"("flops":1600000000,"gb_per_second":10)", "gpu");
  made.span("batch", 4100, 400, "", "gpu").arrow_in(4100, 2);
  made.span("matmul", 4110, 200, R"("flops":1400000000,"bytes":12000000,"dispatches":3)", "gpu");
  made.span("batch", 7000, 500, R"("waited_for":"upload done")", "gpu").arrow_in(7000, 3);
  made.span("batch", 8000, 100, "", "gpu").arrow_in(8000, 4);
  return made.device("GPU (overlap 1)").span("copy", 4400, 600, "", "gpu");
}

constexpr const char* hostile_name = R"(=1+1,\"<img src=x onerror=alert(1)></script>|`a;b\u001b[2J\n 7)";

written_trace with_hostile_names() {
  written_trace made = two_layers();
  made.thread(hostile_name).span(hostile_name, 0, 500, std::string(R"("type":")") + hostile_name + '"', hostile_name);
  return made.span(hostile_name, 600, 200, std::string(R"("type":")") + hostile_name + '"', hostile_name);
}

}  // namespace

TEST_CASE_FIXTURE(workbench, "rows are split by arguments that spans have or inherit") {
  put("t.json", two_layers().text());
  CHECK(listed(stored({"report", "t.json", "--by", "layer", "--by", "shape", "--match", "matmul|norm"})["spans"],
               {"name", "layer", "shape", "count", "total_ns"}) ==
        "matmul - [64,8] 1 700000\nmatmul 1 [64,8] 1 300000\nmatmul 1 [4,8] 1 110000\nmatmul 0 [4,8] 1 100000\n"
        "norm 0 - 1 50000\n");
  CHECK(listed(stored({"report", "t.json", "--by", "layer", "--match", "layer"})["spans"], {"layer", "self_ns"}) ==
        "0 250000\n1 40000\n");
  CHECK(listed(stored({"report", "t.json", "--by", "thread", "--match", "matmul"})["spans"], {"thread", "total_ns"}) ==
        "main #2 700000\nmain 510000\n");
  std::string late_main = two_layers().text();
  put("late.json", late_main.replace(late_main.find(":100}"), 4, ":109"));
  CHECK(listed(stored({"report", "late.json", "--by", "thread", "--match", "step"})["spans"], {"thread"}) ==
        "main #2\n");
  CHECK_HAS(written({"report", "t.json", "--by", "shape,count"}, "t.csv"),
            "name,category,shape,by_count,count,total_ns,");
  CHECK_HAS(read_file(folder / "t.csv"), "\nmatmul,cpu,\"[64,8]\",x,1,300000,");
  CHECK(refusal({"report", "t.json", "--by", "shap"}) ==
        "tickline: no span has the key shap; the keys are thread, process, source, count, layer, shape, type\n");
}

TEST_CASE_FIXTURE(workbench, "a GPU scope that carries on across command buffers is one call") {
  written_trace made;
  made.thread("main").span("run", 0, 9000, R"("instance":1)", "invocation").device("GPU");
  int at = 0;
  const auto add = [&](const char* name, int duration, const std::string& part) {
    made.span("batch", at += 1000, 900, R"("instance":1)", "gpu");
    made.span(name, at + 10, duration, R"("instance":1)" + (part.empty() ? "" : ",\"part\":" + part), "gpu");
  };
  add("layer", 10, "");
  add("layer", 500, "2");
  add("layer", 90, "3");
  add("layer", 200, "");
  add("layer", 20, "");
  add("layer", 280, "2");
  add("first part lost", 30, "2");
  for (const char* part : {"1", "2", "3"}) add("own argument", 5, part);
  put("t.json", made.text());
  const words columns = {"name", "count", "total_ns", "min_ns", "p50_ns", "max_ns"};
  const json all = stored({"report", "t.json", "--match", "layer|part|own"});
  CHECK(listed(all["spans"], columns) ==
        "layer 3 1100000 200000 300000 600000\nfirst part lost 1 30000 30000 30000 30000\n"
        "own argument 3 15000 5000 5000 5000\n");
  CHECK_HAS(listed(all["call_tree"], {"name", "count"}), "batch 10\nlayer 3\n");
  CHECK_HAS(listed(stored({"report", "t.json"})["invocations"].items.at(0)["stages"], {"name", "count"}), "layer 3\n");
  CHECK(listed(stored({"report", "t.json", "--match", "layer", "--warmup", "layer:1"})["spans"], columns) ==
        "layer 2 500000 200000 200000 300000\n");
  CHECK(listed(stored({"report", "t.json", "--match", "layer", "--by", "part"})["spans"], {"part", "count"}) ==
        "2 2\n- 3\n3 1\n");
}

TEST_CASE_FIXTURE(workbench, "processes are added up, or kept apart, and so are their invocations") {
  for (const int pid : {7, 8}) {
    written_trace made(pid);
    made.thread("worker").span("tile", 20, 10 * pid, R"("instance":1)");
    made.thread("main").span(pid == 7 ? "blur" : "sharpen", 10, 100, R"("instance":1,"frame":)" + std::to_string(pid),
                             "invocation");
    put(std::to_string(pid) + ".json", made.text());
  }
  const json both = stored({"report", "."});
  CHECK(listed(both["spans"], {"name", "count", "total_ns"}) == "tile 2 150000\nblur 1 100000\nsharpen 1 100000\n");
  CHECK(listed(both["call_tree"], {"depth", "name", "total_ns"}) ==
        "0 sharpen 100000\n1 tile 80000\n0 blur 100000\n1 tile 70000\n");
  CHECK(listed(both["pipelines"], {"name", "work_ns"}) == "blur 170000\nsharpen 180000\n");
  CHECK(listed(stored({"report", "7.json", "8.json", "--by", "process", "--by", "frame", "--match", "tile"})["spans"],
               {"process", "frame", "total_ns"}) == "model #2 8 80000\nmodel 7 70000\n");
  CHECK_HAS(tickline({"report", "7.json", "8.json", "--top", "1"}).out, " invocation\n  and 1 more row\n\n");
  CHECK(listed(stored({"report", "7.json", "8.json", "--match", "sharpen", "--top", "1"})["invocations"], {"name"}) ==
        "sharpen\n");
  CHECK(listed(both["invocations"], {"token"}) == "1\n1\n");
  CHECK(listed(stored({"report", "7.json", "8.json", "--by", "instance", "--match", "sharpen"})["spans"],
               {"instance"}) == "1\n");
}

TEST_CASE_FIXTURE(workbench, "rows are narrowed and ordered") {
  put("t.json", two_layers().text());
  CHECK(listed(stored({"report", "t.json", "--from", "0.5ms", "--to", "700us"})["spans"],
               {"name", "count", "total_ns", "self_ns"}) ==
        "matmul 3 380000 380000\nlayer 1 200000 20000\nstep 1 200000 0\n");
  CHECK(listed(stored({"report", "t.json", "--sort", "max", "--top", "2"})["spans"], {"name"}) == "step\nmatmul\n");
  CHECK(listed(stored({"report", "t.json", "--match", "norm"})["call_tree"], {"name"}) == "step\nlayer\nnorm\n");
  CHECK(listed(stored({"report", "t.json", "--slowest", "2", "--match", "matmul"})["slowest"],
               {"duration_ns", "begin_ns", "track", "arguments"}) ==
        "700000 100000 main #2 shape=[64,8]\n300000 630000 main shape=[64,8], type=q4_0\n");
  CHECK_HAS(refusal({"report", "t.json", "--match", "conv("}), "no row matches conv(");
  CHECK_HAS(tickline({"report", "t.json", "--from", "9s", "-o", "t.csv"}).err, "There are no spans");
  CHECK_HAS(refusal({"report", "out.json"}), "out.json is a summary");
  for (const char* pattern : {"MatMul", "^MAT.*L$"})
    CHECK(listed(stored({"report", "t.json", "--match", pattern})["spans"], {"name"}) == "matmul\n");
  CHECK(stored({"report", "t.json", "--match", "CPU", "--top", "0"})["spans"].items.size() == 4);
  CHECK_HAS(tickline({"report", "t.json"}).out, "Call tree");
  put("flat.json", written_trace().thread("main").span("Add[", 0, 5).span("Mul", 10, 5).text());
  CHECK(!contains(tickline({"report", "flat.json"}).out, "Call tree"));
  CHECK(listed(stored({"report", "flat.json", "--match", "add["})["spans"], {"name"}) == "Add[\n");
  CHECK_HAS(refusal({"report", "t.json", "--from", "5"}), "--from takes a time in s, ms, us or ns");
  CHECK_HAS(refusal({"report", "t.json", "--from", "2s", "--to", "1s"}), "--to must be after --from");
  CHECK_HAS(refusal({"report", "t.json", "--sort", "speed"}), "--sort takes self, total,");
  CHECK_HAS(refusal({"report", "t.json", "-o", "t.pdf"}), ".folded");
  CHECK_HAS(refusal({"report", "t.json", "-o", "./t.json"}), "it is the input");
  CHECK_HAS(refusal({"report", "t.json", "-o", "missing/t.csv"}), "No such file");
  CHECK_HAS(refusal({"report", "absent.json"}), "cannot read absent.json");
}

TEST_CASE_FIXTURE(workbench, "a warm-up that distorts a row is pointed out, and can be left out") {
  written_trace made;
  made.thread("main").span("main", 0, 9000).span("conv", 10, 2000).span("pool", 2100, 100);
  for (int run = 0; run < 4; ++run) made.span("conv", 3000 + 300 * run, 100).span("pool", 3150 + 300 * run, 100);
  put("t.json", made.text());
  const std::string advice =
      "Warning: a warm-up may distort 1 row: conv took 2.00 ms at first and 100 us on average after that. "
      "--from 2.010ms leaves it out, and --warmup N the first N steps.\n\n";
  CHECK_HAS(tickline({"report", "t.json"}).out, advice);
  const auto warns = [&](const words& asked) { return contains(written(asked, "out.json"), "may distort"); };
  CHECK(!warns({"report", "t.json", "--warmup", "1"}));
  CHECK(!warns({"report", "t.json", "--from", "2.010ms"}));

  // One shader serves three layers, each with a pipeline of its own to compile. A slow span later on is no warm-up.
  written_trace shared;
  shared.thread("main");
  for (int run = 0; run < 30; ++run) shared.span("conv", 2000 * run, run < 3 ? 900 + run : 100);
  put("t.json", shared.text());
  CHECK_HAS(stored({"report", "t.json"})["notes"].items.at(0).string(), "--from 4.902ms");
  put("t.json", written_trace(shared).thread("owner").span("conv", 0, 60000).text());
  CHECK(!warns({"report", "t.json"}));
  put("t.json", shared.span("conv", 70000, 800).text());
  CHECK(!warns({"report", "t.json"}));
}

TEST_CASE_FIXTURE(workbench, "--warmup leaves out whole steps, on every track and in each process") {
  // Loading takes longest. Each run has three operators, and starts a thread.
  const auto process = [](int pid, int start) {
    written_trace made(pid);
    made.thread("main").span("main", start, 20000).span("read", start + 1, 4000).span("read", start + 4010, 4000);
    for (int run = 0; run < 3; ++run) {
      const int at = start + 10000 + 1000 * run;
      made.span("net::run", at, 900);
      for (int layer = 0; layer < 3; ++layer) made.span("conv", at + 1 + 250 * layer, run == 0 ? 200 : 10);
    }
    made.span("save", start + 15000, 70);
    for (int run = 0; run < 3; ++run)
      made.thread("worker").span("tile", start + 10001 + 1000 * run, run == 0 ? 800 : 20);
    return made.text();
  };
  put("t.json", process(7, 0));
  put("later.json", process(8, 50000));
  put("helper.json", written_trace(9).thread("main").span("serve", 10500, 1000).text());
  const auto rows = [&](words asked) {
    asked.insert(asked.begin(), {"report", "--sort", "name", "t.json"});
    return listed(stored(asked)["spans"], {"name", "count", "total_ns"});
  };
  CHECK(rows({"--warmup", "1"}) == "conv 6 60000\nmain 1 9000000\nnet::run 2 1800000\nsave 1 70000\ntile 2 40000\n");
  CHECK(rows({"--warmup", "net::run:1"}) == rows({"--from", "11ms"}));
  CHECK(rows({"--warmup", "conv:4"}) == rows({"--from", "11.251ms"}));
  CHECK(rows({"--warmup", "1", "--to", "10.5ms"}).empty());
  CHECK(rows({"later.json", "helper.json", "--warmup", "1", "--match", "conv|serve"}) ==
        "conv 12 120000\nserve 1 500000\n");
  CHECK_HAS(tickline({"report", "t.json", "--warmup", "1"}).out, "before net::run number 2 of 3");
  written_trace flat;
  flat.thread("main");
  for (int at = 0; at < 6; ++at) flat.span(at % 3 == 0 ? "embed" : "matmul", 100 * at, 50);
  put("flat.json", flat.text());
  CHECK_HAS(refusal({"report", "flat.json", "--warmup", "1"}), "the rarest are embed (2 times), matmul (4 times)");
  CHECK_HAS(refusal({"report", "t.json", "--warmup", "9"}), "no span ran more than 9 times");
  CHECK_HAS(refusal({"report", "t.json", "--warmup", "net::run:3"}), "net::run ran only 3 times");
  CHECK_HAS(refusal({"report", "t.json", "--warmup", "run:1"}), "no whole span is named run");
  CHECK_HAS(refusal({"report", "t.json", "--warmup", "net::run"}), "such as step:2");
}

TEST_CASE_FIXTURE(workbench, "a device has its own shares, its throughput, and its idle gaps with their causes") {
  put("t.json", with_a_queue().text());
  const json made = stored({"report", "t.json"});
  CHECK(listed(made["device_tracks"], {"track", "busy_ns", "elapsed_ns", "busy_percent"}) ==
        "GPU 2500000 8000000 31.250\n");
  CHECK(listed(made["idle_gaps"], {"begin_ns", "duration_ns", "cause"}) ==
        "1100000 3000000 thread main was in tokenize for 80% of it\n5000000 2000000 the work waited for upload done\n"
        "7500000 500000 the driver or the device: the work was submitted 3.96 ms before\n");
  CHECK(listed(stored({"report", "t.json", "--match", "matmul"})["spans"],
               {"count", "dispatches", "gb_per_second", "gflop_per_second"}) == "2 4 20.000 3000.000\n");
  CHECK(listed(stored({"report", "t.json", "--match", "matmul", "--to", "310us"})["spans"],
               {"total_ns", "gb_per_second", "gflop_per_second"}) == "200000 10.000 2000.000\n");
  CHECK(stored({"report", "t.json", "--top", "2"})["idle_gaps"].items.size() == 2);
  written_trace helped;
  helped.thread("main").span("submit", 900, 10).arrow_out(905, 1).thread("main").span("compile", 200, 600);
  helped.device("GPU")
      .span("batch", 0, 100, R"("dispatches":1)", "gpu")
      .span("batch", 1100, 100, "", "gpu")
      .arrow_in(1100, 1);
  put("helped.json", helped.text());
  const json waited = stored({"report", "helped.json", "--match", "batch"});
  CHECK(listed(waited["idle_gaps"], {"cause"}) ==
        "other threads were in compile, and thread main was outside every span for 99% of it\n");
  CHECK(listed(waited["spans"], {"dispatches"}) == "2\n");
  put("pending.json", written_trace().device("GPU pending").span("untimed", 0, 5, "", "gpu").text());
  CHECK(listed(stored({"report", "pending.json"})["spans"], {"on_device"}) == "1\n");
  const std::string text = tickline({"report", "t.json"}).out;
  CHECK_HAS(text.substr(0, text.find("Device spans")), "\n  frame     56.6%      1  9.00 ms  5.09 ms");
  CHECK_HAS(text.substr(text.find("Device spans")), "\n  copy    23.1%      1   600 us");
  CHECK_HAS(written({"report", "t.json"}, "t.folded"), "\n(devices);batch;matmul 1000000\n");
}

TEST_CASE_FIXTURE(workbench, "what is missing from a trace is said above its figures, and its notes below") {
  put("t.json", written_trace()
                    .thread("main")
                    .span("load", 0, 5, R"("unfinished":true)")
                    .text(R"("lost_events":12,"signal":"9")"));
  const words lines = lines_of(tickline({"report", "t.json"}).out);
  CHECK(lines.at(0) == "Warning: the trace lost 12 events, so the figures cover only the rest.");
  CHECK(lines.at(1) == "Warning: the trace has 1 unfinished span, counted up to its end.");
  CHECK(lines.at(2) == "Warning: a process did not reach its normal end (signal: 9).");
  CHECK(lines.back() == "Note: signal: 9.");
  CHECK_HAS(tickline({"report", "t.json", "-o", "t.folded"}).err, "lost 12 events");

  const std::string whole = two_layers().text();
  put("cut.json", whole.substr(0, whole.rfind("matmul")));
  CHECK_HAS(lines_of(tickline({"report", "cut.json"}).out).at(0), "cut short");
  CHECK(listed(stored({"report", "cut.json", "--match", "matmul"})["spans"], {"count"}) == "3\n");
}

TEST_CASE_FIXTURE(workbench, "a trace that lacks its loops' totals counts the passes that it has") {
  put("t.json",
      written_trace().thread("main").span("blur", 0, 100).span("row", 10, 30, "", "loop").span("load", 15, 10).text());
  const json made = stored({"report", "t.json"});
  CHECK(listed(made["spans"], {"name", "count", "self_ns"}) == "blur 1 70000\nrow 1 20000\nload 1 10000\n");
  CHECK_HAS(made["notes"].items.at(0).string(), "passes");
}

TEST_CASE_FIXTURE(workbench, "a trace reads the same however it was saved, and so does another tool's") {
  put("t.json", two_layers().text());
  const std::string clean = written({"report", "t.json"}, "t.csv");
  std::string saved = "\xEF\xBB\xBF";
  for (const char letter : two_layers().text()) saved += letter == ',' ? ",\r\n    " : std::string(1, letter);
  put("saved.json", saved);
  CHECK(written({"report", "saved.json"}, "t.csv") == clean);

  put("other.json", R"([{"ph":"E","pid":"p","tid":"a","ts":1700000000000090},
      {"ph":"X","name":"Conv","cat":"Node","pid":"p","tid":"a","ts":1700000000000020,"dur":30.5,"args":{"op":"conv"}},
      {"ph":"B","name":"run","cat":"Session","pid":"p","tid":"a","ts":1700000000000010}])");
  CHECK(listed(stored({"report", "other.json", "--by", "op"})["spans"], {"name", "op", "self_ns"}) ==
        "run - 49500\nConv conv 30500\n");
  CHECK(listed(stored({"report", "other.json", "--from", "60us"})["spans"], {"name", "total_ns"}) == "run 20000\n");
}

TEST_CASE_FIXTURE(workbench, "memory follows the rows, not the threads times the rows") {
  written_trace made;
  for (int job = 0; job < 20000; ++job) made.thread("worker").span("job " + std::to_string(job), job, 1);
  put("t.json", made.text());
  const run_result result = tickline({"report", "t.json"});
  CHECK_HAS(result.out, "and 19960 more rows");
  CHECK(result.peak_memory_kib < 250 * 1024);
}

TEST_CASE_FIXTURE(workbench, "the text fits the terminal") {
  written_trace made = with_a_queue();
  put("t.json", made.thread("long").span("begin" + std::string(300, 'x') + "end", 0, 7000).text());
  for (const int columns : {60, 80, 132}) {
    const std::string text = tickline({"report", "t.json", "--slowest", "3"}, columns).out;
    for (const std::string& line : lines_of(text))
      CHECK_MESSAGE(std::count_if(line.begin(), line.end(), [](char byte) { return (byte & 0xC0) != 0x80; }) <= columns,
                    line);
    CHECK_HAS(text, " beginxx");
    CHECK_HAS(text, "xxend ");
    CHECK(contains(text, "  p99") == (columns > 80));
  }
}

TEST_CASE_FIXTURE(workbench, "names stay text") {
  put("t.json", with_hostile_names().text());
  const words asked = {"report", "t.json", "--by", "type", "--by", "thread", "--slowest", "9"};
  const std::string shown = R"(=1+1,"<img src=x onerror=alert(1)></script>|`a;b\x1b[2J\x0a 7)";
  const std::string text = tickline(asked).out;
  CHECK_HAS(text, shown);
  CHECK(!contains(text, "\x1b"));
  CHECK_HAS(written(asked, "t.csv"), "\n\"'=1+1,\"\"<img");
  const std::string markdown = written(asked, "t.md");
  CHECK(!contains(markdown, "<img"));
  CHECK(!contains(markdown, "|`a"));
  put("@main #1 www.a.org", two_layers().text());
  CHECK_HAS(written({"report", "@main #1 www.a.org"}, "t.md"), "&#64;&#8203;main &#35;&#8203;1 www.&#8203;a.org");
  CHECK(stored(asked)["spans"].items.at(1)["name"].string() ==
        parse_json(std::string("\"") + hostile_name + '"').string());
  CHECK(written({"report", "t.json"}, "t.folded") ==
        "step 150000\nstep;layer 290000\nstep;layer;matmul 510000\nstep;layer;norm 50000\n"
        R"(=1+1,"<img src=x onerror=alert(1)></script>|`a\x3bb\x1b[2J\x0a_7 700000)"
        "\nmatmul 700000\n");
}

TEST_CASE_FIXTURE(workbench, "the page sorts, zooms and fetches nothing in a browser") {
  put("t.json", with_hostile_names().text());
  const std::string page = written({"report", "t.json", "--by", "type"}, "t.html");
  put("driven.html", page + "<script>" + read_file(ANSWERS_FOLDER "/drive_page.js") + "</script>");
  const run_result browser = in_folder(
      {"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--no-proxy-server",
       "--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND",
       "--user-data-dir=" + folder / "profile", "--dump-dom", "file://" + folder / "driven.html"},
      {"XDG_CONFIG_HOME=" + folder.path()});
  INFO(browser.err);
  const std::size_t begin = browser.out.find("<pre>");
  REQUIRE(begin != std::string::npos);
  CHECK(browser.out.substr(begin + 5, browser.out.find("</pre>") - begin - 5) ==
        "scripts 2, images and frames 0, fetched 0, refused 0\n"
        "hostile name is text: true true true\n"
        "by total: 1000000 910000 850000 700000 300000 50000\n"
        "again: 50000 300000 700000 850000 910000 1000000\n"
        "by name: =1+1, layer matmu matmu norm step\n"
        "layer takes 35%, then 100% with norm at 6% and matmul in 1 place, then 35%\n"
        "3 histograms, the first of 1 span + 1 span + 1 span\n"
        "its median is labelled at 5% and drawn at 5%\n"
        "a search for NORM leaves norm, and 1 frame");
}

TEST_CASE_FIXTURE(workbench, "a table for people starts with the name, and has no column that says nothing") {
  written_trace made;
  made.thread("main").span("add", 0, 10, R"("type":"f32")").span("mul", 20, 30, R"("type":"f32")");
  put("t.json", made.text());
  CHECK_HAS(tickline({"report", "t.json", "--by", "type", "-o", "-"}).out,
            "Spans, by self time (in every row: type f32, count 1)\n  name  share    total     self     mean");
  CHECK_HAS(written({"report", "t.json", "--by", "type"}, "t.csv"), "\nmul,cpu,f32,1,30000,");
}

TEST_CASE_FIXTURE(workbench, "a pattern that could take minutes is refused, and others take linear time") {
  put("t.json", written_trace().thread("main").span(std::string(900, 'a'), 0, 5).span("to f32", 10, 5).text());
  CHECK_HAS(refusal({"report", "t.json", "--match", "(a{1,1000}){1,1000}x"}), "it is too large");
  CHECK_HAS(refusal({"report", "t.json", "--match", "(a*)*\\1b"}), "back-reference");
  CHECK_HAS(refusal({"report", "t.json", "--match", "a(?!b)"}), "look ahead");
  CHECK_HAS(refusal({"report", "t.json", "--match", "(a|aa)+(a*)*b"}), "no row matches");
  CHECK(listed(stored({"report", "t.json", "--match", "\\<F[[:digit:]]+\\>"})["spans"], {"name"}) == "to f32\n");
}

TEST_CASE_FIXTURE(workbench, "a process counts once, however many of its files are given") {
  std::filesystem::create_directory(folder / "out");
  REQUIRE(in_folder({PACED_STEPS, "10"}, {"TICKLINE_RING_FILE=out/a.ring", "TICKLINE_OUTPUT=out/a.json"}).exit_status ==
          0);
  const auto steps_in = [&](const words& asked) { return stored(asked)["step"]["count"].integer(); };
  CHECK(steps_in({"report", "out"}) == 15);
  CHECK_HAS(read_file(folder / "out.json"), "so only the first counts");
  REQUIRE(in_folder({PACED_STEPS, "10"}, {"TICKLINE_OUTPUT=out/b.tickline"}).exit_status == 0);
  written({"convert", "out/a.json", "out/b.tickline"}, "out/merged.pftrace");
  CHECK(steps_in({"report", "out"}) == 30);
  CHECK(steps_in({"report", "out", "--warmup", "5"}) == 20);
}

TEST_CASE_FIXTURE(workbench, "a span that is cut keeps its share of a metric, which has its unit") {
  REQUIRE(in_folder({PACED_STEPS, "1000"}, {"TICKLINE_OUTPUT=t.json"}).exit_status == 0);
  const auto row_of = [&](const words& window) {
    words asked = {"report", "t.json", "--match", "^all$"};
    asked.insert(asked.end(), window.begin(), window.end());
    return stored(asked)["spans"].items.at(0);
  };
  const json whole = row_of({});
  CHECK(row_of({"--to", "1ms"})["cpu_time_ns"].integer() ==
        whole["cpu_time_ns"].integer() * 1'000'000 / whole["total_ns"].integer());
  CHECK_HAS(read_file(folder / "out.json"), "are estimates");
  CHECK_HAS(tickline({"report", "t.json", "--match", "^all$"}).out, " cpu_time\n");
}

TEST_CASE_FIXTURE(workbench, "a loop's passes all count where its totals fall into one row") {
  const std::string path = ANSWERS_FOLDER "/data/loops.json";
  const words columns = {"name", "count", "total_ns", "self_ns"};
  const std::string plain = listed(stored({"report", path})["spans"], columns);
  for (const char* key : {"thread", "process"})
    CHECK(listed(stored({"report", path, "--by", key})["spans"], columns) == plain);
}

TEST_CASE_FIXTURE(workbench, "lanes that are added up on several threads give what one thread does") {
  REQUIRE(in_folder({PACED_STEPS, "0", "25000", "3"}, {"TICKLINE_OUTPUT=t.tickline"}).exit_status == 0);
  written({"convert", "t.tickline"}, "t.pftrace");
  // With a value for each step, the rows are more than a part can keep.
  for (const words& options :
       std::vector<words>{{"--slowest", "1"}, {"--by", "thread", "--warmup", "3"}, {"--by", "number", "--top", "9"}}) {
    const auto report_of = [&](const std::string& path) {
      words asked = {"report", path};
      asked.insert(asked.end(), options.begin(), options.end());
      return stored(asked);
    };
    const json serial = report_of("t.pftrace");
    const json parallel = report_of("t.tickline");
    for (const char* table : {"spans", "critical_path", "call_tree"}) {
      const words columns = {"name", "thread", "count", "total_ns", "self_ns", "p50_ns", "max_ns", "time_ns", "source"};
      CHECK(listed(parallel[table], columns) == listed(serial[table], columns));
    }
    CHECK(parallel["step"]["count"].integer() == serial["step"]["count"].integer());
    CHECK(parallel["outside_spans_ns"].integer() == serial["outside_spans_ns"].integer());
  }
}
