from babycoder import AgentState, BaseNode


class ShowSources(BaseNode):
    """Streams the places that builtin.retrieve found, before the model has begun."""

    def execute(self, state: AgentState, stream_writer=None) -> AgentState:
        places = [f"{chunk['path']}:{chunk['start_line']}" for chunk in state.node_context["chunks"]]
        state.extra["sources"] = places
        text = f"Sources: {', '.join(places) or 'none'}\n"
        stream_writer(AgentState(state, is_delta=True, messages=[{"role": "assistant", "content": text}]))
        return state
