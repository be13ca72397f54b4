"""Runs a kernel's real PTX: it is translated to C, and compiled by the system's `cc`.

This checks the compiler's output and the alignment of each access, and counts the instructions that
the threads execute. It does not model the assembler. As a plugin, `-p ptx_machine`, it takes the
place of the emulated device's kernels.
"""

import ctypes
import hashlib
import re
import subprocess
import tempfile
import threading
from collections import Counter
from functools import cache
from pathlib import Path

import emulated_kernels

from stoker._jit import cache as kernel_cache
from stoker._jit.loading import ptx_recipe

executed = Counter()  # by kernel

_PRELUDE = r"""
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
typedef uint8_t u8, b8; typedef uint16_t u16, b16; typedef uint32_t u32, b32;
typedef uint64_t u64, b64;
typedef int8_t s8; typedef int16_t s16; typedef int32_t s32; typedef int64_t s64;
typedef float f32; typedef double f64; typedef _Float16 f16; typedef _Bool pred;
typedef __int128 s128; typedef unsigned __int128 u128;
#define BITS(F, U) \
    static inline F as_##F(u64 x) { U u = x; F f; memcpy(&f, &u, sizeof f); return f; } \
    static inline u64 of_##F(F f) { U u; memcpy(&u, &f, sizeof f); return u; }
BITS(f16, u16) BITS(f32, u32) BITS(f64, u64)
#define SATURATED(T, x, low, high) \
    (isnan(x) ? 0 : (x) <= (low) ? (T)(low) : (x) >= (f64)(high) ? (T)(high) : (T)(x))
enum { LOCAL = 1 << 14, STACK = 1 << 17 };
static _Alignas(16) u8 shared[48 << 10], locals[1024][LOCAL];
static u8 *local;
static u64 tid_x, ctaid_x, ctaid_y, nctaid_x, launch, count, finished, misaligned, carry;
static ucontext_t scheduler, threads[1024];
static inline void *at(u64 address, int size) {
    misaligned |= address % size;
    return (void *)address;
}
"""
_RUN = """
static void fibre(void) { u64 argument[2] = {launch}; ENTRY(0, argument); finished++; }
s64 run(u64 address, u64 grid_x, u64 grid_y, u64 block) {
    u8 *stacks = HAS_BARRIERS ? malloc(block * STACK) : 0;
    launch = address, nctaid_x = grid_x, count = misaligned = 0;
    for (ctaid_y = 0; ctaid_y < grid_y; ctaid_y++) for (ctaid_x = 0; ctaid_x < grid_x; ctaid_x++) {
        memset(shared, 0xCD, HAS_BARRIERS ? sizeof shared : 0);
        for (u64 n = 0; n < block && HAS_BARRIERS; n++) {
            getcontext(&threads[n]);
            threads[n].uc_stack = (stack_t){.ss_sp = stacks + n * STACK, .ss_size = STACK};
            threads[n].uc_link = &scheduler;
            makecontext(&threads[n], fibre, 0);
        }
        for (finished = 0; !finished;) for (tid_x = block; tid_x--;) {
            local = locals[tid_x];
            if (HAS_BARRIERS) swapcontext(&scheduler, &threads[tid_x]); else fibre();
        }
    }
    free(stacks);
    return misaligned ? -1 : count;
}
"""
_FUNCTION = re.compile(
    r"^(?:\.visible \.entry|\.func)\s+(?:\([^)]*\)\s*)?([\w$]+)\(([^)]*)\)[^{;]*^\{$(.*?)^\}$",
    re.MULTILINE | re.DOTALL,
)
_TYPE = re.compile(r"[usbf](8|16|32|64)|pred")
_ROUNDINGS = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
_SIGNS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPPOSITES = {"eq": "ne", "ne": "eq", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
_ON_REALS = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "fma": "fma{f}({0}, {1}, {2})",
    "neg": "-{0}",
    "abs": "fabs{f}({0})",
    "rcp": "1 / {0}",
    "min": "fmin{f}({0}, {1})",
    "max": "fmax{f}({0}, {1})",
    "copysign": "copysign{f}({1}, {0})",
    "sqrt": "sqrt{f}({0})",
    "rsqrt": "1 / sqrt({0})",
    "ex2": "exp2({0})",
    "lg2": "log2({0})",
}
_ON_INTEGERS = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "neg": "-{0}",
    "abs": "{0} < 0 ? -{0} : {0}",
    "div": "{1} ? {0} / {1} : -1",
    "rem": "{1} ? {0} % {1} : -1",
    "not": "~{0}",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "popc": "__builtin_popcountll({0})",
    "min": "{0} < {1} ? {0} : {1}",
    "max": "{0} > {1} ? {0} : {1}",
    "clz": "{0} ? __builtin_clzll({0}) - (64 - {n}) : {n}",
    "shl": "(u32){1} < {n} ? (u64){0} << (u32){1} : 0",
    "shr": "(s128){0} >> ((u32){1} < {n} ? (u32){1} : {n})",
    "bfe": "(u64){0} >> {1} & (((u128)1 << {2}) - 1)",
    "shf": "((u64){1} << 32 | {0}) << ({2} & 31) >> 32",
}


def _name(text):
    return re.sub(r"[$.]", "_", text.replace("%", "" if "." in text else "_"))


def _read(operand, kind):
    literal = re.sub(r"^0[fd]", "0x", operand)
    return f"as_{kind}({_name(literal)})" if kind[0] == "f" else f"(({kind}){_name(literal)})"


def _write(operand, kind, value):
    return f"{_name(operand)} = {f'of_{kind}' if kind[0] == 'f' else f'({kind})'}({value});"


def _parts(operand):
    return re.findall(r"[^\s,{}]+", operand)


def _memory(operation, marks, kind, operands):
    place, values = operands if operation == "st" else operands[::-1]
    values, kind = _parts(values), kind.replace("f", "b")
    address = f"(u64){_name(place[1:-1])}"
    for space in {"shared", "local"} & marks:
        address = f"(u64){space} + (u32)({address})"
    lines = [f"{kind} *p = at({address}, {len(values)} * sizeof *p);"]
    for lane, value in enumerate(values):
        is_store = operation == "st"
        lines += [
            f"p[{lane}] = {_read(value, kind)};" if is_store else f"{_name(value)} = p[{lane}];"
        ]
    return "{" + " ".join(lines) + "}"


def _move(kind, target, source):
    targets, sources = _parts(target), _parts(source)
    width = int(kind[1:] if kind != "pred" else 1) // max(len(targets), len(sources))
    if len(sources) > 1:
        shifted = (f"(u64){_read(it, f'u{width}')} << {n * width}" for n, it in enumerate(sources))
        return _write(target, kind, " | ".join(shifted))
    whole = _read(source, kind := kind.replace("f", "b"))
    kind = f"u{width}" if len(targets) > 1 else kind
    return "".join(_write(it, kind, f"{whole} >> {n * width}") for n, it in enumerate(targets))


def _conversion(marks, kinds, target, source):
    value = _read(source, kinds[1])
    for rounding in _ROUNDINGS.keys() & marks:
        value = f"{_ROUNDINGS[rounding]}({value})"
    if kinds[1][0] == "f" != kinds[0][0]:
        limit = f"INT{kinds[0][1:]}"
        limits = f"{limit}_MIN, {limit}_MAX" if kinds[0][0] == "s" else f"0, U{limit}_MAX"
        value = f"SATURATED({kinds[0]}, {value}, {limits})"
    return _write(target, kinds[0], value)


def _comparison(test, kind, left, right):
    if test in ("nan", "num"):
        return f"{'!' * (test == 'num')}isunordered({left}, {right})"
    if test.endswith("u"):
        return f"!({_comparison(_OPPOSITES[test[:2]], kind, left, right)})"
    is_real_unequal = test == "ne" and kind[0] == "f"
    return (
        f"islessgreater({left}, {right})" if is_real_unequal else f"{left} {_SIGNS[test]} {right}"
    )


def _integer_sum(operation, marks, kind, target, values):
    """Products, and sums with a carry."""
    width, is_wide = int(kind[1:]), "wide" in marks
    result = f"{kind[0]}{2 * width}" if is_wide else kind
    first, *rest = (f"(s128){_read(it, kind)}" for it in values[:2])
    if operation[:3] in ("mul", "mad"):
        first = f"({result})({first} * {rest[0]} >> {width * ('hi' in marks)})"
        rest = [f"(s128){_read(it, result)}" for it in values[2:]]
    terms = [first, *rest, *["carry"] * operation.endswith("c")]
    total = (" - " if operation.startswith("sub") else " + ").join(terms)
    noted = f"carry = t >> {width} & 1;" * ("cc" in marks)
    return f"{{s128 t = {total}; {_write(target, result, 't')} {noted}}}"


def _instruction(text, jumps):
    opcode, _, rest = text.partition(" ")
    operation, *modifiers = opcode.split(".")
    operands = [it.strip() for it in re.findall(r"\s*(\{[^}]*\}|[^,]+)", rest)]
    kinds, marks = [it for it in modifiers if _TYPE.fullmatch(it)], set(modifiers)
    match operation:
        case "ret" | "exit":
            return "return;"
        case "bra":
            return f"goto {_name(rest)};"
        case "brx":
            cases = (f"case {n}: goto {_name(it)};" for n, it in enumerate(jumps[operands[1]]))
            return f"switch ({_read(operands[0], 'u32')}) {{{' '.join(cases)}}}"
        case "bar":
            return "swapcontext(&threads[tid_x], &scheduler);"
        case "call":
            result, name, given = re.fullmatch(r"(?:\((\w+)\), )?([\w$]+), \((.*)\)", rest).groups()
            return f"{_name(name)}({result or 0}, {given});"
        case "ld" | "st":
            return _memory(operation, marks, kinds[0], operands)
        case "atom":
            [combining] = _ON_INTEGERS.keys() & marks
            before = _memory("ld", marks, kinds[0], ["old", operands[1]])
            after = _memory("st", marks, kinds[0], [operands[1], "new"])
            added = _write(
                "new",
                kinds[0],
                _ON_INTEGERS[combining].format(
                    *(_read(it, kinds[0]) for it in ("old", operands[2]))
                ),
            )
            return f"{{u64 old, new; {before} {added} {after} {_name(operands[0])} = old;}}"
        case "mov":
            return _move(kinds[0], *operands)
        case "cvta":
            base = next((f"(u64){it}" for it in ("local", "shared") if it in marks), "0")
            sign = "-" if "to" in marks else "+"
            return _write(operands[0], kinds[0], f"{_read(operands[1], kinds[0])} {sign} {base}")
        case "cvt":
            return _conversion(marks, kinds, *operands)
    (target, *sources), [kind] = operands, kinds
    values = [_read(it, kind) for it in sources]
    if operation == "setp":
        return _write(target, "pred", _comparison(modifiers[0], kind, *values))
    if operation == "selp":
        return _write(target, kind, f"{_name(sources[2])} ? {values[0]} : {values[1]}")
    if kind[0] == "f":
        return _write(target, kind, _ON_REALS[operation].format(*values, f="f" * (kind == "f32")))
    if operation in ("mul", "mad", "madc", "addc", "subc") or "cc" in marks:
        return _integer_sum(operation, marks, kind, target, sources)
    if (operation, kind) == ("not", "pred"):
        return _write(target, kind, f"!{values[0]}")
    assert operation != "shf" or marks >= {"l", "wrap"}, text
    assert operation != "bfe" or kind[0] == "u", text
    return _write(target, kind, _ON_INTEGERS[operation].format(*values, n=kind[1:]))


def _statements(body, depots):
    body = re.sub(r"\s+", " ", body)
    tables = re.compile(r"([\w$]+): \.branchtargets ([^;]*);")
    jumps = {name: _parts(targets) for name, targets in tables.findall(body)}
    for text in re.findall(r"[{}]|[\w$]+:|[^\s;][^;]*", tables.sub("", body)):
        if text in "{}":
            yield text
        elif text.endswith(":"):
            yield f"{_name(text)};"
        elif declared := re.fullmatch(r"\.reg \.\w+ (.*)", text):
            for name, count in re.findall(r"([%$\w]+)(?:<(\d+)>)?", declared[1]):
                numbers = range(int(count)) if count else [""]
                yield f"u64 {', '.join(f'{_name(name)}{n} = 0' for n in numbers)};"
        elif declared := re.fullmatch(r"\.local .* (\w+)\[(\d+)\]", text):
            yield f"enum {{ {declared[1]} = {sum(depots)} }};"
            depots.append(-(-int(declared[2]) // 16) * 16)
        elif text.startswith(".param"):
            yield f"_Alignas(16) u64 {text.split()[-1].partition('[')[0]}[4];"
        elif not text.startswith("."):
            negation, guard, text = re.fullmatch(r"(?:@(!?)(\S+) )?(.*)", text).groups()
            condition = f"if ({negation}{_name(guard)}) " if guard else ""
            yield f"count++; {condition}{{{_instruction(text.strip(), jumps)}}}"


def translated(ptx, entry):
    """Returns C that defines `run`."""
    ptx, depots = re.sub(r"[ \t]*//.*", "", ptx), []
    lines = [_PRELUDE, f"#define HAS_BARRIERS {int('.shared' in ptx or 'bar.sync' in ptx)}"]
    lines += [f"#define ENTRY {entry}", "enum { stoker_shared };"]
    for name, size, values in re.findall(r"\.global .* ([\w$]+)\[(\d+)\]( = \{.*\})?;", ptx):
        values *= "$" not in values  # addresses are only in Numba's exceptions, which nobody reads
        lines.append(f"static _Alignas(16) u8 {_name(name)}[{size}]{values};")
    functions = {}
    for name, parameters, body in _FUNCTION.findall(ptx):
        given = "".join(f", u64 *{_name(it)}" for it in re.findall(r"[\w$]+_param_\d+", parameters))
        functions[f"static void {_name(name)}(u64 *func_retval0{given})"] = body
    lines += [f"{head};" for head in functions]
    for head, body in functions.items():
        lines += [head, "{", *_statements(body, depots), "}"]
    return "\n".join([*lines, f'_Static_assert({sum(depots)} <= LOCAL, "");', _RUN])


def ptx_of(kernel):
    return kernel_cache.stored(*ptx_recipe(kernel)).decode()


@cache
def runner(kernel):
    """Is to the PTX what `emulated_kernels.runner` is to the kernel's source."""
    source, lock = translated(ptx_of(kernel), kernel.name), threading.Lock()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{kernel.name}.so")

        def make():
            flags = ["-O1", "-w", "-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off"]
            command = ["cc", *flags, "-shared", "-fPIC", "-xc", "-", "-o", path, "-lm"]
            subprocess.run(command, input=source, text=True, check=True)
            return path.read_bytes()

        digest = hashlib.sha256(source.encode()).hexdigest()[:16]
        path.write_bytes(kernel_cache.stored(f"translated_{kernel.name}-{digest}", make))
        function = ctypes.CDLL(str(path)).run
    function.argtypes, function.restype = [ctypes.c_int64] * 4, ctypes.c_int64

    def run(grid, block, launch):
        with lock:
            if (count := function(launch, *grid, block)) < 0:
                raise emulated_kernels.DeviceFault(f"the kernel {kernel.name} misaligns an access")
            executed[kernel.name] += count

    return run


def pytest_configure():
    emulated_kernels.runner = runner
