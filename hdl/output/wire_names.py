"""Gives the wires that Amaranth and Yosys numbered the names of the signals that they feed.

Only identifiers change, and wires that merely repeat another go. So in

    assign _07_ = _08_ ? payload : word;    assign _08_ = ready;
    assign _01_ = _07_;                     always @(posedge clk) word <= _01_;

one wire is left: `assign word_next = ready ? payload : word`.
"""

import re
from collections import Counter, deque
from collections.abc import Iterator, Mapping

# An escaped identifier ends with a space. The look-behind leaves out `8'hff`, `$signed`, `.port`.
_NAME = r"(?<![\w'$.\\])(?:\\\S+ |[A-Za-z_]\w*)"
_NUMBERED = re.compile(r"_\d+_|\\(port|signal)?\$\S* ")
_DECLARATION = re.compile(
    rf"^  (input|output|inout|wire|reg|function) ((?:signed )?(?:\[\d+:\d+\] )?)({_NAME})", re.M
)
_ASSIGNMENT = re.compile(rf"^ +(?:assign |(?:else )?(?:if \(.*?\) )?)({_NAME})(.*?) (<?=) (.*);$")
_CONNECTION = re.compile(r"^    \.(\\\S+ |\w+)\((.*)\),?$")
_INSTANCE = re.compile(rf"^  ({_NAME}) ({_NAME}) \($")
# The first that an expression has names its wire.
_OPERATIONS = {
    "_(": "case",
    " ? ": "mux",
    " + ": "sum",
    " - ": "difference",
    " * ": "product",
    " == ": "equal",
    " != ": "unequal",
    " < ": "less",
    " <= ": "at_most",
    " > ": "greater",
    " >= ": "at_least",
    "<<": "shifted",
    ">>": "shifted",
    " & ": "and",
    " | ": "or",
    " ^ ": "xor",
    "& ": "all",
    "| ": "any",
    "~ ": "not",
    "! ": "not",
    "- ": "negated",
    "{": "bits",
}


def is_numbered(name: str) -> bool:
    return bool(_NUMBERED.fullmatch(name))


def declared_names(verilog: str) -> list[str]:
    return [name for kind, _, name in _DECLARATION.findall(verilog) if kind in ("wire", "reg")]


def with_named_wires(verilog: str) -> str:
    """`verilog` is as Yosys writes it: flat declarations, and one operation an assignment."""
    modules = {
        match[1]: _without_repeats(match[0])
        for match in re.finditer(rf"(?ms)^module ({_NAME})\(.*?^endmodule\n", verilog)
    }
    names: dict[str, dict[str, str]] = {}
    # A module's name starts with its parent's, so children come first.
    for module in sorted(modules, key=lambda name: -name.count("__")):
        text = "".join(_with_ports_renamed(modules[module], names))
        names[module] = _new_names(text)
        modules[module] = _renamed(text, names[module])
    return "\n".join(modules.values())


def _renamed(text: str, names: Mapping[str, str]) -> str:
    return re.sub(_NAME, lambda name: names.get(name[0], name[0]), text)


def _without_repeats(module: str) -> str:
    """Drop each numbered wire that is another signal of the same width, or that nothing reads."""
    declarations = _DECLARATION.findall(module)
    widths = {name: width for _, width, name in declarations}
    kept = {name for kind, _, name in declarations if kind != "wire" or not is_numbered(name)}
    uses = Counter(re.findall(_NAME, module))
    same, unread = {}, set()
    for wire, source in re.findall(rf"(?m)^  assign ({_NAME}) = (.*);$", module):
        if wire not in kept and widths[wire] == widths.get(source):
            same[wire] = source
        elif wire not in kept and uses[wire] == 2:
            unread.add(wire)
    for wire in same:
        while same[wire] in same:
            same[wire] = same[same[wire]]

    def keep(line: re.Match[str]) -> str:
        return "" if line[1] in same or line[1] in unread else line[0]

    lines = rf"(?m)^  (?:wire (?:signed )?(?:\[\d+:\d+\] )?|assign )({_NAME})(?: = .*)?;\n"
    return _renamed(re.sub(lines, keep, module), same)


def _with_ports_renamed(module: str, names: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    ports: Mapping[str, str] = {}
    for line in module.splitlines(keepends=True):
        if instance := _INSTANCE.match(line):
            ports = names.get(instance[1], {})
        elif line == "  );\n":
            ports = {}
        elif connection := _CONNECTION.match(line):
            line = line.replace(connection[1], ports.get(connection[1], connection[1]), 1)
        yield line


def _new_names(module: str) -> dict[str, str]:
    declarations = _DECLARATION.findall(module)
    # A repeated name comes as `\sum$67 `.
    stems = {
        name: re.sub(r"\$\d+|\W", "", name) for *_, name in declarations if not is_numbered(name)
    }
    stems |= _derived_stems(module, stems)
    taken, counts, names = set(re.findall(_NAME, module)), Counter[str](), {}
    for *_, old in declarations:
        if old not in names and (old.startswith("\\") or is_numbered(old)):
            # An escaped name may be a keyword, so it always gets a number.
            stem = new = stems.get(old, "unused")
            while new in taken or (new == stem and not is_numbered(old)):
                counts[stem] += 1
                new = f"{stem}_{counts[stem] + 1}"
            taken.add(new)
            names[old] = new
    return names


def _derived_stems(module: str, named: Mapping[str, str]) -> dict[str, str]:
    """For each numbered wire, the nearest named signal that it feeds and its part in that."""
    sources: dict[str, list[str]] = {}
    roles = {
        name: {"input": "in", "function": "select", "reg": "held"}[kind]
        for kind, _, name in _DECLARATION.findall(module)
        if kind in ("input", "function", "reg")
    }
    owners, instance = dict(named), ""
    for line in module.splitlines():
        if match := _INSTANCE.match(line):
            instance = match[2].strip("\\ ")
        elif match := _CONNECTION.match(line):
            port = f"{instance}.{match[1]}"
            owners[port], sources[port] = re.sub(r"\W", "_", port), re.findall(_NAME, match[2])
        elif match := _ASSIGNMENT.match(line):
            target, index, operator, value = match.groups()
            sources.setdefault(target, []).extend(re.findall(_NAME, f"{index} {value}"))
            if operator == "<=":
                roles[value] = "next"
            elif role := next((r for sign, r in _OPERATIONS.items() if sign in value), None):
                roles.setdefault(target, role)

    queue = deque(owners)
    while queue:
        signal = queue.popleft()
        for source in sources.get(signal, ()):
            if source not in owners and is_numbered(source):
                owners[source] = owners[signal]
                queue.append(source)
    # What is left leaves by a numbered port, and is named after what it is made from.
    for wire, made_from in sources.items():
        if owner := next((owners[source] for source in made_from if source in owners), None):
            owners.setdefault(wire, owner)
    return {
        wire: f"{owner}_{roles.get(wire, 'value')}"
        for wire, owner in owners.items()
        if is_numbered(wire)
    }
