import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import anyio
import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

SEAMGATE = os.environ["SEAMGATE"]
FILE_RULES = str(Path(__file__).parents[2] / "examples/mcp/files.sprout")
KEY = "test-agent-key"

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("mode", ["auto", "legacy"])]


@pytest.fixture
def anyio_backend():
    return "asyncio"


def seamgate(folder, *arguments):
    return subprocess.run([SEAMGATE, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def on_stdio(folder, *arguments):
    return StdioServerParameters(command=SEAMGATE, args=["mcp", *arguments], cwd=folder)


@contextmanager
def on_http(folder, *arguments):
    command = [SEAMGATE, "--json", "mcp", "--listen", "127.0.0.1:0", *arguments]
    environment = {**os.environ, "SEAMGATE_AGENT_KEY": KEY}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as gateway:
        try:
            client = httpx2.AsyncClient(headers={"Authorization": f"Bearer {KEY}"}, trust_env=False, timeout=60)
            yield streamable_http_client(json.loads(gateway.stdout.readline())["listening"], http_client=client)
        finally:
            gateway.terminate()


def verdict(result):
    assert result.is_error
    return json.loads(result.content[0].text.splitlines()[1])


async def use_files(client, folder):
    files = folder / "files"
    names = {tool.name for tool in (await client.list_tools()).tools}
    assert "write_file" in names and "move_file" not in names

    note = str(files / "메모.md")
    assert not (await client.call_tool("write_file", {"path": note, "content": "안녕"})).is_error
    assert (await client.call_tool("read_text_file", {"path": note})).content[0].text == "안녕"
    secret = await client.call_tool("read_text_file", {"path": f"{files}/x/../.env"})
    assert verdict(secret)["unmet"][0]["rule"] == "no-secrets"

    script = {"path": str(files / "run.py"), "content": "pass"}
    ticket = verdict(await client.call_tool("write_file", script))["ticket"]
    assert not (files / "run.py").exists()
    seamgate(folder, "approvals", "approve", ticket)
    assert not (await client.call_tool("write_file", script)).is_error
    assert (files / "run.py").read_text() == "pass"
    assert verdict(await client.call_tool("write_file", script))["verdict"] == "hold"


async def test_filesystem_over_stdio(tmp_path, mode):
    (tmp_path / "files").mkdir()
    async with Client(on_stdio(tmp_path, FILE_RULES, "--", "mcp-server-filesystem", "files"), mode=mode) as client:
        await use_files(client, tmp_path)
    seamgate(tmp_path, "verify")
    seamgate(tmp_path, "replay")


async def test_filesystem_over_http(tmp_path, mode):
    (tmp_path / "files").mkdir()
    with on_http(tmp_path, FILE_RULES, "--", "mcp-server-filesystem", "files") as transport:
        async with Client(transport, mode=mode) as client:
            await use_files(client, tmp_path)


async def test_two_servers_with_progress_questions_and_notices(tmp_path, mode):
    servers = {
        "all": {"command": "mcp-server-everything"},
        "py": {"command": sys.executable, "args": [str(Path(__file__).with_name("python_server.py"))]},
    }
    (tmp_path / "servers.json").write_text(json.dumps({"mcpServers": servers}))
    (tmp_path / "rules.sprout").write_text("tool * (..) -> json : -")
    steps, questions, changed = [], [], anyio.Event()

    async def progressed(progress, total, message):
        steps.append(progress)

    async def asked(context, question):
        questions.append(question.message)
        return ElicitResult(action="accept", content={"name": "Kim"})

    async def noticed(message):
        if getattr(message, "method", "") == "notifications/tools/list_changed":
            changed.set()

    gateway = on_stdio(tmp_path, "rules.sprout", "--servers", "servers.json")
    async with Client(gateway, mode=mode, elicitation_callback=asked, message_handler=noticed) as client:
        assert (await client.call_tool("py__count", {})).structured_content == {"result": 2}
        slow = {"duration": 0.4, "steps": 2}
        await client.call_tool("all__trigger-long-running-operation", slow, progress_callback=progressed)
        assert steps[:1] == [1]

        answered = await client.call_tool("all__trigger-elicitation-request", {})
        assert len(questions) == 1 and "Kim" in answered.model_dump_json()

        resource = (await client.list_resources()).resources[0]
        assert (await client.read_resource(resource.uri)).contents[0].text
        assert (await client.get_prompt("all__simple-prompt")).messages

        with anyio.fail_after(60):
            if mode == "legacy":
                changed = anyio.Event()
                await client.call_tool("py__grow", {})
                await changed.wait()
            else:
                async with client.listen(tools_list_changed=True) as notices:
                    await client.call_tool("py__grow", {})
                    await anext(aiter(notices))
        assert "withheld" in (await client.call_tool("py__grown", {})).content[0].text
