#include "messages.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <tickline/clock/os.hpp>
#include <tickline/output/csv_text.hpp>

namespace tickline::command {
namespace {

using namespace detail;

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): there is one terminal.
std::atomic<bool> shows_progress = false;

void write_line(std::string_view message, bool is_progress) {
  std::string line(plain_text_limit(message.size()), '\0');
  line.resize(static_cast<size_t>(write_printable(line.data(), message) - line.data()));
  // A progress line must not wrap, or it could not be erased.
  std::fprintf(stderr, is_progress ? "%s\x1b[?7ltickline: %s\x1b[?7h" : "%stickline: %s\n",
               shows_progress ? "\r\x1b[K" : "", line.c_str());
  shows_progress = is_progress;
}

}  // namespace

void say(std::string_view message) { write_line(message, false); }

progress_line::progress_line(std::string work, uint64_t total)
    : work_(std::move(work)),
      total_(total),
      next_ns_(isatty(STDERR_FILENO) != 0 ? monotonic_ns() + 500'000'000 : UINT64_MAX) {}

progress_line::~progress_line() {
  if (shows_progress) std::fputs("\r\x1b[K", stderr);
  shows_progress = false;
}

void progress_line::show(uint64_t done) {
  const uint64_t now_ns = monotonic_ns();
  if (now_ns < next_ns_) return;
  next_ns_ = now_ns + 100'000'000;
  const std::string amount =
      total_ != 0 ? std::to_string(smaller(done, total_) * 100 / total_) + "%" : std::to_string(done >> 20U) + " MiB";
  write_line(amount + " " + work_, true);
}

void progress_line::show(std::string_view words) const {
  if (next_ns_ != UINT64_MAX) write_line(words, true);
}

}  // namespace tickline::command
