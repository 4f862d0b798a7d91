"""C headers: the register map, and what a program should expect of one circuit."""

import re

from haarware.grouping import JOIN_LEVELS, LEVEL_SCALES, OVERHANG, SCALE_BITS
from haarware.hdl.system.plan import Plan
from haarware.hdl.video.register_map import MAGIC, MAILBOX_BOXES, MAILBOX_OFFSET, REGISTERS, VERSION


def registers_header() -> str:
    """`haarware_registers.h`, which is the same for every circuit."""
    lines = [
        f"#define HAARWARE_MAGIC 0x{MAGIC:08X}u",
        f"#define HAARWARE_MAP_VERSION {VERSION}u",
    ]
    for register in REGISTERS:
        name = register.name.upper()
        lines += ["", f"/* {register.meaning.replace('`', '')} ({register.access}). */"]
        lines.append(f"#define HAARWARE_REG_{name} 0x{register.offset:02X}u")
        for field_name, field in register.layout:
            macro = f"#define HAARWARE_{name}_{field_name.upper()}"
            if field.width == 1:
                lines.append(f"{macro} 0x{1 << field.offset:02X}u")
            elif field.width < 32:
                lines.append(
                    f"{macro}(word) ((word) >> {field.offset} & 0x{2**field.width - 1:X}u)"
                )
    rows = (LEVEL_SCALES[start : start + 6] for start in range(0, len(LEVEL_SCALES), 6))
    lines += [
        "",
        "/* Each box in the mailbox is its two output words, low halves first. */",
        f"#define HAARWARE_MAILBOX_OFFSET 0x{MAILBOX_OFFSET:X}u",
        f"#define HAARWARE_MAILBOX_BOXES {MAILBOX_BOXES}u",
        "",
        "/* The constants of the grouping rule. */",
        f"#define HAARWARE_JOIN_LEVELS {JOIN_LEVELS}u",
        f"#define HAARWARE_SCALE_BITS {SCALE_BITS}",
        "#define HAARWARE_LEVEL_SCALES \\",
        ", \\\n".join("  " + ", ".join(f"{scale}u" for scale in row) for row in rows),
    ]
    return _guarded("haarware_registers", "The registers of a Haarware detector.", lines)


def identity_header(plan: Plan) -> str:
    """`NAME_identity.h`, with an initialiser for the driver's `haarware_identity`."""
    name, values = plan.options.name, plan.register_values
    least = values["threshold"] if plan.options.boxes else plan.cascade.min_score
    fields = ("features", "model_hash", "frame_size", "window_size")
    registers, cascade = ", ".join(f"0x{values[field]:08X}u" for field in fields), plan.cascade
    overhang = OVERHANG * bool(cascade.border or (cascade.network and cascade.network.corrects))
    classes = zip(cascade.classes or [""], cascade.object_sizes, strict=True)
    lines = [
        '#include "haarware.h"',
        "",
        f"static const haarware_class {name}_classes[] = {{",
        *(f"  {{{_string(label)}, {width}, {height}}}," for label, (width, height) in classes),
        "};",
        f"#define {name.upper()}_IDENTITY \\",
        f"  {{ {registers}, {name}_classes, {cascade.class_count}, {overhang} }}",
        f"#define {name.upper()}_MIN_SCORE {least}u",
    ]
    return _guarded(f"{name}_identity", f"What haarware_probe should find in {name}.", lines)


def _string(text: str) -> str:
    """A C string, in which all but letters, digits and spaces are escaped."""
    escaped = re.sub(rb"[^\w ]", lambda byte: b"\\%03o" % ord(byte[0]), text.encode())
    return f'"{escaped.decode()}"'


def _guarded(name: str, purpose: str, lines: list[str]) -> str:
    guard = f"{name.upper()}_H"
    head = [f"/* {purpose} Generated; do not edit. */", f"#ifndef {guard}", f"#define {guard}", ""]
    return "\n".join([*head, *lines, "", "#endif", ""])
