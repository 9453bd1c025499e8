// What the DSP's code consists of and costs. QEMU's packet count is the same on every run.
#include <filesystem>
#include <regex>
#include <set>

#include "scenarios.hpp"

using namespace tickline::test;

namespace {

const std::vector<std::string> all_features{"-DWITH_START", "-DWITH_LOOPS", "-DWITH_THE_REST", "-DWITH_LWP",
                                            "-DWITH_FUNCTIONS"};

std::string output_of(const std::vector<std::string>& command) {
  const run_result ran = run(command);
  REQUIRE_MESSAGE(ran.exit_status == 0, ran.err);
  return ran.out;
}

// With no headers but the compiler's own.
void compile(const std::vector<std::string>& arguments) {
  std::vector<std::string> command = split_text(
      "clang++-19 --target=hexagon-unknown-linux-musl -mv67 -std=c++17 -O2 -fPIC -ffreestanding -nostdlibinc "
      "-fno-exceptions -fno-rtti -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror",
      ' ');
  command.emplace_back("-I" ROOT "/include");
  command.insert(command.end(), arguments.begin(), arguments.end());
  output_of(command);
}

class object_file {
 public:
  explicit object_file(std::vector<std::string> flags, const std::vector<std::string>& more = {}) {
    flags.insert(flags.end(), more.begin(), more.end());
    flags.insert(flags.end(), {"-c", ROOT "/tests/devices/hexagon/dsp/every_macro.cpp", "-o", path()});
    compile(flags);
  }
  [[nodiscard]] std::string path() const { return folder_ / "every_macro.o"; }

  // The library's functions: all but the call sites in every_macro.cpp.
  [[nodiscard]] int code_bytes() const {
    int bytes = 0;
    for (const std::string& line : split_text(output_of({"llvm-nm-19", "--portability", "--radix=d", path()}), '\n')) {
      const std::vector<std::string> fields = split_text(line, ' ');
      if (fields.at(1) == "W") bytes += std::stoi(fields.at(3));
    }
    return bytes;
  }

 private:
  temporary_folder folder_;
};

// Every register that is read and is neither a general one nor a predicate, in the disassembler's spelling.
std::set<std::string> special_registers_read(const std::string& path, const std::string& function = {}) {
  const std::string code = output_of({"llvm-objdump-19", "--no-show-raw-insn", "--mcpu=hexagonv67",
                                      function.empty() ? "--disassemble" : "--disassemble-symbols=" + function, path});
  REQUIRE(!contains(code, "<unknown>"));
  std::set<std::string> found;
  const std::regex transfer(R"(= ([a-oqs-z][a-z0-9:]*)(?=[ ;}]|$))");
  for (const std::string& line : split_text(code, '\n')) {
    std::smatch match;
    if (std::regex_search(line, match, transfer)) found.insert(match[1]);
    if (contains(line, "= p3:0") || contains(line, "= pktcount"))
      found.insert(split_text(line.substr(line.find("= ")), ' ')[1]);
  }
  return found;
}

}  // namespace

TEST_CASE("each header of core/ and of the DSP's side compiles alone and freestanding") {
  std::vector<std::string> arguments = split_text(
      "-fsyntax-only -Wno-pragma-once-outside-header -Wno-undefined-inline -Wno-unused-const-variable -xc++", ' ');
  const std::set<std::string> other_platforms{"msvc", "windows_import"};
  for (const char* folder : {ROOT "/include/tickline/core", ROOT "/include/tickline/hexagon/dsp"}) {
    for (const auto& header : std::filesystem::directory_iterator(folder)) {
      if (other_platforms.count(header.path().stem()) == 0) arguments.push_back(header.path());
    }
  }
  CHECK(arguments.size() > 25);
  compile(arguments);
}

TEST_CASE("a module needs no symbol from outside: no heap, division, TLS, guard, atexit or memcpy") {
  const std::vector<std::string> builds[] = {
      {"-O2"},
      {"-O0", "-std=c++20"},
      {"-O3", "-fno-PIC", "-mv73", "-mhvx"},
      {"--target=hexagon-unknown-none-elf", "-fhosted", "-fno-builtin", "-frtti"},
      {"-DTICKLINE_DISABLE"},
  };
  for (const std::vector<std::string>& flags : builds) {
    const object_file object(flags, all_features);
    const std::string undefined = output_of({"llvm-nm-19", "--undefined-only", "--just-symbol-name", object.path()});
    CHECK_MESSAGE((undefined.empty() || undefined == "_GLOBAL_OFFSET_TABLE_\n"), flags[0], ": ", undefined);
    const std::string sections = output_of({"llvm-objdump-19", "--section-headers", object.path()});
    CHECK(contains(sections, ".text"));
    for (const char* section : {".tbss", ".tdata", ".init_array", ".ctors"}) CHECK(!contains(sections, section));
  }
}

TEST_CASE("two files that include everything link as one shared object, which exports the handler") {
  const object_file first(all_features);
  const object_file second(all_features, {"-Dscopes=a", "-Dstart_and_stop=b", "-Dloops=c", "-Dthe_rest=d"});
  const temporary_folder folder;
  output_of(
      {"ld.lld-19", "-shared", "-z", "defs", "-z", "text", first.path(), second.path(), "-o", folder / "skel.so"});
  const std::string exported = output_of({"llvm-nm-19", "--dynamic", folder / "skel.so"});
  CHECK(contains(exported, " lwp_handler\n"));
  CHECK(!contains(exported, "tickline_anchor"));
}

TEST_CASE("the adapter reads utimer, upcycle and the thread pointer, and no other control register") {
  using names = std::set<std::string>;
  CHECK((special_registers_read(HARDWARE, "read_time") == names{"c31:30"}));
  CHECK((special_registers_read(HARDWARE, "read_cycles") == names{"c15:14"}));
  for (const char* function : {"scope", "loop_pass"}) {
    CHECK((special_registers_read(HARDWARE, function) == names{"c15:14", "c31:30", "ugp"}));
  }
  const names all{"c15:14", "c31:30", "p3:0", "ugp"};
  CHECK((special_registers_read(HARDWARE, "lwp_handler") == all));
  CHECK((special_registers_read(object_file(all_features).path()) == all));
}

TEST_CASE("a scope costs at most 32 packets, and a call of the handler at most 24") {
  const std::map<std::string, int> hundredths = run_on_dsp(HARDWARE, "packets", 1536).printed;
  for (const auto& [name, cost] : hundredths) std::printf("%7.2f packets: %s\n", cost / 100.0, name.c_str());
  CHECK(hundredths.at("scope") > 1000);
  CHECK(hundredths.at("scope") <= 3200);
  CHECK(hundredths.at("scope with an argument") <= 4800);
  CHECK(hundredths.at("counter") <= 2400);
  CHECK(hundredths.at("loop pass") <= 3200);
  CHECK(hundredths.at("two handler calls") <= 2 * 2400);
  CHECK(hundredths.at("two handler calls, logged") <= 2 * 2400);
}

TEST_CASE("the recording code is under 4 KiB") {
  const int bytes = object_file({}).code_bytes();
  std::printf("%5d bytes: scopes, arguments, counters and arrows\n", bytes);
  for (const std::string& feature : all_features) {
    std::printf("%5d more: %s\n", object_file({feature}).code_bytes() - bytes, feature.c_str());
  }
  CHECK(bytes > 1000);
  CHECK(bytes < 4096);
}
