"""A small server written for v1 of the SDK. Run it with `python server.py [http]`."""

import sys

from mcp.server.fastmcp import FastMCP
from mcp.types import ToolAnnotations

mcp = FastMCP("weather", "Forecasts for three harbours.", port=8642)

FORECASTS = {"bergen": "rain", "cadiz": "sun", "hull": "fog"}


@mcp.tool(annotations=ToolAnnotations(readOnlyHint=True))
async def forecast(harbour: str) -> str:
    """Tomorrow's weather."""
    if harbour not in FORECASTS:
        raise ValueError(f"No forecast for {harbour}; try {', '.join(FORECASTS)}")
    await mcp.get_context().report_progress(1, 1)
    return FORECASTS[harbour]


if __name__ == "__main__":
    if "http" in sys.argv:
        mcp.run(transport="streamable-http")
    else:
        mcp.run()
