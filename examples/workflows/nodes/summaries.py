from babycoder import AgentState, BaseNode, split_code_into_chunks


class Split(BaseNode):
    def execute(self, state: AgentState, stream_writer=None) -> AgentState:
        path = state.messages[-1]["content"]
        for chunk in split_code_into_chunks(path, self.conf["chunk_size"], playground=self.playground):
            state.parallel_info[f"Lines {chunk['start_line']}-{chunk['end_line']}"] = {"code": chunk["code"]}
        return state


class Describe(BaseNode):
    """Sees only its own batch of parallel_info."""

    def execute(self, state: AgentState, stream_writer=None) -> AgentState:
        for item in state.parallel_info.values():
            item["summary"] = self.ask(f"```\n{item['code']}```\n\nSay in one sentence what this does.")
        return state


class Combine(BaseNode):
    def execute(self, state: AgentState, stream_writer=None) -> AgentState:
        parts = "\n".join(f"{lines}: {item['summary']}" for lines, item in state.parallel_info.items())
        summary = self.ask(f"{parts}\n\nSay in two sentences what the whole file does.", stream=True)
        state.messages.append({"role": "assistant", "content": summary})
        return state
