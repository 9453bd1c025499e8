// The macros compile, and record, wherever users put them.
#include <doctest/doctest.h>

#include <support/process.hpp>
#include <support/trace.hpp>

using namespace tickline::test;

namespace {

class workshop {
 public:
  void write(const char* name, const std::string& contents) const { write_file(folder_ / name, contents); }

  void shell(const std::string& script) const {
    run_options options;
    options.folder = folder_.path();
    options.environment = {"CPATH=" INCLUDE ":" PROGRAMS, "TICKLINE_OUTPUT=trace.json"};
    const run_result ran = run({"sh", "-ec", script}, options);
    REQUIRE_MESSAGE(ran.exit_status == 0, ran.err);
  }

  [[nodiscard]] trace recorded() const { return load_trace(folder_ / "trace.json"); }

 private:
  temporary_folder folder_;
};

const char* const header = "#include <tickline/tickline.hpp>\n";
const char* const every_macro = "{\n#include <anywhere.inc>\n}\n";

}  // namespace

TEST_CASE_FIXTURE(workshop, "every public header compiles after the macros of Qt, Windows and Xlib") {
  std::string source = "#include <bits/stdc++.h>\n#include <foreign_macros.h>\n";
  for (const char* name : {"tickline", "summary", "metrics", "functions", "device", "hexagon", "vulkan"})
    source += std::string("#include <tickline/") + name + ".hpp>\n";
  write("main.cpp", source + "void work(int row)" + every_macro);
  shell("g++ -std=c++17 -fsyntax-only main.cpp; g++ -std=c++17 -fsyntax-only -DTICKLINE_DISABLE main.cpp");
}

TEST_CASE_FIXTURE(workshop, "in an OpenMP region that shares nothing by default") {
  write("main.cpp", std::string(header) + "int main() {\n#pragma omp parallel for default(none) num_threads(2)\n" +
                        "for (int row = 0; row < 4; ++row)" + every_macro + "}");
  shell("clang++ -std=c++17 -fopenmp -fsyntax-only main.cpp; g++ -std=c++17 -fopenmp main.cpp; ./a.out");
  CHECK(recorded().named("next").size() == 4);
}

TEST_CASE_FIXTURE(workshop, "in a __host__ __device__ function, which records on the host only") {
  write("main.cu", std::string(header) + "__attribute__((host, device)) void work(int row)" + every_macro +
                       "int main() { work(1); }");
  shell(R"sh(cuda="clang++ -std=c++17 -nocudainc -nocudalib --cuda-path=none main.cu"
             $cuda --cuda-device-only -S -o device.ptx; grep -q work device.ptx; test "$(grep -c site device.ptx)" = 0
             $cuda --cuda-host-only -c; clang++ main.o; ./a.out)sh");
  CHECK(recorded().named("next").size() == 1);
}

TEST_CASE_FIXTURE(workshop, "in a C++20 module") {
  write("work.cppm",
        std::string("module;\n") + header + "export module work;\nexport void work(int row)" + every_macro);
  write("main.cpp", "import work;\nint main() { work(1); }");
  shell(R"(clang++ -std=c++20 --precompile work.cppm -o work.pcm
           clang++ -std=c++20 -fprebuilt-module-path=. main.cpp work.pcm; ./a.out)");
  CHECK(recorded().named("next").size() == 1);
}

TEST_CASE_FIXTURE(workshop, "in inline functions that files include in another order, and at namespace scope") {
  write("a.hpp",
        std::string(header) + R"(inline void a() { TICKLINE_SCOPE("outer"); TICKLINE_SCOPE("inner", "key", 1); })");
  write("b.hpp", std::string(header) + R"(inline void b() { TICKLINE_SCOPE("other"); })");
  write("one.cpp", "#include \"a.hpp\"\n#include \"b.hpp\"\n__attribute__((flatten)) void one() { a(); }");
  write("two.cpp",
        "#include \"b.hpp\"\n#include \"a.hpp\"\nTICKLINE_SCOPE(\"global\");\n"
        "void one(); __attribute__((flatten)) int main() { a(); one(); }");
  shell("g++ -std=c++17 -O1 -DTICKLINE_SEPARATE_RUNTIME -c one.cpp two.cpp; g++ -std=c++17 one.o two.o " INCLUDE
        "/tickline/runtime.cpp; ./a.out");
  const trace loaded = recorded();
  REQUIRE(loaded.named("inner").size() == 2);
  for (const span* inner : loaded.named("inner")) CHECK(inner->path() == "global/outer/inner");
}

TEST_CASE_FIXTURE(workshop, "in a library that asks for the thread's invocation before it has recorded") {
  write("pool.cpp", std::string(header) + "uint64_t queued() { return tickline::current_invocation(); }");
  write("main.cpp", std::string(header) + R"(uint64_t queued();
    int main() { if (queued() != 0) return 1; TICKLINE_INVOCATION(token, "frame"); return queued() != token; })");
  shell("g++ -std=c++17 -shared -fPIC pool.cpp -o libpool.so; g++ -std=c++17 main.cpp ./libpool.so; ./a.out");
  CHECK(recorded().named("frame").size() == 1);
}
