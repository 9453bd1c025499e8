// The DSP's side: a freestanding Hexagon program. Each pipeline has a thread that answers calls and a helper.
#include <common/hexagon_linux.hpp>

// On a Snapdragon, leave this line out: the default clock reads utimer and upcycle.
#define TICKLINE_CLOCK hexagon_linux::emulated_clock
#include <tickline/tickline.hpp>

#include "../shared.hpp"

namespace {

shared_memory* shared = nullptr;

struct server {
  pipeline which = pipeline::sharpen;
  uint32_t shared_out = 0;  // Counts the jobs that the helper has been given,
  uint32_t helped = 0;      // and those that it has finished.
  hexagon_linux::thread threads[2];

  [[nodiscard]] mailbox& box() const { return shared->mailboxes[static_cast<int>(which)]; }
};

server servers[2];

// False once the host has said to quit.
bool wait_for(const uint32_t& word, uint32_t value) {
  while (load(word) != value && load(shared->quit) == 0) hexagon_linux::sleep_us(50);
  return load(word) == value;
}

void filter_rows(const server& owner, int first, int last) {
  TICKLINE_SCOPE("filter", "first_row", first, "rows", last - first);
  for (int row = first; row < last; ++row) {
    TICKLINE_LOOP("row");
    for (int column = 1; column < width - 1; ++column) {
      owner.box().output[row][column] = filtered(owner.which, owner.box().input, row, column);
    }
  }
}

void help(void* context) {
  server& owner = *static_cast<server*>(context);
  tickline::set_thread_name(owner.which == pipeline::sharpen ? "sharpen helper" : "edges helper");
  for (uint32_t job = 1; wait_for(owner.shared_out, job); store(owner.helped, job++)) {
    TICKLINE_ADOPT(owner.box().invocation);
    filter_rows(owner, height / 2, height - 1);
  }
}

// What a FastRPC method would be.
void answer(server& owner, uint64_t call_id, uint64_t invocation) {
  TICKLINE_ADOPT(invocation);
  TICKLINE_SCOPE("answer");
  TICKLINE_FLOW_IN(call_id);
  const uint32_t job = owner.shared_out + 1;
  store(owner.shared_out, job);
  filter_rows(owner, 1, height / 2);
  TICKLINE_WAIT("wait for helper");
  wait_for(owner.helped, job);
}

void serve(void* context) {
  server& owner = *static_cast<server*>(context);
  mailbox& box = owner.box();
  tickline::set_thread_name(owner.which == pipeline::sharpen ? "sharpen" : "edges");
  for (uint32_t call = 1; wait_for(box.asked, call); store(box.answered, call++)) {
    answer(owner, box.call_id, box.invocation);
    tickline::hexagon::flush();
  }
}

}  // namespace

int dsp_main(int argument_count, char** arguments) {
  if (argument_count != 2) return 2;
  shared = static_cast<shared_memory*>(hexagon_linux::map_file(arguments[1]).bytes);
  if (shared == nullptr || !tickline::hexagon::start(shared->capture, sizeof shared->capture)) return 1;
  servers[1].which = pipeline::edges;
  for (server& each : servers) {
    each.threads[0].start(&serve, &each);
    each.threads[1].start(&help, &each);
  }
  store(shared->ready, 1);
  for (const server& each : servers) {
    for (const hexagon_linux::thread& thread : each.threads) thread.join();
  }
  tickline::hexagon::stop();
  return 0;
}
