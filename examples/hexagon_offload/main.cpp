// hexagon_offload [CAPTURE]: runs two image pipelines at once on a Hexagon program under qemu-hexagon, through a shared
// mapping, and leaves one trace of both processors. With CAPTURE it also saves the DSP's buffer there.
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <tickline/hexagon.hpp>

#include "shared.hpp"

namespace {

constexpr uint32_t frames = 3;

void pause_briefly() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

[[noreturn]] void give_up(const char* cause) {
  std::fprintf(stderr, "hexagon_offload: %s\n", cause);
  std::_Exit(1);
}

// The emulated DSP, and the memory that it shares.
class emulator {
 public:
  emulator() {
    std::string path = (std::filesystem::temp_directory_path() / "hexagon_offload-XXXXXX").string();
    const int file = mkstemp(path.data());
    if (file < 0 || ftruncate(file, sizeof(shared_memory)) != 0) give_up("cannot make the shared file");
    void* const pages = mmap(nullptr, sizeof(shared_memory), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    std::string words[] = {"qemu-hexagon", DSP_PROGRAM};
    char* const command[] = {words[0].data(), words[1].data(), path.data(), nullptr};
    const bool started =
        pages != MAP_FAILED && posix_spawnp(&pid_, command[0], nullptr, nullptr, command, environ) == 0;
    shared_ = static_cast<shared_memory*>(pages);
    if (started) wait_for(shared_->ready, 1);
    unlink(path.c_str());
    if (!started) give_up("cannot start qemu-hexagon");
  }
  ~emulator() {
    store(shared_->quit, 1);
    waitpid(pid_, nullptr, 0);
  }
  emulator(const emulator&) = delete;
  emulator& operator=(const emulator&) = delete;

  [[nodiscard]] shared_memory& shared() const { return *shared_; }

  void wait_for(const uint32_t& word, uint32_t value) const {
    for (; load(word) != value; pause_briefly()) {
      if (waitpid(pid_, nullptr, WNOHANG) != 0) give_up("the DSP's program has ended");
    }
  }

 private:
  shared_memory* shared_ = nullptr;
  pid_t pid_ = 0;
};

void draw(image& picture, uint32_t frame) {
  TICKLINE_FUNCTION();
  for (uint32_t row = 0; row < height; ++row) {
    for (uint32_t column = 0; column < width; ++column) {
      picture[row][column] = static_cast<uint8_t>((row * row + column * (column + frame)) / 64);
    }
  }
}

void check(pipeline which, const mailbox& box) {
  TICKLINE_FUNCTION();
  for (int row = 1; row < height - 1; ++row) {
    for (int column = 1; column < width - 1; ++column) {
      if (box.output[row][column] != filtered(which, box.input, row, column)) give_up("the DSP's result is wrong");
    }
  }
}

std::atomic<uint32_t> frames_begun{0};
std::atomic<int> pipelines_running{2};

void run_pipeline(const emulator& dsp, tickline::hexagon::importer& importer, pipeline which, const char* name) {
  tickline::set_thread_name(name);
  mailbox& box = dsp.shared().mailboxes[static_cast<int>(which)];
  for (uint32_t frame = 1; frame <= frames; ++frame) {
    TICKLINE_INVOCATION(token, name, "frame", frame);
    draw(box.input, frame);
    {
      TICKLINE_WAIT("wait for the other pipeline");
      for (++frames_begun; frames_begun < 2 * frame;) pause_briefly();
    }
    {
      const tickline::hexagon::call call(importer, "offload");
      box.call_id = call.id();
      box.invocation = token;
      store(box.asked, frame);
      TICKLINE_WAIT("wait for the DSP");
      dsp.wait_for(box.answered, frame);
    }
    check(which, box);
  }
  --pipelines_running;
}

void show(const tickline::hexagon::activity& seen) {
  std::printf("The busiest moment that the host saw: %u of the DSP's threads active\n", seen.active_threads);
  for (const tickline::hexagon::activity::thread& thread : seen.threads) {
    std::string scopes;
    for (const std::string& scope : thread.open_scopes) scopes += (scopes.empty() ? "" : " > ") + scope;
    std::printf("  %-15s %s\n", thread.name.c_str(), scopes.empty() ? "(idle)" : scopes.c_str());
  }
}

}  // namespace

int main(int argc, char** argv) {
  std::puts("QEMU reads 0 from utimer and upcycle, so the DSP's times are Linux's, and its cycles are QEMU's packets.");
  const emulator dsp;
  const auto& capture = dsp.shared().capture;
  tickline::hexagon::importer importer;

  std::thread sharpen([&] { run_pipeline(dsp, importer, pipeline::sharpen, "sharpen"); });
  std::thread edges([&] { run_pipeline(dsp, importer, pipeline::edges, "edges"); });
  tickline::hexagon::activity busiest;
  for (; pipelines_running != 0; pause_briefly()) {
    const tickline::hexagon::activity seen = importer.watch(capture, sizeof capture);
    if (seen.active_threads >= busiest.active_threads) busiest = seen;
  }
  sharpen.join();
  edges.join();
  show(busiest);

  const tickline::result imported = importer.read(capture, sizeof capture);
  if (!imported) give_up(imported.message());
  if (argc > 1 && !std::ofstream(argv[1], std::ios::binary).write(capture, sizeof capture).flush()) {
    give_up("cannot save the capture");
  }
}
