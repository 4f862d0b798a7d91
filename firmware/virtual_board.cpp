// Runs a board's top level with its serial pins on standard input and output, bit by bit.
// The one argument is the length of a bit in clock cycles, which need not be whole.
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <vector>

#include "dut.h"

static const int BITS_PER_BYTE = 10;
// The clock stops after this many cycles of silence, until the host sends again.
static const uint64_t DOZE = 1 << 20;
static const uint64_t CYCLES_BETWEEN_POLLS = 1024;

struct Sender {
  unsigned char bytes[4096];
  ssize_t held = 0, used = 0;
  double bit = 0;

  bool idle() const { return used == held; }

  bool level(double bits_per_cycle) {
    if (idle()) return true;
    const bool high = (bytes[used] << 1 | 1 << (BITS_PER_BYTE - 1)) >> int(bit) & 1;
    if ((bit += bits_per_cycle) >= BITS_PER_BYTE) bit -= BITS_PER_BYTE, used++;
    return high;
  }
};

struct Listener {
  std::vector<char> bytes;
  double bit = 0;
  int sampled = BITS_PER_BYTE;
  unsigned word = 0;

  // Samples the middle of each bit. A byte without its stop bit is lost.
  void hear(bool high, double bits_per_cycle) {
    if (sampled == BITS_PER_BYTE) {
      if (high) return;
      bit = sampled = word = 0;
    }
    if ((bit += bits_per_cycle) < sampled + 0.5) return;
    word |= high << sampled++;
    if (sampled == BITS_PER_BYTE && high) bytes.push_back(word >> 1);
  }
};

int main(int, char **argv) {
  const double bits_per_cycle = 1 / atof(argv[1]);
  Dut dut(1, "");
  Sender sender;
  Listener listener;
  SET(dut, reset, 0);
  for (uint64_t cycle = 0, last_heard = 0;; cycle++) {
    if (cycle % CYCLES_BETWEEN_POLLS == CYCLES_BETWEEN_POLLS - 1) {
      if (!sender.idle() || !listener.bytes.empty()) last_heard = cycle;
      // As on a real port, what the host has no room for is lost.
      if (!listener.bytes.empty() && write(1, listener.bytes.data(), listener.bytes.size()) < 0)
        if (errno != EAGAIN) return 0;
      listener.bytes.clear();
      pollfd input = {0, POLLIN, 0};
      if (sender.idle() && poll(&input, 1, cycle - last_heard > DOZE ? -1 : 0) > 0) {
        const ssize_t count = read(0, sender.bytes, sizeof sender.bytes);
        if (count == 0 || (count < 0 && errno != EAGAIN)) return 0;
        sender.held = count < 0 ? 0 : count;
        sender.used = 0;
      }
    }
    SET(dut, rx, sender.level(bits_per_cycle));
    SET(dut, clock, 0);
    dut.settle(0);
    SET(dut, clock, 1);
    dut.settle(0);
    listener.hear(GET(dut, tx), bits_per_cycle);
  }
}
