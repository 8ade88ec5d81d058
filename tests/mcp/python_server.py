"""A server of the current revision, on the official SDK."""

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("python")


@server.tool()
def count() -> int:
    return 2


@server.tool()
async def grow(ctx: Context) -> str:
    server.tool(name="grown")(lambda: "grown")
    await ctx.notify_tools_changed()
    return "grew"


server.run()
