// Self-checking testbench for ${name}, in Verilog-2001. Run it in the folder that holds
// the two vector files. It sends one frame twice, and prints PASS or FAIL.
`timescale 1ns / 1ps

module ${name}_tb;
  localparam FRAMES = 2;
  localparam BEATS_PER_LINE = ${beats_per_line};
  localparam BEATS = BEATS_PER_LINE * ${height};
  localparam HITS = ${hits};
  localparam PATIENCE = ${patience};
  // A camera has blanking; any other source pauses at random.
  localparam LINE_BLANKING = ${line_blanking};
  localparam FRAME_BLANKING = ${frame_blanking};
  // A camera's overlay does not wait for boxes, so the second frame waits for them, and this long.
  localparam MARKING = ${marking};
  localparam CAMERA = ${has_camera};
  localparam OVERLAY = ${has_overlay};
  // A hit is one word, and a box two.
  localparam WORDS_EACH = ${words_each};

  // The frame, and for an overlay the frame again with its boxes drawn.
  reg [${data_bits}-1:0] pixels[0:BEATS*(1+OVERLAY)-1];
  // The ${results} in rising order, then the end word.
  reg [64*WORDS_EACH-1:0] words[0:HITS];
  integer seen_in[0:HITS];

  reg aclk = 0, camera_clock = 0, aresetn = 0, running = 0;
  always #5 aclk = !aclk;
  always #${camera_half_period} camera_clock = !camera_clock;
  wire video_clock = CAMERA ? camera_clock : aclk;

  integer beat = 0, pause = 0, frames_sent = 0, frame = 0;
  reg video_valid = 0, hits_ready = 0;
  wire video_ready, hits_valid, hits_last;
  wire [63:0] word;
  wire line_end = beat % BEATS_PER_LINE == BEATS_PER_LINE - 1;
  reg drawn_ready = 0;
  wire drawn_valid, drawn_user, drawn_last;
  wire [${data_bits}-1:0] drawn_data;

  ${name} detector (
    .aclk(aclk),
    .aresetn(aresetn),${camera_port}${more_ports}
    .s_axis_video_tdata(pixels[beat]),
    .s_axis_video_tuser(beat == 0),
    .s_axis_video_tlast(line_end),
    .s_axis_video_tvalid(video_valid),
    .s_axis_video_tready(video_ready),
    .m_axis_hits_tdata(word),
    .m_axis_hits_tlast(hits_last),
    .m_axis_hits_tvalid(hits_valid),
    .m_axis_hits_tready(hits_ready)
  );

  initial begin
    if (HITS == 0) begin
      $$display("FAIL: nothing was compared; generate with a --sample that has ${results}");
      $$finish;
    end
    $$readmemh("${name}_pixels.hex", pixels);
    $$readmemh("${name}_words.hex", words);
    repeat (8) @(negedge video_clock);
    repeat (8) @(negedge aclk);
    aresetn = 1;
    repeat (8) @(negedge video_clock);
    running = 1;
  end

  always @(posedge video_clock) begin
    if (video_valid && video_ready) begin
      pause = CAMERA ? line_end * LINE_BLANKING : ($$random & 7) == 0;
      if (beat == BEATS - 1) begin
        pause = pause + FRAME_BLANKING + MARKING;
        frames_sent = frames_sent + 1;
      end
      beat <= (beat + 1) % BEATS;
    end else if (!video_valid && pause > 0 && !(MARKING && beat == 0 && frame < frames_sent))
      pause = pause - 1;
    video_valid <= running && pause == 0 && frames_sent < FRAMES;
  end

  task fail(input [8*40-1:0] reason);
    begin
      $$display("FAIL: %0s in frame %0d: word %h", reason, frame, word);
      $$finish;
    end
  endtask

  integer drawn = 0;
  always @(posedge aclk) if (running && OVERLAY) begin
    drawn_ready <= ($$random & 7) != 0;
    if (drawn_valid !== 1'b0 && drawn_ready) begin
      if (drawn_user !== (drawn % BEATS == 0) || drawn_last !== ((drawn + 1) % BEATS_PER_LINE == 0))
        fail("wrong video framing");
      else if (drawn_data !== pixels[drawn])
        fail("wrong video");
      drawn = drawn + 1;
    end
  end

  reg [64*WORDS_EACH-1:0] result;
  integer count = 0, waited = 0, low, high;
  always @(posedge aclk) if (running) begin
    hits_ready <= ($$random & 3) != 0;
    waited = waited + 1;
    if (waited > PATIENCE) fail("no end word");
    else if (^{video_ready, hits_valid} === 1'bx) fail("unknown handshake");
    else if (hits_valid && hits_ready) begin
      if (hits_last === 1'b0) begin
        result = {result, word};
        count = count + 1;
        if (count % WORDS_EACH == 0) begin
          low = 0;
          high = HITS;
          while (low < high)
            if (words[(low + high) / 2] < result) low = (low + high) / 2 + 1;
            else high = (low + high) / 2;
          // A network's corrections can make two hits equal.
          while (low < HITS && seen_in[low] === frame) low = low + 1;
          if (low == HITS || words[low] !== result) fail("unexpected ${result}");
          seen_in[low] = frame;
        end
      end else if (hits_last !== 1'b1 || word !== words[HITS]) fail("wrong end word");
      else if (count !== HITS * WORDS_EACH) fail("missing ${results}");
      else begin
        frame = frame + 1;
        count = 0;
        waited = 0;
      end
    end else if (frame == FRAMES && drawn == FRAMES * BEATS * OVERLAY) begin
      $$display("PASS: %0d frames of %0d ${results}", FRAMES, HITS);
      $$finish;
    end
  end
endmodule
