#include "open.hpp"

#include <fcntl.h>
#include <re2/re2.h>
#include <spawn.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "file_server.hpp"
#include "input.hpp"
#include "messages.hpp"
#include "quantities.hpp"
#include "report/document.hpp"
#include "scratch_folder.hpp"
#include "trace_output.hpp"

namespace tickline::command {
namespace {

/// The UI's content security policy lets it fetch from no other port of this machine.
constexpr int ui_port = 9001;

struct open_options {
  std::vector<std::string> inputs;
  std::string from;
  std::string to;
  std::string ui = "https://ui.perfetto.dev";
};

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// As a browser spells it.
std::string origin_of(const std::string& url) {
  std::string scheme;
  std::string host;
  std::string port;
  if (!RE2::FullMatch(url, R"((?i)(https?)://([\w.-]+|\[[0-9a-f:]+\])(:\d+)?(?:[/?][!"$-~]*)?)", &scheme, &host, &port))
    throw std::runtime_error("--ui takes an address that starts with http:// or https://, and has no #; not " + url);
  std::string origin = scheme + "://" + host + (port != (scheme.size() == 4 ? ":80" : ":443") ? port : "");
  for (char& letter : origin) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return origin;
}

/// Converting another tool's trace would lose what only the UI knows how to show.
bool is_ready_for_ui(const std::string& path) {
  std::error_code missing;
  if (path == "-" || !std::filesystem::is_regular_file(path, missing)) return false;
  std::string head(4096, '\0');
  std::ifstream(path).read(head.data(), static_cast<std::streamsize>(head.size()));
  const bool is_json = head[0] == '[' || (head[0] == '{' && head.find("\"traceEvents\"") != std::string::npos);
  return is_json || (head[0] == '\n' && extension_of(path) != ".json");
}

/// Returns the path of the file to serve.
std::string prepare(const open_options& given, const scratch_folder& folder) {
  input_options options;
  options.from_ns = time_in("--from", given.from);
  options.to_ns = time_in("--to", given.to);
  if (options.to_ns && *options.to_ns <= options.from_ns.value_or(0))
    throw std::runtime_error("--to must be after --from");
  trace_inputs inputs(given.inputs, options);
  const auto is_fault = [](const input_problem& each) { return each.severity != input_problem::level::notice; };
  if (given.inputs.size() == 1 && !options.from_ns && !options.to_ns && is_ready_for_ui(given.inputs[0]) &&
      std::none_of(inputs.problems().begin(), inputs.problems().end(), is_fault))
    return given.inputs[0];
  trace_output output(folder / "trace.pftrace");
  output.show_progress();
  inputs.give(output);
  for (const input_problem& problem : inputs.problems()) {
    if (problem.severity == input_problem::level::unreadable) throw std::runtime_error(problem.message());
    say(problem.message());
  }
  output.finish();
  if (output.written().events == 0 && (options.from_ns || options.to_ns)) say("there are no events in that time");
  return output.path();
}

/// Returns whether there is a browser to start.
bool start_browser(std::string address) {
  std::string program = variable("BROWSER");
  if (program.empty() && variable("DISPLAY").empty() && variable("WAYLAND_DISPLAY").empty()) return false;
  if (program.empty()) program = "xdg-open";
  char* const arguments[] = {program.data(), address.data(), nullptr};
  // In a session of its own, the browser outlives the Ctrl+C that ends this command.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  const int error = posix_spawnp(nullptr, program.c_str(), nullptr, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  return error == 0;
}

std::string ssh_line(int port) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const std::string user = variable("USER");
  return "ssh -L " + std::to_string(ui_port) + ":127.0.0.1:" + std::to_string(port) + ' ' + user +
         (user.empty() ? "" : "@") + host.data();
}

int run_open(const open_options& given) {
  const std::string origin = origin_of(given.ui);
  std::optional<file_server> server;
  {
    const scratch_folder folder;
    const std::string name = std::filesystem::path(given.inputs[0]).filename();
    server.emplace(prepare(given, folder), name.size() > 2 ? name : "trace", origin, ui_port);
  }
  const bool has_path = given.ui.find('/', given.ui.find("//") + 2) != std::string::npos;
  const auto address_at = [&](int port) {
    return given.ui + (has_path || given.ui.find('?') != std::string::npos ? "" : "/") +
           "#!/?url=http://127.0.0.1:" + std::to_string(port) + server->url_path();
  };
  const bool has_browser = start_browser(address_at(server->port()));
  if (server->port() != ui_port) {
    say("port " + std::to_string(ui_port) +
        " is taken, perhaps by another `tickline open`, and the UI may refuse any other");
  }
  if (!has_browser)
    say("there is no browser here. To use one on another machine, first run there: " + ssh_line(server->port()));
  if (!has_browser && server->port() != ui_port) say("and there, open " + address_at(ui_port));
  say("serving the trace until Ctrl+C, at this address:");
  print(address_at(server->port()) + '\n');
  server->serve();
  throw std::runtime_error("cannot go on serving the trace");
}

}  // namespace

subcommand open_subcommand() {
  const auto given = std::make_shared<open_options>();
  return {"open",
          "Show traces in Perfetto's UI, in a browser on this machine or another",
          "  tickline open trace.tickline\n"
          "  tickline open long.tickline --from 60s --to 61s\n",
          {{"INPUT", "FILE", "Whatever convert reads", &given->inputs, true},
           {"--from", "TIME", "Only from this time since the first event, such as 1.5s or 20ms", &given->from},
           {"--to", "TIME", "Only up to this time", &given->to},
           {"--ui", "URL", "The address of the UI. The default is https://ui.perfetto.dev", &given->ui}},
          [given] { return run_open(*given); }};
}

}  // namespace tickline::command
