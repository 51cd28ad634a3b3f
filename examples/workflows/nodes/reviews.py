import ast

from babycoder import AgentState, BaseNode, split_code_into_chunks


class Reviewer(BaseNode):
    """Asks its conf's question about the file that the user named."""

    def execute(self, state: AgentState, stream_writer=None) -> AgentState:
        chunks = split_code_into_chunks(state.messages[-1]["content"], playground=self.playground)
        code = "".join(chunk["code"] for chunk in chunks)
        note = self.ask(f"```\n{code}```\n\n{self.conf['question']} Answer in two sentences, without code.")
        state.node_context.setdefault("notes", {})[self.node_config.name] = note
        return state


class Merge(BaseNode):
    def execute(self, state: AgentState, stream_writer=None) -> AgentState:
        notes = [f"{name}: {note}" for name, note in state.node_context["notes"].items()]
        state.messages.append({"role": "assistant", "content": "\n\n".join(notes)})
        return state


class Docstrings(BaseNode):
    """A team's own rule: every function has a docstring. builtin.build reads `problems`."""

    def execute(self, state: AgentState, stream_writer=None) -> AgentState:
        # A rebuild lists only what it changed itself.
        built = state.node_context["built"] = {
            *state.node_context.get("built", ()),
            *state.extra["build"]["files"],
        }
        files = [self.playground / name for name in sorted(built) if name.endswith(".py")]
        state.node_context["problems"] = [
            f"Add a docstring to `{node.name}` in {file.name}."
            for file in files
            if file.exists()
            for node in ast.walk(ast.parse(file.read_bytes()))
            if isinstance(node, ast.FunctionDef) and not ast.get_docstring(node)
        ]
        if state.node_context["problems"] and len(state.messages) >= 4:
            state.code, state.err_msg = 1, f"The review still says: {state.node_context['problems'][0]}"
        return state
