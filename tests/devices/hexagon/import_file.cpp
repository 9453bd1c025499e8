// import_file FILE [--module ELF] [--load-address ADDRESS] [--mhz MHZ]: gives a capture or an lwp.json to the library's
// importer. For NAME.EXTENSION it writes NAME.trace.json and, with results of lwp_handler, NAME.lwp.csv and .json.
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <tickline/hexagon.hpp>

namespace {

bool succeeded(const tickline::result& outcome) {
  if (!outcome) std::fprintf(stderr, "%s\n", outcome.message());
  return outcome;
}

// Scopes that are still open end when the importer goes.
bool import_file(const std::filesystem::path& path, const tickline::hexagon::import_options& options) {
  tickline::hexagon::importer importer(options);
  bool all_well = succeeded(importer.read_file(path.string()));
  for (const std::string extension : {".csv", ".json"}) {
    if (!importer.has_lwp() || path.extension() == extension) continue;
    const std::string output = path.stem().string().append(".lwp").append(extension);
    all_well = succeeded(importer.write_lwp(output)) && all_well;
  }
  return all_well;
}

}  // namespace

int main(int count, char** words) {
  tickline::hexagon::import_options import_options;
  for (int index = 2; index + 1 < count; index += 2) {
    const std::string name = words[index];
    const auto number = static_cast<std::uint32_t>(std::strtoul(words[index + 1], nullptr, 0));
    if (name == "--module") import_options.module = words[index + 1];
    if (name == "--load-address") import_options.load_address = number;
    if (name == "--mhz") import_options.assumed_mhz = number;
  }
  const std::filesystem::path path(words[1]);
  tickline::options options;
  options.output = path.stem().string() + ".trace.json";
  const bool imported = tickline::configure(options) && import_file(path, import_options);
  return tickline::detail::finish_trace() && imported ? 0 : 1;
}
