"""The tool-calling loop, and the tools that need no playground."""
