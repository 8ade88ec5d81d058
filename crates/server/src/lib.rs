//! The HTTP doors, MCP gateway and console.
