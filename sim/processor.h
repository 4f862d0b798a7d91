// Plays a program of AXI4-Lite accesses on the port `s_axi`. `BusStep` in streams.py is one step.
#pragma once
#include <cstdio>
#include <vector>

#include "dut.h"

struct Processor {
  enum Kind { WAIT, RESUME, READ, WRITE };
  struct Step {
    unsigned long long kind, address, value, strobes;
  };
  // Cycles for a core to take in what came before a wait, or to act on an access.
  static const unsigned SETTLE = 100, GAP = 4;
  static const unsigned PATIENCE = 1000;

  std::vector<Step> steps;
  size_t next = 0;
  unsigned resting = 0, waited = 0;
  bool address_taken = false, data_taken = false, refused = false;

  explicit Processor(const char *path) {
    FILE *file = fopen(path, "rb");
    for (Step step; fread(&step, sizeof step, 1, file);) steps.push_back(step);
    fclose(file);
  }

  bool doing(Kind kind) const { return !resting && next < steps.size() && steps[next].kind == kind; }
  bool stuck() const { return waited > PATIENCE; }

  void drive(Dut &dut) {
    const Step step = next < steps.size() ? steps[next] : Step{};
    SET(dut, s_axi_arvalid, doing(READ) && !address_taken);
    SET(dut, s_axi_awvalid, doing(WRITE) && !address_taken);
    SET(dut, s_axi_wvalid, doing(WRITE) && !data_taken);
    SET(dut, s_axi_araddr, step.address);
    SET(dut, s_axi_awaddr, step.address);
    SET(dut, s_axi_wdata, step.value);
    SET(dut, s_axi_wstrb, step.strobes);
    SET(dut, s_axi_rready, 1);
    SET(dut, s_axi_bready, 1);
  }

  // Follows the coming clock edge, and says whether that ends a read. `reading` then has its
  // data, with the interrupt in bit 32, and in bit 33 whether any access since the last was refused.
  bool follow(Dut &dut, uint64_t packets, bool &video_paused, uint64_t &reading) {
    const bool read = doing(READ) && address_taken && GET(dut, s_axi_rvalid);
    if (read) {
      refused |= GET(dut, s_axi_rresp);
      reading = GET(dut, s_axi_rdata) | GET(dut, irq) << 32 | uint64_t(refused) << 33;
      refused = false;
      finish(GAP);
    } else if (doing(WRITE) && address_taken && data_taken && GET(dut, s_axi_bvalid)) {
      refused |= GET(dut, s_axi_bresp);
      finish(GAP);
    } else if (doing(READ) || doing(WRITE)) {
      address_taken |= doing(READ) ? GET(dut, s_axi_arready) : GET(dut, s_axi_awready);
      data_taken |= GET(dut, s_axi_wready);
      waited++;
    } else if (doing(WAIT) && video_paused && packets >= steps[next].value) {
      finish(SETTLE);
    } else if (doing(RESUME)) {
      video_paused = false;
      finish(0);
    } else if (resting) {
      resting--;
    }
    return read;
  }

  void finish(unsigned rest) {
    next++, resting = rest, waited = 0;
    address_taken = data_taken = false;
  }
};
