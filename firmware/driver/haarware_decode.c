/* Output words to boxes. Hits are grouped by the rule in docs/arithmetic.md. */
#include "haarware.h"

#define BROKEN                                                                            \
  (HAARWARE_FAULTS_SHORT_LINE | HAARWARE_FAULTS_LONG_LINE | HAARWARE_FAULTS_EARLY_START | \
   HAARWARE_FAULTS_OVERFLOW)
#define LEVELS (sizeof scales / sizeof scales[0])

enum { LEFT, TOP, RIGHT, BOTTOM, EDGES };

static const uint32_t scales[] = {HAARWARE_LEVEL_SCALES};

/* A word is four fields of 16 bits: a hit's x, y, score and level, or a box's place. */
static uint32_t field(uint64_t word, unsigned number) {
  const uint32_t half = (uint32_t)(number < 2 ? word : word >> 32);
  return number % 2 ? half >> 16 : half & 0xFFFFu;
}

static uint32_t score_of(uint64_t hit) { return field(hit, 2); }
static uint32_t level_of(uint64_t hit) { return field(hit, 3); }
static uint32_t distance(uint32_t a, uint32_t b) { return a > b ? a - b : b - a; }

/* The higher score comes first; then the lower level, y and x, which is the order of the word. */
static int outranks(uint64_t hit, uint64_t other) {
  return score_of(hit) == score_of(other) ? hit < other : score_of(hit) > score_of(other);
}

static uint32_t edge(const haarware_detector *detector, uint64_t hit, unsigned which) {
  const uint32_t side = which < RIGHT ? 0 : field(detector->identity.window_size, which % 2);
  const uint32_t scaled = (field(hit, which % 2) + side) * scales[level_of(hit)];
  return (scaled + (1u << (HAARWARE_SCALE_BITS - 1))) >> HAARWARE_SCALE_BITS;
}

/* Whether a word is a hit inside the frame, for which `edge` cannot overflow. */
static int is_hit(const haarware_detector *detector, uint64_t word) {
  if (level_of(word) >= LEVELS || score_of(word) == 0 || score_of(word) > INT16_MAX) return 0;
  for (unsigned axis = 0; axis < 2; axis++) {
    const uint32_t reach = field(word, axis) + field(detector->identity.window_size, axis);
    const uint32_t limit = field(detector->identity.frame_size, axis) << HAARWARE_SCALE_BITS;
    if (reach > limit / scales[level_of(word)]) return 0;
  }
  return 1;
}

/* The quotient has 16 bits, so a small processor needs no library routine for this. */
static uint32_t rounded_mean(uint64_t sum, uint32_t total) {
  uint64_t rest = sum + total / 2, part = (uint64_t)total << 15;
  uint32_t mean = 0;
  for (uint32_t bit = 1u << 15; bit; bit >>= 1, part >>= 1)
    if (rest >= part) {
      rest -= part;
      mean |= bit;
    }
  return mean;
}

static void set_box(haarware_box *box, uint32_t x, uint32_t y, uint32_t width, uint32_t height,
                    uint32_t score) {
  box->x = (uint16_t)x;
  box->y = (uint16_t)y;
  box->width = (uint16_t)width;
  box->height = (uint16_t)height;
  box->score = score;
}

/* Insert a box behind all that score as much. In a full list, the weakest falls off the end. */
static void keep(const haarware_detector *detector, haarware_frame *frame, uint32_t x, uint32_t y,
                 uint32_t width, uint32_t height, uint32_t score) {
  size_t place = frame->count;
  if (score < detector->min_score) return;
  if (frame->count < frame->capacity)
    frame->count++;
  else
    frame->left_out++;
  for (; place > 0 && frame->boxes[place - 1].score < score; place--) {
    const haarware_box *box = &frame->boxes[place - 1];
    if (place < frame->capacity)
      set_box(&frame->boxes[place], box->x, box->y, box->width, box->height, box->score);
  }
  if (place < frame->capacity) set_box(&frame->boxes[place], x, y, width, height, score);
}

/* Make the best hit's box. Return how many hits remain; they are moved to the front. */
static size_t group_best(const haarware_detector *detector, uint64_t *hits, size_t count,
                         haarware_frame *frame) {
  uint64_t seed = hits[0], sums[EDGES];
  uint32_t around[EDGES], box[EDGES], total = 0;
  size_t remaining = 0;
  for (size_t i = 1; i < count; i++)
    if (outranks(hits[i], seed)) seed = hits[i];
  for (unsigned e = 0; e < EDGES; e++) {
    around[e] = edge(detector, seed, e);
    sums[e] = 0;
  }
  const uint32_t width = around[RIGHT] - around[LEFT], height = around[BOTTOM] - around[TOP];

  for (size_t i = 0; i < count; i++) {
    const uint64_t hit = hits[i];
    for (unsigned e = 0; e < EDGES; e++) box[e] = edge(detector, hit, e);
    const uint32_t across = distance(box[LEFT] + box[RIGHT], around[LEFT] + around[RIGHT]);
    const uint32_t down = distance(box[TOP] + box[BOTTOM], around[TOP] + around[BOTTOM]);
    if (across > width || down > height) {
      hits[remaining++] = hit;
    } else if (2 * across <= width && 2 * down <= height &&
               distance(level_of(hit), level_of(seed)) <= HAARWARE_JOIN_LEVELS) {
      total += score_of(hit);
      for (unsigned e = 0; e < EDGES; e++) sums[e] += score_of(hit) * box[e];
    }
  }
  for (unsigned e = 0; e < EDGES; e++) box[e] = rounded_mean(sums[e], total);
  keep(detector, frame, box[LEFT], box[TOP], box[RIGHT] - box[LEFT], box[BOTTOM] - box[TOP], total);
  return remaining;
}

/* Whether two words are a box inside the frame. */
static int is_box(const haarware_detector *detector, const uint64_t *words) {
  for (unsigned axis = 0; axis < 2; axis++) {
    const uint32_t side = field(words[0], axis + 2);
    if (!side || field(words[0], axis) + side > field(detector->identity.frame_size, axis)) return 0;
  }
  return words[1] >> 32 == 0;
}

haarware_status haarware_decode(const haarware_detector *detector, uint64_t *words, size_t count,
                                haarware_frame *frame) {
  const int has_boxes = (detector->identity.features & HAARWARE_FEATURES_BOXES) != 0;
  const size_t words_each = has_boxes ? 2 : 1;
  frame->count = frame->left_out = 0;
  frame->flags = 0;
  if (count == 0) return HAARWARE_BAD_PACKET;
  const uint64_t end = words[--count];
  if (end >> 40 || count % words_each || (uint32_t)end != count / words_each)
    return HAARWARE_BAD_PACKET;
  frame->flags = (uint32_t)(end >> 32);
  if (frame->flags & BROKEN) return HAARWARE_BROKEN_FRAME;
  for (size_t i = 0; i < count; i += words_each)
    if (!(has_boxes ? is_box(detector, &words[i]) : is_hit(detector, words[i])))
      return HAARWARE_BAD_PACKET;

  if (has_boxes)
    for (size_t i = 0; i < count; i += 2)
      keep(detector, frame, field(words[i], 0), field(words[i], 1), field(words[i], 2),
           field(words[i], 3), (uint32_t)words[i + 1]);
  else
    while (count) count = group_best(detector, words, count, frame);
  return HAARWARE_OK;
}
