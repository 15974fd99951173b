"""Calls the server with the Python MCP SDK: client.py URL COMMAND [ARGS...]."""

import sys

import anyio
from mcp import Client, StdioServerParameters, stdio_client, types


async def check(label, server, mode, revision):
    questions = []

    async def confirm(_context, params):
        questions.append(params.message)
        return types.ElicitResult(action="accept", content={})

    async with Client(server, mode=mode, elicitation_callback=confirm) as client:
        assert client.protocol_version == revision, client.protocol_version
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools["pay"].annotations.read_only_hint is False

        assert (await client.call_tool("test_simple_text", {})).content[0].text == "Some text."
        assert (await client.call_tool("pay", {"cents": "many"})).is_error
        assert (await client.call_tool("pay", {"cents": 250})).structured_content == {"paid": 250}
        assert len(questions) == 1 and "250" in questions[0], questions
    print(f"passed  Python client, {label}, {revision}")


async def main():
    url, command, *args = sys.argv[1:]
    for mode, revision in [("legacy", "2025-11-25"), ("auto", "2026-07-28")]:
        await check("HTTP", url, mode, revision)
        await check("stdio", stdio_client(StdioServerParameters(command=command, args=args)), mode, revision)


anyio.run(main)
