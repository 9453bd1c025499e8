// Takes Tickline in each of the ways that a user can, outside the checkout, and reads the trace of what was built.
#include <doctest/doctest.h>

#include <sstream>
#include <support/process.hpp>
#include <support/trace.hpp>

using namespace tickline::test;

namespace {

// A scratch folder in which shell commands must succeed. They find the checkout in $SOURCE.
class workshop {
 public:
  std::string shell(const std::string& commands) const {
    run_options options;
    options.folder = folder_.path();
    options.environment = {"SOURCE=" SOURCE_FOLDER, "CONSUMER=" SOURCE_FOLDER "/tests/builds/package/consumer"};
    const run_result result = run({"sh", "-ec", commands}, options);
    INFO(commands, "\n", result.out, result.err);
    REQUIRE(result.exit_status == 0);
    return result.out;
  }

  void configure_tickline() const {
    shell(R"(cmake -G Ninja -S "$SOURCE" -B own -DTICKLINE_BUILD_TESTS=OFF -DTICKLINE_BUILD_EXAMPLES=OFF \
             -DCMAKE_CXX_COMPILER_LAUNCHER=ccache)");
  }

  void install_and_move() const {
    configure_tickline();
    shell("cmake --install own --prefix installed; mv installed moved; rm -r own");
    CHECK(shell(R"(grep -rlIF "$SOURCE" moved || true)").empty());
  }

  void build_consumer(const std::string& how, const std::string& from) const {
    shell(R"(cmake -G Ninja -S "$CONSUMER" -B . -DVERSION=)" VERSION " -DHOW=" + how + " -DFROM=\"" + from +
          "\"; ninja");
  }

  void check_consumer_traces() const {
    shell("TICKLINE_OUTPUT=trace.json ./consumer");
    CHECK(load_trace(folder_ / "trace.json").only("consumer").args["answer"].integer() == 42);
  }

  trace trace_of(const std::string& command) const {
    shell("rm -f trace.json; TICKLINE_OUTPUT=trace.json " + command);
    return load_trace(folder_ / "trace.json");
  }

 private:
  temporary_folder folder_;
};

}  // namespace

TEST_CASE_FIXTURE(workshop, "find_package finds an installation that was moved") {
  install_and_move();
  build_consumer("find_package", "$PWD/moved");
  check_consumer_traces();
}

TEST_CASE_FIXTURE(workshop, "every kind of CMake target gets the runtime, and only one of its files compiles that") {
  install_and_move();
  shell(
      R"(cmake -G Ninja -S "$CONSUMER/../kinds" -B . -DFROM="$PWD/moved" -DCMAKE_CXX_COMPILER_LAUNCHER=ccache; ninja)");
  std::istringstream programs(shell("ls -d program_*"));
  int count = 0;
  for (std::string program; programs >> program; ++count)
    CHECK_MESSAGE(trace_of("./" + program).only("part").path() == "main/part", program);
  CHECK(count == 13);
  const std::string symbols = shell("find . -name main.cpp.o -o -name part.cpp.o | xargs nm -C");
  CHECK(contains(symbols, "resolve_site"));
  CHECK(!contains(symbols, "chrome_json"));
}

TEST_CASE_FIXTURE(workshop, "a project in C alone links an installation, and is told what add_subdirectory needs") {
  install_and_move();
  shell(R"(cmake -G Ninja -S "$CONSUMER/../in_c" -B . -DFROM="$PWD/moved"; ninja)");
  CHECK(trace_of("./in_c").only("main").args["answer"].integer() == 42);
  CHECK(contains(shell(R"(cmake -G Ninja -S "$CONSUMER/../in_c" -B inside -DSOURCE="$SOURCE" 2>&1 || true)"),
                 "add CXX to the"));
}

TEST_CASE_FIXTURE(workshop, "with a bare -I, a file that uses no macro holds no runtime") {
  CHECK(shell(R"(echo '#include <tickline/tickline.hpp>' | c++ -std=c++17 -I"$SOURCE/include" -x c++ -c - -o unused.o
nm -C unused.o >symbols && { grep -ci ' [tw] ' symbols || true; })") == "0\n");
}

TEST_CASE_FIXTURE(workshop,
                  "the file that defines TICKLINE_IMPLEMENTATION holds the runtime after an earlier include") {
  shell(R"(cd "$CONSUMER/../kinds"; cat main.cpp part.cpp own_runtime.cpp >"$OLDPWD/unity.cpp"; cd -
           c++ -std=c++17 -I"$SOURCE/include" -DTICKLINE_SEPARATE_RUNTIME unity.cpp -o unity)");
  CHECK(trace_of("./unity").only("part").path() == "main/part");
}

TEST_CASE_FIXTURE(workshop, "pkg-config finds an installation that was moved") {
  install_and_move();
  const std::string query = "PKG_CONFIG_LIBDIR=moved/share/pkgconfig pkg-config tickline";
  CHECK(shell(query + " --modversion") == VERSION "\n");
  shell(R"(c++ -std=c++17 "$CONSUMER/main.cpp" -o consumer $()" + query + " --cflags --libs)");
  check_consumer_traces();
  shell(R"(cc -std=c11 "$CONSUMER/../in_c/main.c" -o in_c $()" + query + " --cflags --libs)");
  CHECK(trace_of("./in_c").only("main").args["answer"].integer() == 42);
}

TEST_CASE_FIXTURE(workshop, "a static link gives no warning") {
  shell(R"(c++ -std=c++17 -I"$SOURCE/include" "$CONSUMER/main.cpp" -static -Wl,--fatal-warnings -o consumer)");
  check_consumer_traces();
}

TEST_CASE_FIXTURE(workshop, "add_subdirectory brings no test, example, warning flag or installed file") {
  build_consumer("add_subdirectory", "$SOURCE");
  check_consumer_traces();
  CHECK(shell("find . -name '*.o' | wc -l") == "2\n");  // The consumer's file, and the runtime.
  CHECK_FALSE(contains(shell("ninja -t commands consumer"), "-Wall"));
  CHECK(shell("mkdir prefix; cmake --install . --prefix prefix >/dev/null; ls prefix").empty());
}

TEST_CASE_FIXTURE(workshop, "FetchContent takes it from a git URL") {
  shell(R"(git init -q -b main origin; cd origin; cp -r "$SOURCE/CMakeLists.txt" "$SOURCE/include" .; git add .
           git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -q -m copy)");
  build_consumer("FetchContent", "file://$PWD/origin");
  check_consumer_traces();
}

TEST_CASE_FIXTURE(workshop, "the single-file headers work alone and together") {
  configure_tickline();
  shell("ninja -C own tickline_single_file");
  CHECK(shell("ls own/single_file/tickline") == shell(R"(cd "$SOURCE/include/tickline"; ls *.*)"));
  CHECK(shell("grep -r '^ *# *include <tickline/' own/single_file || true").empty());

  CHECK(shell("grep -h '^#define TICKLINE_.*_HPP$' own/single_file/tickline/tickline.hpp | sort | uniq -d").empty());

  shell(R"(c++ -std=c++17 -Iown/single_file "$CONSUMER/main.cpp" -o consumer)");
  check_consumer_traces();

  shell(R"(cc -Iown/single_file -fsyntax-only "$CONSUMER/../in_c/main.c"
           mv own/single_file/tickline/lwp_handler.hpp for_the_dsp.cpp
           clang++-19 --target=hexagon-unknown-linux-musl -mv67 -ffreestanding -std=c++17 -fsyntax-only for_the_dsp.cpp
           for header in own/single_file/tickline/*; do
             echo "#include \"$header\"" | tee -a together.cpp >alone.cpp
             c++ -std=c++17 -fsyntax-only alone.cpp
           done
           c++ -std=c++17 -fsyntax-only together.cpp
           for define in DISABLE SEPARATE_RUNTIME; do
             c++ -std=c++17 -fsyntax-only -DTICKLINE_$define together.cpp
             c++ -std=c++17 -fsyntax-only -DTICKLINE_$define -include own/single_file/tickline/vulkan.hpp -x c++ /dev/null
           done
           x86_64-w64-mingw32-g++-posix -std=c++17 -fsyntax-only own/single_file/tickline/runtime.cpp)");
}

TEST_CASE_FIXTURE(workshop, "a single file keeps conditional includes conditional") {
  shell(R"(mkdir -p in/tickline/part
           printf '#pragma once\nconst int shared[] = {1};\n' >in/tickline/part/shared.hpp
           for name in a b; do
             printf '#pragma once\n#include <tickline/part/shared.hpp>\nint platform = 0, %s = *shared;\n' $name \
               >in/tickline/part/$name.hpp
           done
           printf '#if A\n#include <tickline/part/a.hpp>\n#elif B\n#include <tickline/part/b.hpp>\n#endif\n' >in/tickline/top.hpp
           printf '#include <tickline/part/shared.hpp>\nint top = *shared;\n' >>in/tickline/top.hpp
           cmake -DINCLUDE="$PWD/in" -DOUTPUT=out -DLICENSE="$SOURCE/LICENSE" -P "$SOURCE/tests/builds/package/single_file.cmake"
           echo 'int use = USE;' | cat out/tickline/top.hpp - >use.cpp
           c++ -fsyntax-only -DA -DUSE=a use.cpp
           c++ -fsyntax-only -DB -DUSE=b use.cpp
           c++ -fsyntax-only -DUSE=top use.cpp)");
}
