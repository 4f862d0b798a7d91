"""A plain reading of "Grouping" in docs/arithmetic.md, with no code from the product."""


def edges(hit, window, sizes=()):
    level, x, y, _, kind = (*hit, 0)[:5]
    (width, height), (w, h) = window, sizes[kind] if sizes else window
    halves = 2 * x + width - w, 2 * y + height - h, 2 * x + width + w, 2 * y + height + h
    return [(value * (2**12 * 5**level // 4**level) + 2**12) >> 13 for value in halves]


def boxes(hits, window, sizes=(), frame=(2**62, 2**62)):
    """Every (x, y, width, height, score), and class if hits have one, the highest score first."""
    remaining = sorted(map(tuple, hits), key=lambda h: (-h[3], h[0], h[2], h[1], h[4:]))
    found = []
    while remaining:
        seed, members, rest = remaining[0], [], []
        left, top, right, bottom = edges(seed, window, sizes)
        w, h = right - left, bottom - top
        for hit in remaining:
            own = edges(hit, window, sizes)
            across, down = abs(own[0] + own[2] - left - right), abs(own[1] + own[3] - top - bottom)
            close = 2 * across <= w and 2 * down <= h and abs(hit[0] - seed[0]) <= 2
            if hit[4:] != seed[4:]:
                rest += [] if close else [hit]
            elif close:
                members.append((hit[3], own))
            elif across > w or down > h:
                rest.append(hit)
        total = sum(score for score, _ in members)
        left, top, right, bottom = (
            (sum(score * own[side] for score, own in members) + (total >> 1)) // total
            for side in range(4)
        )
        left, top, right, bottom = (
            max(left, 0),
            max(top, 0),
            min(right, frame[0]),
            min(bottom, frame[1]),
        )
        if left < right and top < bottom:
            found.append((left, top, right - left, bottom - top, total, *seed[4:]))
        remaining = rest
    return sorted(found, key=lambda box: -box[4])
