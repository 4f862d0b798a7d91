"""Seeded damage to a valid file, for fuzzing its parser."""

import random
import re

_WORDS = (
    *("", "0", "-1", "1", "2", "4", "17", "128", "129", "0.5", "-0.0", "1e9", "1e999", "1e-320"),
    *("536870912", "2147483647", "-2147483648", "9" * 30, "9" * 5000, "nan", "inf", "1,5", "0x10"),
    *("null", "true", "no", "[]", "{}", "2024-13-45", "\\ud800", "\\u0000", "é", "²", "a" * 300),
    *"\"',;:.-/\\<>&*!#[]{} \t\r\n\0",
)
_TOKEN = re.compile(rb"-?\d[\d.e+-]*|\w+|.", re.DOTALL)


def mutants(content, count, seed=0):
    """Yield copies with one to three changes: to a number, a word, a stretch or a byte."""
    rng = random.Random(seed)
    for _ in range(count):
        tokens = _TOKEN.findall(content)
        numbers = [place for place, token in enumerate(tokens) if token[-1:].isdigit()]
        for _ in range(rng.choice((1, 1, 2, 3))):
            place = rng.randrange(len(tokens))
            end = min(place + rng.randint(1, 30), len(tokens))
            match rng.randrange(8):
                case 0 | 1 if numbers:
                    tokens[rng.choice(numbers)] = rng.choice(_WORDS[:17]).encode()
                case 2 if numbers:
                    tokens[rng.choice(numbers)] = rng.choice(_WORDS).encode()
                case 3:
                    tokens[place:end] = [b""] * (end - place)
                case 4:
                    tokens[place] = b"".join(tokens[place:end]) + tokens[place]
                case 5:
                    tokens[place] = rng.randbytes(1)
                case _:
                    tokens[place] = rng.choice(_WORDS).encode()
        yield b"".join(tokens)
