// The .tickline file: what it holds, and what is read of one that is cut short or damaged.
#include <algorithm>
#include <blocks/block_file.hpp>
#include <random>

#include "workshop.hpp"

namespace {

namespace blocks = tickline::command;

std::string spelled(const json& value) {
  std::string text = value.literal;
  for (size_t index = 0; index < value.items.size(); ++index)
    text += "(" + (value.keys.empty() ? "" : value.keys[index]) + spelled(value.items[index]) + ")";
  return text;
}

// All but the times.
words outline_of(const trace& found) {
  words lines;
  for (const span& each : found.spans) lines.push_back(found.track_name(each) + each.path() + spelled(each.args));
  for (const arrow& each : found.arrows) lines.push_back(each.from->path() + " to " + each.to->path());
  for (const char* phase : {"i", "C", "b", "e"}) {
    for (const json* each : found.with_phase(phase))
      lines.push_back(phase + (*each)["name"].string() + (each->contains("args") ? spelled((*each)["args"]) : ""));
  }
  std::sort(lines.begin(), lines.end());
  return lines;
}

struct found_block {
  blocks::block_header header;
  size_t offset;
  std::string body;  // Not compressed.
};

struct block_workshop : workshop {
  run_result recorded(words arguments, words variables) const {
    arguments.insert(arguments.begin(), SCENARIOS);
    variables.emplace_back("TICKLINE_QUIET=1");
    const run_result result = run(arguments, {variables, folder.path()});
    REQUIRE_MESSAGE(result.exit_status == 0, result.err);
    return result;
  }

  std::vector<found_block> blocks_of(const std::string& file) const {
    std::vector<found_block> found;
    const blocks::block_source source(folder / file);
    source.scan([&](const blocks::block_header& header, std::uint64_t offset) {
      found.push_back({header, offset, {}});
      REQUIRE(source.load(offset, header, found.back().body));
    });
    return found;
  }

  run_result report_bytes(const std::string& bytes) const {
    write_file(folder / "bad.tickline", bytes);
    write_file(folder / "report.json", "");
    run_result result = command({"report", "bad.tickline", "-o", "report.json"});
    result.err += read_file(folder / "report.json");  // It has the faults.
    return result;
  }

  std::int64_t lost_in_report() const { return parse_json(read_file(folder / "report.json"))["lost_events"].integer(); }

  std::string csv_of(const std::string& file, words prefix = {}) const {
    prefix.insert(prefix.end(), {COMMAND, "report", file, "-o", "report.csv"});
    REQUIRE(run(prefix, {{}, folder.path()}).exit_status == 0);
    return read_file(folder / "report.csv");
  }
};

}  // namespace

TEST_CASE_FIXTURE(block_workshop, "a .tickline file holds what the JSON does, whether it is dumped or converted") {
  recorded({"varied"}, {"TICKLINE_OUTPUT="});
  const trace direct = load_trace(folder / "dump.json");
  REQUIRE(direct.arrows.size() == 20);
  const trace dumped = converted("dump.tickline");
  CHECK(outline_of(dumped) == outline_of(direct));
  REQUIRE(dumped.spans.size() == direct.spans.size());
  std::int64_t worst_ns = 0;  // Each dump ties the clock to the timeline anew.
  for (size_t index = 0; index < direct.spans.size(); ++index)
    worst_ns = std::max(worst_ns, std::abs(dumped.spans[index].begin_ns - direct.spans[index].begin_ns));
  CHECK(worst_ns < 2000);
  report_of("dump.tickline");
  CHECK(count_of("pass") == 1000);

  REQUIRE(command({"convert", "dump.json", "-o", "converted.tickline"}).exit_status == 0);
  CHECK(outline_of(converted("converted.tickline")) == outline_of(direct));
  CHECK(spelled(report_of("converted.tickline")["invocations"]) == spelled(report_of("dump.json")["invocations"]));
  CHECK(csv_of("converted.tickline") == csv_of("dump.json"));
}

TEST_CASE_FIXTURE(block_workshop, ".tickline files of version 1 still open") {
  const trace stored = converted(SUITE_FOLDER "/data/version_1_run.tickline");
  CHECK(stored.arrows.size() == 20);
  CHECK(stored.named("request").size() == 20);
  CHECK(stored.only("open").args["model"].string() == "tiny");
  CHECK(stored.named("other").at(0)->args["size"].integer() == -7);
  CHECK(outline_of(converted(SUITE_FOLDER "/data/version_1_converted.tickline")) == outline_of(stored));
}

TEST_CASE_FIXTURE(block_workshop, "threads that wait for a stream help to save it, and lose nothing") {
  recorded({"threads", "4", "150000"},
           {"TICKLINE_OUTPUT=a.tickline", "TICKLINE_STREAM=1", "TICKLINE_WHEN_FULL=wait", "TICKLINE_BUFFER_MB=2"});
  CHECK(report_of("a.tickline")["incomplete"].items.empty());
  CHECK(count_of("count") == 600'000);
  CHECK(count_of("thread") == 4);
  CHECK(csv_of("a.tickline") == csv_of("a.tickline", {"taskset", "--cpu-list", std::to_string(sched_getcpu())}));
}

TEST_CASE_FIXTURE(block_workshop, "in a stream that can't keep up, kept plus lost equals recorded") {
  recorded({"threads", "3", "300000"}, {"TICKLINE_OUTPUT=a.tickline", "TICKLINE_STREAM=1", "TICKLINE_BUFFER_MB=1"});
  const std::int64_t lost = report_of("a.tickline")["lost_events"].integer();
  CHECK(count_of("count") + count_of("thread") + lost == 900'003);
}

TEST_CASE_FIXTURE(block_workshop, "a part of a run has the spans that reach into it from other batches") {
  recorded({"bursts"}, {"TICKLINE_OUTPUT=a.tickline", "TICKLINE_STREAM=1", "TICKLINE_WHEN_FULL=wait"});
  REQUIRE(command({"convert", "a.tickline", "-o", "nested.tickline"}).exit_status == 0);
  for (const words& part : {words{"--to", "80ms"}, words{"--from", "200ms", "--to", "330ms"}}) {
    words reports;
    for (const char* const input : {"nested.tickline", "a.tickline"}) {
      words arguments{"convert", input, "-o", "part.tickline"};
      arguments.insert(arguments.end(), part.begin(), part.end());
      REQUIRE(command(arguments).exit_status == 0);
      reports.push_back(spelled(report_of("part.tickline")["spans"]));
    }
    CHECK(reports[0] == reports[1]);
    CHECK(count_of("whole") == 1);
    CHECK(count_of("burst") >= 1);
  }
}

TEST_CASE_FIXTURE(block_workshop, "damage costs one block, and a cut only what follows it") {
  recorded({"counts", "200000"}, {"TICKLINE_OUTPUT=a.tickline"});
  const std::string whole = read_file(folder / "a.tickline");
  const std::vector<found_block> all = blocks_of("a.tickline");
  REQUIRE(all.size() == 6);
  std::int64_t events_before = 0;
  for (const found_block& block : all) {
    CAPTURE(block.offset);
    const size_t inside = block.offset + sizeof block.header + block.header.stored_bytes / 2;
    for (const std::string& bytes :
         {std::string(whole).replace(block.offset + 9, 1, "\x7F"), std::string(whole).replace(inside, 4, "junk"),
          std::string(whole).erase(inside, 7)}) {
      CHECK(contains(report_bytes(bytes).err, "bad.tickline"));
      CHECK(count_of("count") == 200000 - block.header.events);
      CHECK(lost_in_report() == block.header.events);
    }
    if (&block != all.data()) {
      CHECK(contains(report_bytes(whole.substr(0, inside)).err, "cut short"));
      CHECK(count_of("count") == events_before);
      CHECK(lost_in_report() == 200000 - events_before);
    }
    events_before += block.header.events;
  }
  recorded({"counts", "7"}, {"TICKLINE_OUTPUT=b.tickline"});
  CHECK(report_bytes(whole + read_file(folder / "b.tickline")).exit_status == 0);
  CHECK(count_of("count") == 200'007);
  CHECK(contains(report_bytes(whole.substr(0, 8) + '\2' + std::string(99, 'x')).err, "needs a newer Tickline"));
}

TEST_CASE_FIXTURE(block_workshop, "no damage upsets the reader, even with checksums that match") {
  recorded({"varied"}, {"TICKLINE_OUTPUT="});
  REQUIRE(command({"convert", "dump.json", "-o", "converted.tickline"}).exit_status == 0);
  const std::vector<found_block> files[] = {blocks_of("dump.tickline"), blocks_of("converted.tickline")};
  const std::string outputs[] = {"out.json", "out.pftrace", "report.csv"};
  std::mt19937 random(28);
  for (int round = rounds_wanted("DAMAGES", 40); round > 0; --round) {
    std::vector<found_block> all = files[round % 2];
    for (auto changes = 1 + random() % 6; changes != 0; --changes) {
      std::string& body = all[random() % all.size()].body;
      body[random() % body.size()] = static_cast<char>(random());
    }
    std::string bytes(blocks::view_of(blocks::block_file_opening));
    for (const found_block& block : all) {
      std::vector<std::uint64_t> memory(block.body.size() / 8 + 8);
      auto& header = *new (memory.data()) blocks::block_header(block.header);
      header.compression = 0;
      header.stored_bytes = header.plain_bytes;
      block.body.copy(reinterpret_cast<char*>(&header + 1), block.body.size());
      if (random() % 16 != 0) bytes += blocks::view_of(blocks::seal(header));
    }
    write_file(folder / "bad.tickline", bytes);
    const run_result result =
        command({round % 3 == 2 ? "report" : "convert", "bad.tickline", "-o", outputs[round % 3]});
    REQUIRE_MESSAGE(result.exit_status >= 0, round);
  }
}
