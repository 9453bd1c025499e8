// Runs the programs of device/ as a shell or the zygote would.
#include <doctest/doctest.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <sstream>

#include <support/process.hpp>
#include <support/trace.hpp>

using namespace tickline::test;

namespace {

using words = std::vector<std::string>;

struct device {
  temporary_folder folder;
  std::string cache = folder / "com.example.chat/cache";
  std::string library = DEVICE "/libtraced.so";
  std::string process = "com.example.chat";

  device() { std::filesystem::create_directories(cache); }

  run_result start(words command, const words& steps, words settings) const {
    command.push_back(library);
    command.insert(command.end(), steps.begin(), steps.end());
    settings.insert(settings.begin(),
                    {"debug.tickline.buffer_mb=1", std::string("LD_LIBRARY_PATH=") + LIBLOG_FOLDER, "TMPDIR=" + cache});
    run_options options;
    options.environment = {settings.rbegin(), settings.rend()};
    options.folder = folder.path();
    return run(command, options);
  }

  run_result shell(const char* program, const words& steps, words settings = {}) const {
    settings.emplace_back("TICKLINE_OUTPUT=out.json");
    return start({std::string(DEVICE "/") + program}, steps, settings);
  }

  run_result app(const words& steps, const words& settings = {}) const {
    return start({"bash", "-c", R"(exec -a "$0" "$@")", process, std::string(DEVICE) + "/app_process64"}, steps,
                 settings);
  }

  words cached() const {
    words names;
    for (const auto& entry : std::filesystem::directory_iterator(cache)) names.push_back(entry.path().filename());
    std::sort(names.begin(), names.end());
    return names;
  }

  trace converted(const std::string& ring) const {
    const run_result conversion = run({COMMAND, "convert", cache + "/" + ring, "-o", folder / "ring.json"});
    REQUIRE_MESSAGE(conversion.exit_status == 0, conversion.err);
    return load_trace(folder / "ring.json");
  }

  // glibc can't map a library from a ZIP. It loads a link of the name that Bionic would use, which then goes.
  std::string pack(const char* source, const char* compression = "-0") {
    std::filesystem::create_directories(folder / "base.apk!/lib");
    library = folder / "base.apk!/lib/libchat.so";
    std::filesystem::create_symlink(source, library);
    write_file(folder / "base.apk!/AndroidManifest.xml", "<manifest/>");
    run_options options;
    options.folder = folder / "base.apk!";
    REQUIRE(run({"zip", compression, "../base.apk", "AndroidManifest.xml", "lib/libchat.so"}, options).exit_status ==
            0);
    return folder / "base.apk";
  }
};

// Away from a device, liblog prints each entry after its tag, priority, time and ids.
words logcat(const run_result& ran) {
  words entries;
  std::istringstream lines(ran.err);
  for (std::string line; std::getline(lines, line);) {
    REQUIRE_MESSAGE(line.rfind("tickline I ", 0) == 0, line);
    std::istringstream fields(line);
    for (int field = 0; field < 6; ++field) fields >> line;
    std::getline(fields.ignore(), entries.emplace_back());
  }
  return entries;
}

}  // namespace

TEST_CASE("a program and its library leave one trace at exit, with their destructors") {
  const device phone;
  const run_result ran = phone.shell("program", {"work"});
  CHECK(ran.exit_status == 0);
  CHECK(ran.err.rfind("tickline: wrote ", 0) == 0);
  const trace written = load_trace(phone.folder / "out.json");
  CHECK(written.only("work").path() == "main/work");
  CHECK(written.only("helper").tid != written.only("work").tid);
  CHECK(written.only("work").args["scale"].literal == "0.1");
  CHECK(written.only("work").args["single"].literal == "2.5e-07");
  CHECK(written.with_phase("i", "program's destructor").size() == 1);
  CHECK(written.with_phase("i", "library's destructor").size() == 1);
  CHECK(phone.cached().empty());
}

TEST_CASE("a library leaves a trace at the exit of a program without Tickline") {
  device phone;
  CHECK(phone.shell("app_process64", {"work"}).exit_status == 0);
  CHECK(load_trace(phone.folder / "out.json").with_phase("i", "library's destructor").size() == 1);

  phone.library = DEVICE "/libunloadable.so";
  CHECK(phone.shell("app_process64", {"work", "reload", "work", "reload", "work"}).exit_status == 0);
  CHECK(load_trace(phone.folder / "out.json").with_phase("i", "library's destructor").size() == 3);
}

TEST_CASE("an app that is killed leaves a ring file, and has said how to fetch it") {
  const device phone;
  const run_result ran = phone.app({"work", "be_killed"});
  CHECK(ran.signal == SIGKILL);
  const std::string ring = phone.cache + "/com.example.chat.ring";
  CHECK(logcat(ran) ==
        words{"recording into " + ring + ", which `tickline convert` makes a trace of",
              "to fetch it: adb exec-out run-as com.example.chat cat " + ring + " > com.example.chat.ring"});
  const trace kept = phone.converted("com.example.chat.ring");
  CHECK(!kept.only("work").unfinished());
  CHECK(kept.only("around").unfinished());
  CHECK(contains((*kept.with_phase("M", "process_name").at(0))["args"]["name"].string(), "com.example.chat"));
}

TEST_CASE("each of an app's processes keeps its last two ring files") {
  device phone;
  for (int start = 0; start < 3; ++start) phone.app({"be_killed"});
  phone.process += ":engine";
  phone.app({"be_killed"});
  CHECK(phone.cached() ==
        words{"com.example.chat-engine.ring", "com.example.chat.ring", "com.example.chat.ring.previous"});
}

TEST_CASE("an app's children, and a start beside a live process, take the first free names") {
  const device phone;
  for (int start = 0; start < 3; ++start) phone.app({"work", "work_in_child", "work_in_child", "be_killed"});
  CHECK(phone.converted("com.example.chat-2.ring").with_phase("i", "child").size() == 1);

  std::FILE* const in_use = std::fopen((phone.cache + "/com.example.chat.ring").c_str(), "re");
  REQUIRE(flock(fileno(in_use), LOCK_EX | LOCK_NB) == 0);
  CHECK(contains(logcat(phone.app({"be_killed"})).at(0), "recording into " + phone.cache + "/com.example.chat-2.ring"));
  std::fclose(in_use);
  CHECK(phone.cached() == words{"com.example.chat-2.ring", "com.example.chat-2.ring.previous", "com.example.chat.ring",
                                "com.example.chat.ring.previous"});
}

TEST_CASE("an app makes no ring file until recording is switched on") {
  const device phone;
  const words off{"debug.tickline.enabled=0"};
  CHECK(logcat(phone.app({"work", "calls", "work_in_child", "be_killed"}, off)).empty());
  CHECK(phone.cached().empty());

  CHECK(logcat(phone.app({"work", "switch_on", "work", "be_killed"}, off)).size() == 2);
  const trace kept = phone.converted("com.example.chat.ring");
  CHECK(kept.only("helper").tid != kept.only("work").tid);
  CHECK(kept.only("around").unfinished());
}

TEST_CASE("a ring file suits shared storage: it needs no fallocate, and adb's group can read it") {
  const device phone;
  phone.app({"work", "be_killed"}, {"CANNOT_ALLOCATE=1"});
  CHECK(!phone.converted("com.example.chat.ring").only("work").unfinished());
  struct stat file {};
  REQUIRE(stat((phone.cache + "/com.example.chat.ring").c_str(), &file) == 0);
  CHECK((file.st_mode & 0777U) == 0640);

  phone.shell("program", {"work"}, {"TICKLINE_RING_FILE=shell.ring"});
  REQUIRE(stat((phone.folder / "shell.ring").c_str(), &file) == 0);
  CHECK((file.st_mode & 0777U) == 0600);
}

TEST_CASE("properties set an app's options, and relative paths lie in its cache") {
  const device phone;
  const run_result ran =
      phone.app({"work", "dump"}, {"debug.tickline.ring_file=none", "debug.tickline.output=it's mine.json",
                                   "debug.tickline.summary=stderr", "debug.tickline.enabled="});
  CHECK(phone.cached() == words{"asked.json", "it's mine.json"});
  const words entries = logcat(ran);
  CHECK(contains(entries.at(1), "/cache/it'\\''s mine.json' > 'it'\\''s mine.json'"));
  CHECK(std::count(entries.begin(), entries.end(), "Call tree") == 1);
}

TEST_CASE("a variable comes before its property") {
  const device phone;
  phone.shell("program", {"work"}, {"debug.tickline.output=other.json"});
  CHECK(phone.folder.names() == words{"com.example.chat", "out.json"});
}

TEST_CASE("bad input gives one line in logcat, and the app runs on") {
  device phone;
  words settings{"debug.tickline.quiet=1", "debug.tickline.output=none"};
  std::string expected;
  SUBCASE("a bad value") {
    settings.emplace_back("debug.tickline.stream=maybe");
    expected = "debug.tickline.stream is \"maybe\", but accepts 1/0";
  }
  SUBCASE("a bad filter") {
    settings.emplace_back("debug.tickline.functions=depth=3");
    expected = "debug.tickline.functions is \"depth=3\", but accepts";
  }
  SUBCASE("a signal of ART's") {
    settings.emplace_back("debug.tickline.dump_signal=USR1");
    expected = "debug.tickline.dump_signal is \"USR1\", but accepts USR2, HUP";
  }
  SUBCASE("a folder that can't be written") {
    std::filesystem::remove(phone.cache);
    expected = "cannot use " + phone.cache + "/com.example.chat.ring as a ring file: No such file";
  }
  const run_result ran = phone.app({"work", "calls"}, settings);
  CHECK(ran.exit_status == 0);
  REQUIRE(logcat(ran).size() == 1);
  CHECK(logcat(ran)[0].substr(0, expected.size()) == expected);
}

TEST_CASE("only an app refuses ART's signals, and it takes others") {
  const device phone;
  CHECK(phone.app({"configure_quit"}).out == "refused\n");
  CHECK(phone.shell("program", {"configure_quit"}).out == "accepted\n");
  CHECK(phone.app({"raise_usr2", "be_killed"}, {"debug.tickline.dump_signal=USR2"}).signal == SIGKILL);
  CHECK(load_trace(phone.cache + "/com.example.chat.json").only("around").unfinished());
}

TEST_CASE("a crash finishes the stream, and then reaches debuggerd") {
  for (const std::string step : {"crash", "overflow", "crash_on_untraced_thread"}) {
    CAPTURE(step);
    const device phone;
    const run_result ran = phone.shell("app_process64", {"work", step}, {"TICKLINE_CRASH_DUMP=1", "TICKLINE_STREAM=1"});
    CHECK(ran.signal == SIGSEGV);
    CHECK(contains(ran.err, "Fatal signal"));
    const trace written = load_trace(phone.folder / "out.json");
    CHECK(written.named("work").size() == 1);
    CHECK(written.named("around").size() == (step == "crash_on_untraced_thread" ? 0 : 1));
    CHECK(!file_exists(phone.folder / "out-snapshot.json"));
  }
}

TEST_CASE("a fault that another handler repairs does not end the trace") {
  const device phone;
  const run_result ran =
      phone.shell("app_process64", {"install_repairing_handler", "crash", "work"}, {"TICKLINE_CRASH_DUMP=1"});
  CHECK(ran.exit_status == 0);
  CHECK(load_trace(phone.folder / "out.json").named("work").size() == 1);
}

TEST_CASE("functions are named from an APK, or by their offsets with a line that says why") {
  device phone;
  std::string complaint;
  SUBCASE("whole") { phone.pack(DEVICE "/libtraced.so"); }
  SUBCASE("stripped") {
    phone.pack(DEVICE "/libstripped.so");
    complaint = "has been stripped";
  }
  SUBCASE("cut short") {
    const std::string apk = phone.pack(DEVICE "/libtraced.so");
    std::filesystem::resize_file(apk, std::filesystem::file_size(apk) / 2);
    complaint = "is damaged";
  }
  SUBCASE("compressed") {
    phone.pack(DEVICE "/libtraced.so", "-1");
    complaint = "is damaged";
  }
  SUBCASE("gone") {
    std::filesystem::remove(phone.pack(DEVICE "/libtraced.so"));
    complaint = "cannot be opened";
  }
  const run_result ran = phone.app({"unlink", "calls", "calls"}, {"debug.tickline.quiet=1"});
  CHECK(ran.exit_status == 0);
  const trace written = load_trace(phone.cache + "/com.example.chat.json");
  REQUIRE(written.spans.size() == 4);
  REQUIRE(logcat(ran).size() == (complaint.empty() ? 0 : 1));
  if (complaint.empty()) {
    CHECK(written.spans[1].path() == "calls/(anonymous namespace)::hidden_kernel()");
  } else {
    CHECK(contains(logcat(ran)[0], "base.apk!/lib/libchat.so " + complaint));
    CHECK(written.spans[1].name.rfind("libchat.so+0x", 0) == 0);
  }
}

TEST_CASE("with emulated TLS a scope looks its lane up once") {
  const device phone;
  CHECK(phone.shell("app_process64", {"count_lookups"}).out == "10 10 10 10 ");
  const trace written = load_trace(phone.folder / "out.json");
  for (const char* name : {"around", "number", "text", "name"}) CHECK(written.named(name).size() == 11);
}
