"""Files as users save them give what clean ones give. The authoring commands have such a test in Rust."""

import json
from collections.abc import Callable
from pathlib import Path

import pytest
from doors import MCP_SERVER
from harness import ANY_TOOL, Project

Save = Callable[[str], bytes]
TALK = json.dumps([{"role": "user", "content": "Спасибо, 감사합니다"}], ensure_ascii=False) + "\n"


def windows(text: str) -> str:
    return "\ufeff" + text.replace("\n", "\r\n")


SAVES: dict[str, Save] = {
    "bom-crlf": lambda text: windows(text).encode(),
    "utf-16-le": lambda text: windows(text).encode("utf-16-le"),
    "utf-16-be": lambda text: windows(text).encode("utf-16-be"),
    "blank-lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "no-last-line-end": lambda text: text.rstrip("\n").encode(),
}


def printed(project: Project, command: str) -> str:
    project.run("run", project.write("one.sprout", "1"))
    return project.run(*command.split()).removeprefix("exit 0 ")


# The files, a command that reads them, and what it must print.
CASES: dict[str, Callable[[Project], tuple[dict[str, str], str, str]]] = {
    "module and bindings": lambda _: (
        {
            "a.sprout": 'use "модуль.sprout"\ncap-t\n',
            "модуль.sprout": "tool t () -> str : 0\n",
            "a.tools.toml": "[t]\ncommand = ['echo', '返金']\n",
        },
        "run a.sprout --json",
        '"返金"',
    ),
    "servers": lambda _: (
        {"s.json": json.dumps({"mcpServers": {"s": {"command": MCP_SERVER[1], "args": MCP_SERVER[2:]}}}, indent=1)},
        "init --servers s.json --output -",
        "tool pay",
    ),
    "inputs": lambda _: (
        {"a.sprout": "1\n", "in.jsonl": '{"id": "김"}\n{"id": "Иван"}\n'},
        "start a.sprout in.jsonl --json",
        '"started":2',
    ),
    "checkpoints": lambda project: (
        {"c.jsonl": printed(project, "checkpoint --json")},
        "verify --checkpoints c.jsonl",
        "verifies",
    ),
    "export": lambda project: ({"e.jsonl": printed(project, "export -")}, "import e.jsonl --ledger b.db", "verifies"),
    "host settings": lambda _: (
        {".claude/settings.json": '{\n  "model": "модель"\n}\n'},
        "hook claude --install",
        "Added the hook",
    ),
    "transcripts": lambda _: ({"a.sprout": ANY_TOOL, "t.jsonl": TALK * 2}, "appraise t.jsonl --json", "DEFAULT"),
}


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("case", CASES)
def test_a_file_reads_alike(case: str, save: str, tmp_path: Path) -> None:
    project = Project(tmp_path)
    (tmp_path / ".claude").mkdir()
    files, command, expected = CASES[case](project)
    for name, text in files.items():
        project.write(name, SAVES[save](text))
    seen = project.run(*command.split())
    assert seen.startswith("exit 0") and expected in seen, seen


def test_a_legacy_encoding_is_named(tmp_path: Path) -> None:
    project = Project(tmp_path)
    seen = project.run("check", project.write("a.sprout", "1\n;; café\n".encode("cp1252")))
    assert seen.startswith("exit 2") and "a.sprout: line 2 is not UTF-8" in seen, seen
