#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <tickline/tickline.hpp>

#include "measure.hpp"

namespace {

double peak_mib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

void write_plainly(const std::string& path, std::string_view bytes) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT, 0600);
  while (!bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), std::min<std::size_t>(bytes.size(), 1U << 18U));
    if (written < 0) throw std::runtime_error("cannot write " + path);
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  close(file);
}

}  // namespace

void time_dump(long count) {
  const tickline::test::temporary_folder folder;
  for (long left = count; left > 0; --left) empty_scope();
  const double ring_mib = static_cast<double>(count) * 16 / (1U << 20U);
  const double before_mib = peak_mib();
  const double dump_ns = time_ns([&] { tickline::dump(folder / "trace.json"); });
  const double extra_mib = peak_mib() - before_mib - ring_mib;
  const std::string bytes = tickline::test::read_file(folder / "trace.json");
  std::remove((folder / "trace.json").c_str());
  const double write_ns = time_ns([&] { write_plainly(folder / "copy.json", bytes); });
  std::printf("%f %f %f\n", dump_ns / write_ns, dump_ns / static_cast<double>(count), extra_mib);
}

void report_writing() {
  for (const long millions : {1, 10}) {
    const auto figures =
        in_fresh_processes(millions == 1 ? 9 : 3, "dump", millions * 1'000'000, "TICKLINE_BUFFER_MB=256");
    std::printf("%ld M scopes to JSON: %.2fx write(2), %.0f ns a scope, %.1f MiB beyond a copy of the ring\n", millions,
                median(figures.at(0)), median(figures.at(1)), median(figures.at(2)));
  }
}
