"""Graphs of built-in and user nodes, described in YAML and run on LangGraph."""
