"""The limits of Sprout, and of the programs that `run` hosts."""

import json
from collections.abc import Callable

from harness import ANY_TOOL, KIB, MIB, Limit, Project, listed, nested, padded

Attempt = Callable[[Project, int], str]
WORKFLOW = "use std/workflow\n"


def checks(source: Callable[[int], str]) -> Attempt:
    return lambda project, size: project.run("check", project.write("a.sprout", source(size)), "--json")


def runs(source: Callable[[int], str], tools: str = "") -> Attempt:
    def attempt(project: Project, size: int) -> str:
        project.write("a.tools.toml", tools.replace("@", str(size)))
        return project.run("run", project.write("a.sprout", source(size)), "--json")

    return attempt


def judges(condition: str, text: Callable[[int], str]) -> Attempt:
    def attempt(project: Project, size: int) -> str:
        rules = f'tool t (s: str) -> json : 0\nvalue v on t (s: str) = {condition} else refuse "No."'
        call = {"id": "1", "function": {"name": "t", "arguments": json.dumps({"s": text(size)})}}
        talk = project.write("talk.json", json.dumps([{"role": "assistant", "tool_calls": [call]}]))
        return project.run("audit", project.write("a.sprout", rules), talk, "--json")

    return attempt


def each(count: int, item: str, separator: str = "\n") -> str:
    return separator.join(item.replace("@", str(nth)) for nth in range(count))


def uses(project: Project, files: int) -> str:
    for nth in range(files - 1):
        project.write(f"{nth}.sprout", "")
    return project.run("check", project.write("a.sprout", each(files - 1, 'use "@.sprout"')), "--json")


def problems(project: Project, count: int) -> str:
    return listed(checks(lambda count: each(count, "fn f@ () -> int = true"))(project, count))


def starts(project: Project, size: int) -> str:
    lines = project.write("lines.jsonl", padded('{"id":1,"a":"@"}', size))
    return project.run("start", project.write("a.sprout", "1"), lines)


def sends(project: Project, size: int) -> str:
    project.run("run", project.write("a.sprout", "1"))
    return project.run("send", "a", "t" * size, "--id", "1")


def sparse(command: str) -> Attempt:
    def attempt(project: Project, size: int) -> str:
        with (project.folder / project.write("a", ";;")).open("ab") as file:
            file.truncate(size)
        return project.run(*command.split())

    return attempt


def machine(states: int) -> str:
    moves = "\n".join(f"  t{nth}: s{nth} -> s{nth + 1}" for nth in range(states - 1))
    return f"machine m = {{ {each(states, 's@', ', ')} }}\n{moves}"


def doubling(levels: int) -> str:
    pairs = (f"type T{nth + 1} = {{ a: T{nth}, b: T{nth} }}" for nth in range(levels))
    return "\n".join(["type T0 = { a: int }", *pairs])


def templates(depth: int) -> str:
    chain = (f"template t{nth + 1} () = t{nth}()" for nth in range(depth - 1))
    return "\n".join(["template t0 () = 1", *chain, f"must(enact(quote( t{depth - 1}() )))"])


def enacts(depth: int) -> str:
    return f'verb #V (n: int) -> json : 0 = if n == 0 then 0 else must(enact(parse("#V {{n - 1}}")))\n#V {depth}'


def subtasks(depth: int) -> str:
    child = "must(first(#DELEGATE [task(#V (n - 1))] ({ within: 1h, need: 1, retries: 0 }))).value"
    return f"{WORKFLOW}verb #V (n: int) -> json : 0 = if n == 0 then 0 else {child}\n#V {depth}"


def times(count: int, body: str) -> str:
    return f"for i: int in range(0, {count}) ( {body} )"


def scrambled(size: int) -> str:
    return format(3 ** (size * 2 // 3), "b")[:size].translate(str.maketrans("01", "ab"))


SOURCE, NESTING = "A program's source", "Nesting of an expression"
PUT, NAP = 'cap-store-put "k" "v"', "verb #NAP () -> nil : 0 = cap-sleep 1h\n"
DELETE = 'cap-store-delete "k"'
ANSWERS = "[t]\ncommand = ['head', '-c', '@', '/dev/zero']"
CALLS_T = "tool t () -> str : 0\nlen(cap-t)"

LIMITS = [
    Limit(SOURCE, checks(lambda n: padded(";; @", n)), 4 * MIB, (4 * MIB + 1, 64 * MIB), "4 MiB"),
    Limit(SOURCE, uses, 256, (257, 5000), "256 files"),
    Limit("A file that is read whole", sparse("check a"), 2, (256 * MIB + 1, 8 << 30), "256 MiB"),
    Limit("A file that is read whole", sparse("fmt a --check"), 2, (8 << 30,), "256 MiB", "^exit [01]"),
    Limit("A name", checks(lambda n: f"{'a' * n}: int = 1"), 256, (257, MIB), "256 bytes"),
    Limit(NESTING, checks(lambda n: "(" * n + "1" + ")" * n), 98, (101, MIB), "100 levels"),
    Limit(NESTING, checks(lambda n: "1" + " + 1" * n), 98, (101, 500_000), "100 levels"),
    Limit(NESTING, checks(lambda n: "not " * n + "true"), 98, (101, 500_000), "100 levels"),
    Limit(NESTING, checks(lambda n: "if true then 1 else " * n + "1"), 98, (101, 100_000), "100 levels"),
    Limit(NESTING, checks(lambda n: '"{' * n + "now" + '}"' * n), 8, (101, 10_000), "levels"),
    Limit("Parameters", checks(lambda n: f"fn f ({each(n, 'a@: int', ', ')}) -> int = 1"), 128, (129, 10**5), "128"),
    Limit("Parameters", checks(lambda n: f"type T = {{ {each(n, 'a@: int', ', ')} }}"), 128, (129, 10**5), "128"),
    Limit("Variables", checks(lambda n: f"( {each(n, 'a@: int = 1', ' ; ')} ; 1 )"), 250, (256, 10**5), "256 or more"),
    Limit("A type", checks(lambda n: f"a: {'list[' * n}int{']' * n} = []"), 31, (33, 10**5), "32 levels|100 levels"),
    Limit("A type", checks(doubling), 11, (14, 30), "10,?000"),
    Limit("Problems reported", problems, 99, (101, 50_000), "^100 listed", "^99 listed"),
    Limit("A pattern", checks(lambda n: f'matches("", "{"a" * n}")'), 16 * KIB, (16 * KIB + 1, MIB), "16 KiB"),
    Limit("A pattern", checks(lambda n: f'matches("", "{"(" * n}a{")" * n}")'), 49, (51, 8000), r"nest.*50|50.*nest"),
    Limit("A pattern", checks(lambda n: f'matches("", r"(a{{100}}){{{n}}}")'), 900, (1001, 10**9), "100,?000"),
    Limit(
        "A program's constant patterns",
        checks(lambda n: each(n, r'fn f@ () -> bool = matches("", r"@\w{100}")')),
        20,
        (30, 5000),
        "too large together",
        heavy=True,
    ),
    Limit("One rule", judges('not matches(s, r"a[ab]{300}c")', scrambled), 200_000, (10**6,), "fuel", heavy=True),
    Limit("One rule", judges('len(find-all(s, ".*[^A]|A")) > 0', "A".__mul__), 5000, (10**6,), "fuel", heavy=True),
    Limit("One rule", judges('len(repeat("a", parse-int(s) ?? 0)) > 0', str), 100 * MIB, (129 * MIB, 2**62), "memory"),
    Limit("One cycle", runs(lambda n: f'len(repeat("a", {n}))'), 200 * MIB, (257 * MIB, 2**62), "memory"),
    Limit(
        "One cycle", runs(lambda n: f"i: int = 0\nwhile i < {n} ( i := i + 1 )"), 10**7, (2**62,), "fuel", heavy=True
    ),
    Limit(
        "Nesting of calls",
        runs(lambda n: f"fn f (n: int) -> int = if n == 0 then 0 else 1 + f(n - 1)\nf({n})"),
        990,
        (1001, 10**9),
        "1,?000",
    ),
    Limit("Nesting of `enact`", runs(enacts), 16, (17, 10**6), "16"),
    Limit("Nesting of `enact`", runs(templates), 16, (18, 10_000), "16"),
    Limit("Effects in one batch", runs(lambda n: f"( {times(n, PUT)} ; ! )"), 1000, (1001, 10**6), "1,?000"),
    Limit(
        "Tasks",
        runs(lambda n: WORKFLOW + NAP + times(n, "t: str = cap-spawn (task(#NAP))")),
        256,
        (257,),
        "256",
        heavy=True,
    ),
    Limit("Tasks", runs(subtasks), 16, (17, 1000), "16 deep"),
    Limit("A key and a value", runs(lambda n: f'( cap-store-put (repeat("k", {n})) "" ; ! )'), KIB, (KIB + 1,), "KiB"),
    Limit("A key and a value", runs(lambda n: f'( cap-store-put "" (repeat("v", {n})) ; ! )'), MIB, (MIB + 1,), "MiB"),
    Limit(
        "Deferred and held batches",
        runs(lambda n: times(n, 'defer( cap-store-put "{i}" "" ; ! ) when "x"')),
        1024,
        (1025,),
        "1,?024",
        heavy=True,
    ),
    Limit(
        "An agent's own code",
        runs(lambda n: 'must(enact(parse("' + each(n, "fn f@ () -> int = 1", "\\n") + '")))'),
        1024,
        (1025,),
        "1,?024",
    ),
    Limit(
        "Destructive effects of enacted code",
        runs(lambda n: f"must(enact(quote( ( checkpoint ; {times(n, DELETE)} ; ! ) )))"),
        10,
        (11, 1000),
        "destruction",
    ),
    Limit("A bound tool's time", runs(lambda _: CALLS_T, "[t]\ncommand = ['true']\ntimeout = '@h'"), 24, (25,), "24h"),
    Limit(
        "A bound tool's result", runs(lambda _: CALLS_T, ANSWERS), 8 * MIB, (8 * MIB + 1, 2**40), "8 MiB", heavy=True
    ),
    Limit("An agent's name", sends, 256, (257, 100_000), "256 bytes"),
    Limit("An event's payload", starts, MIB, (MIB + 1, 64 * MIB), "1 MiB"),
    Limit("States, and transitions", checks(machine), 256, (257, 50_000), "256"),
    Limit(
        "A `json` value",
        lambda project, n: project.run("run", project.write("a.sprout", ANY_TOOL), "--input", nested(n)),
        64,
        (65, 60_000),
        "64 levels",
    ),
]
