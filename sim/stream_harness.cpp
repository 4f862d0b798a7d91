// Drives a core that has one AXI4-Stream input and one output. See streams.py for the other end.
//
// Standard input: a beat is INPUT_BYTES of data and a byte of flags.
// Standard output: an event is its kind, its cycle and its data, 64 bits each.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

#include "dut.h"
#if HAS_BUS
#include "processor.h"
#endif

#define PASTE(prefix, name) prefix##_##name
#define PORT(prefix, name) PASTE(prefix, name)
#define IN(name) PORT(INPUT_PREFIX, name)
#define OUT(name) PORT(OUTPUT_PREFIX, name)

enum BeatFlag { USER = 1, LAST = 2, IDLE = 4, RESET = 8, PAUSE = 16 };
enum Event {
  WORD, LAST_WORD, FIRST_BEAT, LAST_BEAT, WAS_RESET, READING, STUCK, UNSTABLE, UNANSWERED, FINISHED
};

// A core must stay silent for this long after its last expected packet.
static const uint64_t LINGER = 2000;

static void report(Event event, uint64_t cycle, uint64_t data = 0) {
  const uint64_t record[] = {uint64_t(event), cycle, data};
  fwrite(record, sizeof record, 1, stdout);
}

// Pauses a share of the cycles one at a time, and now and then for long enough to fill queues.
struct Pauses {
  std::mt19937 random;
  double share;
  unsigned remaining = 0;

  bool next() {
    if (share == 0) return false;
    if (remaining) return remaining--;
    if (random() % 8192 == 0) remaining = random() % 3000;
    return random() < share * random.max();
  }
};

struct Source {
  Pauses pauses;
  unsigned char buffer[4096][INPUT_BYTES + 1];
  size_t held = 0, used = 0;
  uint64_t data = 0;
  unsigned flags = 0;
  bool offering = false, exhausted = false, paused = false;

  // Chooses what the input port carries in the coming cycle.
  void drive(Dut &dut) {
    if (!offering) {
      flags = IDLE;
      if (used == held && !exhausted && !paused) {
        held = fread(buffer, sizeof buffer[0], 4096, stdin);
        used = 0;
        exhausted = held == 0;
      }
      if (!exhausted && !paused && !pauses.next()) {
        memcpy(&data, buffer[used], INPUT_BYTES);
        flags = buffer[used++][INPUT_BYTES];
        paused = flags & PAUSE;
      }
      offering = !(flags & (IDLE | RESET | PAUSE));
    }
    // Nothing may depend on the payload of a beat that is not valid.
    const uint64_t noise = offering || pauses.share == 0 ? 0 : pauses.random();
    SET(dut, IN(tvalid), offering);
    SET(dut, IN(tdata), data ^ (noise & 0xff));
    SET(dut, IN(tlast), bool((flags ^ noise) & LAST));
#if INPUT_HAS_USER
    SET(dut, IN(tuser), bool((flags ^ noise) & USER));
#endif
  }

  bool running() const { return !exhausted && !paused; }

  // Says whether the coming clock edge takes the beat.
  bool transfer(Dut &dut, uint64_t cycle) {
    if (!offering || !GET(dut, IN(tready))) return false;
    if (flags & USER) report(FIRST_BEAT, cycle);
    if (flags & LAST) report(LAST_BEAT, cycle);
    offering = false;
    return true;
  }
};

int main(int, char **argv) {
#ifdef _WIN32
  _setmode(0, _O_BINARY);
  _setmode(1, _O_BINARY);
#endif
  const uint64_t packets_wanted = atoll(argv[1]), patience = atoll(argv[2]);
  const uint64_t blocked_until = atoll(argv[3]), most_words = atoll(argv[4]);
  const unsigned seed = atoi(argv[5]);
  static Source source{{std::mt19937(seed), atof(argv[6])}};
  Pauses sink{std::mt19937(seed + 1), atof(argv[7])};
  const double input_clock_ratio = atof(argv[8]);
  Dut dut(seed, argv[9]);
#if HAS_BUS
  Processor processor(argv[10]);
#endif

  uint64_t cycle = 0, packets = 0, words = 0, last_progress = 0;
  bool was_waiting = false, waiting_last = false;
  uint64_t waiting_data = 0;
#ifdef INPUT_CLOCK
  // Both clocks must tick in reset before the camera starts.
  const uint64_t reset_cycles = 4 + 4 / input_clock_ratio, start = 2 * reset_cycles + 8;
  double input_phase = 0;
#else
  const uint64_t reset_cycles = 1, start = 1;
#endif
  SET(dut, IN(tvalid), 0);

  for (;; cycle++) {
    uint64_t time = cycle * 10;
#ifdef INPUT_CLOCK
    for (input_phase += input_clock_ratio; input_phase >= 1; input_phase--) {
      if (cycle >= start) source.drive(dut);
      SET(dut, INPUT_CLOCK, 0);
      dut.settle(time++);
      source.transfer(dut, cycle);
      if (source.running()) last_progress = cycle;
      SET(dut, INPUT_CLOCK, 1);
      dut.settle(time++);
    }
#else
    if (cycle >= start) source.drive(dut);
#endif
    const bool resetting = cycle < reset_cycles || source.flags & RESET;
    const bool ready = cycle >= blocked_until && !sink.next();
    SET(dut, aresetn, !resetting);
    SET(dut, OUT(tready), ready);
#if HAS_BUS
    processor.drive(dut);
#endif
    SET(dut, aclk, 0);
    dut.settle(time);

    const bool valid = GET(dut, OUT(tvalid)) && !resetting, last = GET(dut, OUT(tlast));
    const uint64_t data = GET(dut, OUT(tdata));
    if (was_waiting && !resetting && !(valid && data == waiting_data && last == waiting_last)) {
      report(UNSTABLE, cycle);
      return 0;
    }
    was_waiting = valid && !ready, waiting_data = data, waiting_last = last;
    if (valid && ready) {
      report(last ? LAST_WORD : WORD, cycle, data);
      packets += last;
      // A core that never stops talking is as stuck as a silent one.
      words = last ? 0 : words + 1;
      if (words <= most_words && packets <= packets_wanted) last_progress = cycle;
    }
    if (source.flags & RESET) report(WAS_RESET, cycle);
    if (cycle < blocked_until || (source.flags & (IDLE | RESET) && source.running()))
      last_progress = cycle;
#ifndef INPUT_CLOCK
    if (source.transfer(dut, cycle)) last_progress = cycle;
#endif
#if HAS_BUS
    if (uint64_t reading; processor.follow(dut, packets, source.paused, reading))
      report(READING, cycle, reading);
    if (processor.resting) last_progress = cycle;
    if (processor.stuck()) {
      report(UNANSWERED, cycle);
      return 0;
    }
#endif

    SET(dut, aclk, 1);
    dut.settle(cycle * 10 + 9);

    const bool done = source.exhausted && packets >= packets_wanted;
    if (cycle - last_progress > (done ? LINGER : patience)) {
      report(done ? FINISHED : STUCK, cycle);
      return 0;
    }
  }
}
