"""A race-free OpenCL kernel with nests of divergent loops, barriers, local memory, wave operations,
atomics, calls, and 64-bit and float loop variables."""
import random
import re
from collections.abc import Callable


def rich_kernel(seed: int) -> str:
    R = random.Random(seed); pick = R.choice; count = [0]
    has = {k: R.random() < p for k, p in {"wave": .45, "atomic": .4, "call": .45, "lds": .6, "wide": .6, "real": .6, "array": .3, "asm": .15}.items()}
    uniform = ["u", "w", "n"]; counters: list[str] = []; state = {"func": False, "plain": False}
    def new(p: str) -> str: count[0] += 1; return f"{p}{count[0]}"
    def var() -> str: return pick(["a", "b", "d", "a", "b", "id", pick(uniform)] + counters[-2:] * 2)
    def val() -> str:
        x, y = var(), pick([var(), str(R.randrange(1, 99))])
        o = [f"({x} + {y})", f"({x} ^ {y} >> 2)", f"({x} * 5 - {y})", f"data[({x} * 37 + {y}) & 1023]", f"data[({x} ^ a) & 1023]", f"mix({x} + {y})"]
        if has["wide"]: o += ["(uint)(q >> 21)"]
        if has["real"]: o += ["(BITS(f) >> 7)"]
        if has["lds"]: o += [f"table[({x} + {y}) & 63]"]
        if has["array"]: o += [f"own[{x} & 7]"]
        return pick(o)
    def cond(k: int = 0) -> str:
        r = R.random()
        if k < 1 and r < .2: return f"({cond(1)} {pick(['&&', '||'])} {cond(1)})"
        if r < .35: return pick([f"(n >> {R.randrange(9)} & 1)", f"(u & {1 << R.randrange(9)})", f"(w % 5 == {R.randrange(5)})"])
        if r < .45 and has["real"]: return pick(["(f < 0.7f)", "(g > 1.1)", "!(f >= unit(a))"])
        x = val()
        return pick([f"({x} >> 1 & 1)", f"({x} % 7 < 3)", f"(({x} & 15) != 3)", f"(({x} & 7) == 1)"])
    def rare() -> str: return f"((data[({var()} + a) & 1023] & {pick([3, 7, 7, 15])}) == 1)"
    def simple() -> str:
        o = [f"{pick('abd')} += {val()};", f"a = a * 1664525 + {val()};", f"b = mix(b) ^ {val()};", f"d += {val()} / ({val()} | 1);", f"out[id * 16 + {R.randrange(4)}] += {val()};"]
        if has["wide"]: o += [f"q = q * 6364136223846793005ul + {val()};"]
        if has["real"]: o += [f"f = f * 0.5f + unit({val()});", "g = g * 0.25 + f;", f"v.{pick('xyzw')} += f; v = v.yzwx * 0.5f;"]
        if has["lds"]: o += [f"mine[id & 63] += {val()};"]
        if has["array"]: o += [f"own[{val()} & 7] ^= {val()};"]
        if has["call"]: o += [f"a ^= pure({val()}, {var()});"]
        if has["asm"]: o += [f'__asm("v_xor_b32 %0, %1, %2" : "=v"(d) : "v"({var()}), "v"(d));']
        if not state["plain"]:
            if has["atomic"]: o += [f"__atomic_fetch_add(out + 4096 + ({val()} & 7), {val()}, 0);", f"b += __atomic_fetch_xor(out + id * 16 + 5, {val()}, 0);"]
            if has["call"]: o += [f"effect(out + id * 16 + 6, {val()});"]
            if has["wave"]: o += [f"b += (uint)(__builtin_amdgcn_ballot_w64({cond(1)}) * 0x9e3779b97f4a7c15ul >> 32);", f"d += __builtin_amdgcn_readfirstlane({val()});",
                                  "a += __builtin_popcountl(__builtin_amdgcn_ballot_w64(1));", f"b ^= __builtin_amdgcn_ds_bpermute((id ^ 1) << 2, {val()});"]
        return pick(o)
    def some(lo: int, hi: int) -> str: return " ".join(simple() for _ in range(R.randint(lo, hi)))
    def leave() -> str: return pick(["break;"] * 5 + ["continue;"] * 2 + ["goto done;"] * (state["func"] or not has["lds"]))
    def body(depth: int, n: int) -> str:
        o = []
        for _ in range(n):
            r = R.random()
            if r < .5: o.append(some(1, 2))
            elif r < .62: o.append(f"if ({cond()}) {{ {some(1, 2)} }}" + pick(["", f" else {{ {some(1, 2)} }}"]))
            elif r < .78: o.append(f"if ({rare()}) {{ {some(0, 3)} {leave()} }}")
            elif r < .84: o.append(f"{{ uint t[2] = {{{val()}, {val()}}}; if ({rare()}) {{ {some(1, 3)} b += t[0]; break; }} a += t[1]; }}")
            elif r < .9: o.append(f"switch ({val()} & 3) {{ case 0: {simple()} {pick(['break;', '', 'continue;'])} case 2: {simple()} break; default: {simple()} }}")
            elif depth < 3: o.append(pick([meld, inner])(depth + 1))
        return " ".join(o)
    def loop(head: str, c: str, content: Callable[[], str]) -> str:
        counters.append(c); text = content(); counters.pop()
        return f"\n_Pragma(\"nounroll\") {head} {{ {text} }}\n"
    def inner(depth: int, n: int = 0) -> str:
        c = new("j"); n = n or R.randint(1, 4); bound = pick([f"({val()} & 15)", "(data[a & 1023] & 31)", "(n & 15) + 9", "40"])
        kinds = ["int", "int", "first"] + ["wide", "pointer"] * has["wide"] + ["real", "double"] * has["real"]
        kind = pick(kinds); end = f"a = mix(a + 1); if ({rare()}) break;" if R.random() < .6 else ""
        if kind == "int": return loop(f"for (uint {c} = 0, e{c} = {bound}; {c} < e{c}; {c}++)", c, lambda: body(depth, n) + end)
        if kind == "first": return loop(f"for (int s{c} = {pick([val(), 'w', 'u'])} & 63, {c} = s{c}, e{c} = s{c} + {bound}; {c} < e{c}; {c}++)", c, lambda: f"if ({c} {pick(['==', '!='])} s{c}) {{ {some(1, 3)} }} else {{ {some(0, 2)} }}" + body(depth, 1) + end)
        if kind == "wide": return loop(f"for (ulong {c} = 0xfffffffcul, e{c} = {c} + {bound}; {c} < e{c}; {c}++)", f"(uint)({c} ^ {c} >> 32)", lambda: body(depth, n) + end)
        if kind == "pointer": return loop(f"for (global const uint *{c} = data + ({val()} & 511); *{c} & 7; {c}++)", f"(*{c})", lambda: body(depth, n))
        t = "float" if kind == "real" else "double"
        return loop(f"for ({t} {c} = unit({val()}); {c} < 3.f; {c} += 0.03f + unit(data[a & 1023]) * 0.5f)", f"(uint)({c} * 99)", lambda: body(depth, n) + end)
    def nest(depth: int) -> str:
        c = new("i"); old = state["plain"]; state["plain"] = R.random() < .8
        head = pick([f"for (uint {c} = 0; {c} < (n & 7) + 3; {c}++)", f"for (uint {c} = id; {c} < 1000 + (n & 63); {c} += 128)", f"for (uint {c} = 0, e{c} = id % 7 + (n & 3); {c} < e{c}; {c}++)"])
        def content() -> str:
            x = inner(depth + 2, R.randint(3, 5))
            if R.random() < .25: x = f"if ({cond()}) {{ {x} }}"
            if R.random() < .2: x += inner(depth + 2)
            return some(0, 1) + x + pick(["", "", some(1, 1), f"if ({rare()}) {leave()}", f"u += {c if '= 0' in head else 3};"])
        text = loop(head, c, content); state["plain"] = old
        return text
    def mutated(t: str) -> str:
        t = re.sub(r"(?<=[+^] )(?<!16 \+ )\d\d?\b", lambda m: str(R.randrange(1, 60)) if R.random() < .5 else m[0], t)
        if R.random() < .6: t = re.sub(r"\b[bd]\b", lambda m: "bd"[m[0] == "b"], t)
        return t
    def meld(depth: int) -> str:
        old = state["plain"]; state["plain"] = R.random() < .85
        if R.random() < .5: x = f"if ({cond(1)}) {{ d += {val()} / ({val()} | 1); {some(1, 3)} }} {some(1, 3)}"
        else:
            c = new("m"); x = f"uint {c} = {val()} & 511, z{c}; do {{ z{c} = data[{c}]; {c} += 1; b += z{c} / ({var()} | 1); {pick(['', 'f = f * 0.5f + unit(b);', 'q = q * 77 + b;', 'd = mix(d + 11);'])} }} while (z{c} & 7);"
        state["plain"] = old
        return f"\nif (data[({var()} + id) & 1023] & 4) {{ {x} }} else {{ {mutated(x)} }}\n"
    def top() -> str:
        r = R.random()
        if r < .45: return nest(0)
        if r < .6: return meld(1)
        if r < .8: return inner(1)
        return f"if ({cond()}) {{ {pick([nest, inner])(0)} {some(0, 1)} }}"
    start = "uint b = mix(id), d = id >> 3, u = data[7], w = data[9], own[8] = {1, 2, 3, id}; ulong q = id; float f = unit(id); double g = 1; float4 v = 0;"
    total = "a + 3 * b + 5 * d + 7 * u + (uint)(q ^ q >> 32) + BITS(f) + BITS(g) + BITS(v.x + v.z) + own[a & 7]"
    text = """#define FN static __attribute__((noinline))
FN uint pure(uint x, uint y) { while (x & 3) x = x >> 1 ^ (y >>= 1); return x + y; }
FN void effect(global uint *p, uint x) { if (x & 1) *p = *p * 3 + x; }
"""
    if has["call"]:
        state["func"] = True
        text += f"FN uint deep(global const uint *data, global uint *out, local uint *table, local uint *mine, uint id, uint a, uint n) {{ {start} {top()} done: return {total}; }}\n"
        state["func"] = False
    sync = "__builtin_amdgcn_fence(3, \"workgroup\"); __builtin_amdgcn_s_barrier(); __builtin_amdgcn_fence(2, \"workgroup\");"
    parts = [top() + some(0, 1) for _ in range(R.randint(1, 2))]
    if has["call"]: parts.insert(R.randint(0, 1), f"if ({cond()}) b += deep(data, out, table, mine, id, a, n);")
    main = "\n".join(parts)
    if has["lds"]:
        swap = f"{sync} table[id & 63] = a + mine[(id + 33) & 63]; {sync}"
        main = f"table[id & 63] = a; mine[id & 63] = 0; {sync}" + pick([f"{main} {swap} a += table[b & 63];", f"_Pragma(\"nounroll\") for (uint r = 0; r < 2 + (n & 1); r++) {{ {main} {swap} }}"])
    return text + f"RUN {{ local uint table[64], mine[64]; uint id = LANE, a = data[id]; {start}\n{main}\ndone: out[id * 16 + 8] = {total}; }}\n"

